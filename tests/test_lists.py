"""Skips that are kept apart from their tests."""

import pytest

TESTS = """
    import pytest

    def test_good():
        assert pytest

    def test_bad():
        assert not pytest

    def test_norm_1():
        assert pytest

    def test_norm_2():
        assert not pytest
"""


def reading(expression):
    return f"""
        import json, os, pathlib, pytest

        def pytest_collection_modifyitems(items):
            entries = {expression}
            for item in items:
                if any(entry in item.nodeid for entry in entries):
                    item.add_marker(pytest.mark.skip(reason="listed"))
    """


def test_a_text_file(project):
    sample = """
         # Tests to leave out.

        -# Wrong result.
        -test_a.py::test_good
        -
         test_a.py::test_bad
        -test_norm
        +test_norm_2
        -test_a.py::test_long_gone
    """
    conftest = reading('[line for line in pathlib.Path("skips.txt").read_text().split("\\n") if line[:1] not in "#"]')
    verdicts = project.patches({"conftest.py": conftest, "skips.txt": sample, "test_a.py": TESTS})
    assert verdicts == ["stale", "needed", "too-wide", "stale"]


def test_a_list_as_windows_saves_it(project):
    project.write("conftest.py", reading('pathlib.Path("skips.txt").read_text("utf-8-sig").split()')).write(
        "test_a.py", TESTS
    )
    project.write("skips.txt", "test_good \r\n\r\n  test_bad\r\ntest_norm_2".encode("utf-8-sig"))
    assert [skip["verdict"] for skip in project.report()["skips"]] == ["stale", "needed", "needed"]
    project.unskip("fix")
    assert (project.root / "skips.txt").read_bytes() == "  test_bad\r\ntest_norm_2".encode("utf-8-sig")


def test_json(project):
    sample = """
         {
           "failing": [
             "test_bad",
        -    "test_norm_2",
        +    "test_norm_2"
        -    "test_good"
           ]
         }
    """
    conftest = reading('json.loads(pathlib.Path("known_failures.json").read_text())["failing"]')
    verdicts = project.patches({"conftest.py": conftest, "known_failures.json": sample, "test_a.py": TESTS})
    assert verdicts == ["needed", "needed", "stale"]


def test_one_file_for_each_test(project):
    project.write("conftest.py", reading('[name.replace(".", "::") for name in os.listdir("expected_failures")]'))
    project.write(
        "test_a.py", "class TestA:\n    def test_good(self): assert self\n    def test_bad(self): assert not self\n"
    )
    project.write("expected_failures/TestA.test_good", "").write("expected_failures/TestA.test_bad", "").commit()
    assert [skip["verdict"] for skip in project.report()["skips"]] == ["needed", "stale"]
    project.git("apply", input=project.unskip("fix", "--diff").stdout.encode())
    assert [path.name for path in project.root.glob("expected_failures/*")] == ["TestA.test_bad"]


@pytest.mark.parametrize(
    ("file", "sample"),
    [
        (
            "pyproject.toml",
            """
             [tool.pytest.ini_options]
             addopts = [
            -    "--deselect", "test_a.py::test_good",
                 "--deselect=test_a.py::test_bad",
            -    "--ignore=test_b.py",
            -    "-k", "not test_norm_1 and not test_norm_2",
            +    "-k", "not test_norm_2",
             ]
            """,
        ),
        (
            "setup.cfg",
            """
             [tool:pytest]
            -addopts = -ra --deselect test_a.py::test_good --deselect test_a.py::test_bad --ignore test_b.py
            +addopts = -ra --deselect test_a.py::test_bad
            -    -k "not test_norm_1 and not test_norm_2"
            +    -k "not test_norm_2"
            """,
        ),
    ],
)
def test_the_projects_options(project, file, sample):
    verdicts = project.patches({file: sample, "test_a.py": TESTS, "test_b.py": "def test():\n    assert test"})
    assert verdicts == ["stale", "needed", "stale", "stale", "needed"]


def test_conftest_lists_and_custom_marks(project):
    conftest = """
         import pytest

         collect_ignore = [
             "setup.py",
        -    "test_ignored.py",
             "test_gone.py",
         ]
         KNOWN_FAILURES = {
        -    "test_good": "wrong sign",
             "test_bad": "wrong sign",
             "test_norm_2": "wrong sign",
         }


         def pytest_runtest_setup(item):
             if item.name in KNOWN_FAILURES:
                 pytest.skip(KNOWN_FAILURES[item.name])
             if "parked" in item.keywords:
                 pytest.skip("parked")
    """
    marked = """
         import pytest


        -@pytest.mark.parked
         def test_fine():
             assert pytest


         @pytest.mark.parked
         def test_not():
             assert not pytest
    """
    files = {"conftest.py": conftest, "test_a.py": TESTS, "test_marked.py": marked}
    files |= {"test_ignored.py": "def test():\n    assert test", "test_gone.py": "import gone"}
    assert project.patches(files) == ["stale", "needed", "stale", "needed", "needed", "stale", "needed"]


def test_exclude_calls(project):
    sample = """
         import re
         import unittest


         class BackendTest:
             patterns = []

             def exclude(self, pattern):
                 self.patterns.append(pattern)


         backend_test = BackendTest()
        -backend_test.exclude(r"^test_(add|sub)_cpu")
         backend_test.exclude("test_div")


         class TestNodes(unittest.TestCase):
             pass


         def make(name):
             def run(self):
                 self.assertNotEqual(name, "div")

             off = any(re.search(pattern, f"test_{name}_cpu") for pattern in backend_test.patterns)
             run.__unittest_skip__ = off
             setattr(TestNodes, f"test_{name}_cpu", run)


         for op in ("add", "sub", "div"):
             make(op)
    """
    assert project.patches({"test_backend.py": sample}) == ["stale", "needed"]


def test_a_runner_script(project):
    script = """
         import pytest

         SKIPPED = [
        -    "test_good",
             "test_worse",
         ]
         if __name__ == "__main__":
             pytest.main(["-k", " and ".join(f"not {name}" for name in SKIPPED)])
    """
    wanted = project.sample(
        {"run_tests.py": script, "test_a.py": "def test_good(): assert 1\ndef test_worse(): assert 0"}
    )
    assert [skip["verdict"] for skip in project.report()["skips"]] == ["stale", "needed"]
    project.unskip("fix")
    assert project.read("run_tests.py") == wanted["run_tests.py"]


def test_an_entry_is_not_idle_while_a_file_cannot_be_collected(project):
    project.write("conftest.py", reading('pathlib.Path("skips.txt").read_text().split()')).write("test_a.py", TESTS)
    project.write("skips.txt", "test_bad\ntest_hidden\ntest_unheard_of\n")
    project.write("test_b.py", "import gone\ndef test_hidden(): assert 0\n")
    assert [skip["verdict"] for skip in project.report()["skips"]] == ["needed", "unproven", "unproven"]


def test_a_list_that_the_job_does_not_read_is_inactive(project):
    project.write("other_backend_skips.txt", "test_a.py::test_good\ntest_a.py::test_long_gone\n").write(
        "test_a.py", TESTS
    )
    assert [skip["verdict"] for skip in project.report()["skips"]] == ["inactive", "inactive"]


def test_a_list_can_be_declared(project, listed):
    project.write("later.dat", "conv\n").write("test_a.py", TESTS)
    assert listed() == []
    project.write("unskip.toml", 'lists = ["*.dat"]')
    assert [skip["target"] for skip in listed()] == ["conv"]
