"""`check`: what a change does to the skips."""

import json
import subprocess

import pytest

BASE = """
import sys

import pytest

from marks import off_here


@pytest.mark.skipif(sys.platform == "win32" or sys.platform == "darwin", reason="paths")
def test_paths():
    assert sys.path


@pytest.mark.skip
def test_old():
    assert sys.argv


class TestCase:
    @off_here
    def test_one(self):
        assert self

    def test_two(self):
        assert self
"""
MARKS = 'import sys\n\nimport pytest\n\nOLD = sys.platform == "aix"\noff_here = pytest.mark.skipif(OLD, reason="old")\n'


@pytest.fixture
def changes(project, in_process):
    project.write("test_a.py", BASE).write("marks.py", MARKS).commit().git("branch", "base")

    def check(*args, status=0):
        found = json.loads(in_process("check", "--base", "base", "--format", "json", *args, status=status).out)
        return [(skip["change"], skip["target"], skip["fault"]) for skip in found["skips"]]

    return check


def edit(project, old, new, file="test_a.py"):
    assert old in project.read(file)
    project.write(file, project.read(file).replace(old, new))


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ('(sys.platform == "win32" or ', "(\n    sys.platform=='win32'\n    or ", []),
        ("def test_old", "def test_renamed", []),
        ("class TestCase", "class TestRenamed", []),
        ('reason="paths"', 'reason="other words"', []),
        ("@pytest.mark.skip\n", "", [("removed", "test_old", None)]),
        (' or sys.platform == "darwin"', "", [("narrowed", "test_paths", None)]),
        ('"darwin"', '"darwin" or sys.maxsize < 2**32', [("widened", "test_paths", None)]),
        ("    def test_two", "    @off_here\n    def test_two", [("added", "TestCase.test_two", None)]),
        ("class TestCase:\n    @off_here\n", "@off_here\nclass TestCase:\n", [("widened", "TestCase", None)]),
        ("assert sys.path", "return\n    assert sys.path", [("added", "test_paths", "it gives no reason")]),
        (
            "@pytest.mark.skip\ndef test_old():\n    assert sys.argv",
            "def test_old():\n    assert sys.argv\n@pytest.mark.skip\ndef test_new():\n    assert sys",
            [("removed", "test_old", None), ("added", "test_new", "it gives no reason")],
        ),
    ],
)
def test_an_edit(project, changes, old, new, expected):
    edit(project, old, new)
    assert changes(status=int(any(fault for *_, fault in expected))) == expected


def test_moving_code_and_renaming_files_is_no_change(project, changes):
    head, _, rest = BASE.partition("@pytest.mark.skip\n")
    project.write("tests/test_b.py", head.replace("\n", "\r\n").encode())
    project.write("tests/test_c.py", "import sys, pytest\nfrom marks import *\n@pytest.mark.skip\n" + rest)
    (project.root / "test_a.py").unlink()
    assert changes() == []
    project.commit("Move")
    assert changes() == []


def test_a_shared_definition_widens_its_uses(project, changes):
    edit(project, '== "aix"', 'in ("aix", "linux")', "marks.py")
    assert changes() == [("widened", "TestCase.test_one", None)]


def test_settings_demand_an_issue_and_the_hook_passes_over_untracked_files(project, changes):
    project.write("unskip.toml", '[check]\nrequire = ["reason", "issue"]')
    skips = ['skip("broken")', 'skip("broken, #7")', 'skip("too slow")']
    project.tests(
        "".join(f"@pytest.mark.{s}\ndef test_{n}():\n    assert os\n" for n, s in enumerate(skips)), "test_b.py"
    )
    assert [fault for *_, fault in changes(status=1)] == ["it cites no issue", None, None]
    assert changes("--hook") == []


def test_a_projects_text_stays_text(project, changes, in_process):
    edit(project, "    def test_two", '    @pytest.mark.skip("@all | `x` 5%\\n::error::")\n    def test_two')
    annotation, _ = in_process("check", "--base=base", "--format=github").out.splitlines()
    assert annotation.startswith("::notice file=test_a.py,line=23,title=Skip added::TestCase.test_two is off")
    assert "5%25" in annotation
    assert '`` "@all \\| `x` 5% ::error::" ``' in in_process("check", "--base=base", "--format=markdown").out


def test_a_base_that_cannot_be_reached_is_explained(project, in_process):
    assert "not in a git repository" in in_process("check", "--base=main", status=2).err
    project.tests("").commit().git("branch", "base")
    project.write("more.py", "").commit("More")
    assert 'knows no commit "--x"' in in_process("check", "--base=--x", status=2).err
    subprocess.run(
        ["git", "clone", "-q", "--depth=1", "--no-single-branch", f"file://{project.root}", "shallow"], check=True
    )
    assert "shallow clone" in project.unskip("check", "--base=origin/base", cwd="shallow", status=2).stderr


def test_evidence_adds_the_tests_that_stopped_running(project):
    settings = (
        '[check]\nrequire = ["no-new-dark"]\n[jobs.cpu]\nargs = ["-m", "not gpu"]\n[jobs.gpu]\nargs = ["-m", "gpu"]'
    )
    project.write("unskip.toml", settings).write("pytest.ini", "[pytest]\nmarkers = gpu")
    project.tests("def test_moves():\n    assert os\n\ndef test_goes():\n    assert os\n").commit().git(
        "branch", "base"
    )
    project.copy("base").unskip("test", "--save", saved := str(project.state / "base.db"))
    project.tests(
        "@pytest.mark.gpu\ndef test_moves():\n    assert os\n\n"
        "class Case:\n    def test_new(self):\n        assert os\n"
    )
    assert "needs the suite's evidence" in project.unskip("check", "--base=base", status=3).stdout
    project.unskip("test")
    found = json.loads(
        project.unskip("check", "--base=base", "--base-evidence", saved, "--format=json", status=1).stdout
    )
    assert [(test["id"], list(test["jobs"]), test["fault"]) for test in found["tests"]] == [
        ("test_a.py::Case::test_new", ["cpu", "gpu"], "it runs on no job"),
        ("test_a.py::test_moves", ["cpu"], None),
    ]
