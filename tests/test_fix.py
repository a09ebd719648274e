"""`fix` acts only on current evidence, and `why` shows it."""

import json

import pytest

TWO = """
    from counter import count

    @pytest.mark.skip("a")
    def test_a():
        assert count("a")

    @pytest.mark.skip("b, see #7")
    def test_b():
        assert count("b")

    @pytest.mark.skip("c")
    def test_c():
        assert int("x")
"""


@pytest.fixture
def tried(counting):
    counting.tests(TWO).commit("Switch them off").report("--confirm", "file")
    return counting


def test_the_whole_patch_needs_no_further_run(tried):
    before = tried.runs_of("a")
    diff = tried.unskip("fix", "--diff").stdout
    assert [line for line in diff.splitlines() if line.startswith("-@")] == [
        '-@pytest.mark.skip("a")',
        '-@pytest.mark.skip("b, see #7")',
    ]
    assert tried.git("status", "--porcelain") == b""
    tried.unskip("fix")
    assert tried.runs_of("a") == before
    assert "2 passed, 1 skipped" in tried.pytest().stdout


def test_a_part_is_confirmed_again_and_the_rest_stays_proven(tried):
    before = tried.runs_of("a")
    tried.unskip("fix", "test_a.py:10")
    assert tried.runs_of("a") == before + 1
    assert 'skip("a")' not in tried.read()
    assert 'skip("b' in tried.read()
    tried.unskip("fix")
    assert 'skip("b' not in tried.read()


def test_a_named_skip_that_is_not_stale_is_refused(tried):
    assert "is needed" in tried.unskip("fix", "test_a.py:10", "test_a.py:18", status=1).stderr
    assert tried.git("status", "--porcelain") == b""


@pytest.mark.parametrize("file", ["test_a.py", "counter.py", "new_module.py"])
def test_evidence_from_before_a_change_is_refused(tried, file):
    with open(tried.root / file, "a") as stream:
        stream.write("# changed\n")
    assert "source has changed" in tried.unskip("fix", status=1).stderr


def test_evidence_is_not_reused_under_other_variables(project):
    project.tests('@pytest.mark.skip("a")\ndef test():\n    assert os.environ["BACKEND"] == "good"\n')
    for backend, verdict in (("good", "stale"), ("bad", "needed")):
        project.env["BACKEND"] = backend
        assert project.verdicts() == {"a": verdict}


def test_why_shows_the_evidence_and_the_commit(tried):
    stale = tried.unskip("why", "test_a.py:14").stdout
    assert all(text in stale for text in ("stale", "passed 2 times", "#7", "Switch them off", "affected files"))
    needed = tried.unskip("why", "test_a.py::test_c").stdout
    assert "needed" in needed
    assert 'assert int("x")' in needed
    assert "test_b" not in needed
    assert [s["verdict"] for s in json.loads(tried.unskip("why", "test_a", "--format", "json").stdout)["skips"]] == [
        "stale"
    ]


def test_why_works_before_any_run(counting):
    assert "not been tried" in counting.tests(TWO).unskip("why", "test_a.py::test_b").stdout
    assert "No test is named" in counting.unskip("why", "test_z", status=2).stderr
