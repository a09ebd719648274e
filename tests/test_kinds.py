"""What a skip's words and condition say before anything runs."""

import pytest


@pytest.mark.parametrize(
    ("arguments", "kind"),
    [
        ('reason="drops the staging database"', "dangerous"),
        ('reason="only run this by hand"', "dangerous"),
        ('reason="talks to the real payment API"', "dangerous"),
        ('reason="needs 64 GB"', "dangerous"),
        ('reason="kills all running containers"', "dangerous"),
        ('reason="this clears the shared cache"', "dangerous"),
        ('reason="allocates loads of RAM"', "dangerous"),
        ('reason="skipped by default"', "dangerous"),
        ('reason="needs a redis server"', "dangerous"),
        ('reason="off to make the tests run faster"', "slow"),
        ('reason="leaks memory"', None),
        ('reason="drops the last row"', None),
        ('reason="remove returns the wrong files"', None),
        ('reason="takes about 20 minutes"', "slow"),
        ('reason="abstract class"', "design"),
        ('reason="does not apply to sparse input"', "design"),
        ('not shutil.which("cc"), reason="x"', "prerequisite"),
        ('not HAS_X, reason="x"', "prerequisite"),
        ('lib is None, reason="x"', "prerequisite"),
        ('not os.environ.get("NIGHTLY"), reason="x"', "prerequisite"),
        ('not torch.cuda.is_available(), reason="x"', "prerequisite"),
        ('not thing, reason="thing is not installed"', "prerequisite"),
        ('ON_ROCM, reason="does not work on ROCm"', None),
        ('ON_XPU, reason="not supported on XPU"', None),
        ('backend() == "numpy", reason="requires a trainable backend"', None),
        ('reason="hangs"', None),
        ('os.name != "nt", reason="windows only"', "design"),
        ('os.name == "nt", reason="Windows-specific bug"', None),
        ('reason="To be deprecated"', "design"),
        ('reason="the warning should be removed by the next release"', None),
        ('reason="regenerates the expected output"', "dangerous"),
        ('reason="see the snippet used to generate expected values"', None),
        ('reason="differs from the manually computed value"', None),
        ('reason="https://example.org/slow/issues/1"', None),
    ],
)
def test_held_kind(project, listed, arguments, kind):
    head = "try:\n    import lib\nexcept ImportError:\n    lib = None\n"
    project.tests(f"{head}@pytest.mark.skipif({arguments})\ndef test():\n    f()\n")
    assert [skip["held"] for skip in listed()] == [kind]


def test_an_ignored_folder_is_judged_by_its_name(project, listed):
    project.write("pytest.ini", "[pytest]\naddopts = --ignore tests/e2e --ignore tests/slow --ignore tests/old\n")
    project.tests("")
    assert [skip["held"] for skip in listed()] == ["dangerous", "slow", None]


def test_a_comment_is_part_of_the_reason(project, listed):
    project.tests("# Far too slow.\n@pytest.mark.skip\ndef test():\n    f()\n")
    assert [skip["held"] for skip in listed()] == ["slow"]


def test_an_xfail_is_not_held_for_the_words_of_a_template(project, listed):
    project.tests('@pytest.mark.xfail(reason="cannot infer abstract base classes")\ndef test():\n    f()\n')
    assert [skip["held"] for skip in listed()] == [None]


def test_a_heading_is_no_reason(project, listed):
    marks = ['skip("bug 1")', "skip", 'skipif(BACKEND != "jax", reason="no")']
    project.tests(
        "".join(f"# Tests specific to one backend\n@pytest.mark.{mark}\ndef test():\n    f()\n" for mark in marks)
    )
    assert [skip["held"] for skip in listed()] == [None, "design", "design"]
