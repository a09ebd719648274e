"""Each mistake gets a cause and a next step. `Project.unskip` fails on any traceback."""

import sqlite3
import venv

import pytest


@pytest.fixture
def project(project):
    return project.tests('@pytest.mark.skip("a")\ndef test():\n    assert sys\n')


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["run", "nowhere"], "nowhere does not exist"),
        (["list", ".."], "outside the project"),
        (["run", "test_a.py:1"], "holds no skip"),
        (["run", "--job", "gpu"], 'no job "gpu"'),
        (["run", "--budget", "soon"], "no time such as"),
        (["run", "--env", "X"], "not NAME=VALUE"),
        (["run", "--repeat", "0"], "above 0"),
        (["fix", "--force"], "only FILE:LINE"),
    ],
)
def test_wrong_usage(project, args, message):
    error = project.unskip(*args, status=2).stderr
    assert message in error
    assert error.count("\n") == 1


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("unskip.toml", "repeat = ", "unskip.toml cannot be read"),
        ("unskip.toml", "repeats = 3", "repeats"),
        ("pyproject.toml", "[tool.unskip.jobs.a]\nargs = '-x'", "jobs[...].args"),
        ("pyproject.toml", "tool = 3", "pyproject.toml"),
    ],
)
def test_bad_settings(project, file, content, message):
    assert message in project.write(file, content).unskip("run", status=2).stderr


def test_settings_as_windows_saves_them(project):
    project.write("unskip.toml", "\r\n[jobs.mine]  \r\n".encode("utf-8-sig"))
    assert [job["name"] for job in project.report("--quick")["jobs"]] == ["mine"]


def test_an_interpreter_without_pytest(project):
    venv.create(project.state / "bare")
    done = project.unskip("run", "--python", str(project.state / "bare"), status=3)
    assert "has no pytest" in done.stdout
    assert "1 unproven" in done.stdout


@pytest.mark.parametrize(("python", "message"), [("no/python", "does not exist"), ("true", "not a working Python")])
def test_no_interpreter(project, python, message):
    assert message in project.report("--python", python, status=3)["jobs"][0]["error"]


def test_a_conftest_that_raises(project):
    project.write("conftest.py", "raise RuntimeError('no database')")
    assert "conftest.py raises RuntimeError: no database" in project.unskip("run", status=3).stdout


def test_an_option_that_pytest_does_not_know(project):
    assert "unrecognized arguments: --nope" in project.unskip("run", "--", "--nope", status=3).stdout


def test_a_folder_with_no_python_is_not_called_clean(project):
    assert "no Python file" in project.write("docs/a.md", "").unskip("list", "docs", status=2).stderr


def test_fix_before_run(project):
    assert 'Run "unskip run" first' in project.unskip("fix", status=1).stderr


def test_a_damaged_or_newer_store_is_left_alone(project):
    store = project.root / ".unskip" / "evidence.db"
    project.write(".unskip/evidence.db", b"rubbish" * 100)
    assert "damaged" in project.unskip("run", status=1).stderr
    assert store.read_bytes() == b"rubbish" * 100
    store.unlink()
    with sqlite3.connect(store) as database:
        database.execute("PRAGMA user_version = 999")
    assert "newer unskip" in project.unskip("run", status=1).stderr
