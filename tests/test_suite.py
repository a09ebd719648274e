"""`test`, `record`, and JUnit reports: the ordinary suite as evidence."""

import json
import sys
from xml.etree import ElementTree

import pytest

SUITE = """
GPU = os.environ.get("GPU")

def swallow(test):
    return lambda: None if test else 0

def test_passes():
    open("output.txt", "w").close()

def test_early():
    if not GPU:
        return
    assert GPU

@pytest.mark.skip("off")
def test_skipped():
    assert False

@pytest.mark.xfail(reason="known")
def test_xfailed():
    assert False

@pytest.mark.flaky(reruns=1)
def test_rerun(seen=[]):
    seen.append(1)
    assert len(seen) == 2

class Unseen:
    def test_uncollected(self):
        assert self
"""
DARK = {
    "test_a.py::test_early": "returns early",
    "test_a.py::test_skipped": "skipped",
    "test_a.py::test_xfailed": "xfailed",
    "test_a.py::Unseen::test_uncollected": "not collected",
}


def on(job, causes):
    return {test: {job: cause} for test, cause in causes.items()}


def cases(path):
    return {case.get("name"): [child.tag for child in case] for case in ElementTree.parse(path).iter("testcase")}


def test_crashes_hangs_and_scripts_are_failures_of_their_own(project):
    project.write("unskip.toml", '[jobs.a]\nscripts = ["ops/test_*.py"]')
    project.write("ops/test_good.py", "def test_it(size):\n    assert size\n\ntest_it(1)\n")
    project.write("ops/test_bad.py", "raise ValueError('no kernel')\n").write("test_import.py", "import nothing\n")
    project.tests(
        """
        def test_crash():
            os.abort()

        def test_hang():
            __import__("time").sleep(99)

        @pytest.mark.parametrize("text", ["<&\\x1b>"])
        def test_fails(text):
            raise ValueError(text)

        def test_after():
            assert sys
        """
    )
    shown = project.unskip("test", "--timeout", "3", "--junit-xml", "out/report.xml", status=1).stdout
    for part in ("died of SIGABRT", "no result in 3 s", "status 1: ValueError: no kernel", "5 failed, 2 passed"):
        assert part in shown
    assert cases(project.root / "out/report.xml") == {
        "ops.test_bad": ["failure"],
        "ops.test_good": [],
        "test_crash": ["failure"],
        "test_hang": ["failure"],
        "test_fails[<&\\x1b>]": ["failure"],
        "test_after": [],
        "test_import": ["error"],
    }
    assert project.dark() == {}
    assert "a: failed: the interpreter died" in project.unskip("why", "test_crash").stdout


def test_dark_and_why_go_by_the_run_on_record(counting):
    counting.tests(SUITE).write("conftest.py", "from counter import count\ncount('sessions')\n")
    counting.write("pytest.ini", "[pytest]\naddopts = --doctest-modules\n").write("lib.py", '""">>> 1\n1\n"""\n')
    report = json.loads(counting.unskip("test", "--format", "json").stdout)
    assert report["jobs"][0]["counts"] == {"passed": 3, "returns early": 1, "skipped": 1, "xfailed": 1}
    assert cases(counting.root / ".unskip/junit.xml")["test_rerun"] == ["flakyFailure"]
    sessions = counting.runs_of("sessions")
    assert counting.dark() == on("local", DARK)
    assert "passed after 1 rerun" in counting.unskip("why", "test_rerun").stdout
    assert "skipped at test_a.py:21: off" in counting.unskip("dark").stdout
    assert counting.runs_of("sessions") == sessions


def test_an_idle_worker_takes_files_from_a_busy_one(project):
    for number in range(8):
        pause = 1.5 if number < 4 else 0
        project.tests(
            f"import time\ndef test():\n    time.sleep({pause:.1f})\n"
            f"    print(os.getpid(), file=open(os.environ['STATE'] + '/{number}', 'a'))\n",
            f"test_{number}.py",
        )
    assert "8 passed" in project.unskip("test", "--workers", "2").stdout
    processes = [(project.state / str(number)).read_text().split() for number in range(8)]
    assert all(len(each) == 1 for each in processes)
    assert processes[0] != processes[3]


@pytest.mark.parametrize("more", [[], ["-n", "2"]])
def test_a_teams_own_command_gives_the_same_evidence(project, more):
    project.tests(SUITE).write("unskip.toml", '[jobs.own]\npython = "missing/python"')
    done = project.unskip("record", "--", sys.executable, "-m", "pytest", *more)
    assert 'recorded 5 tests for job "own"' in done.stderr
    assert project.dark() == on("own", DARK)
    project.tests("def test():\n    assert not sys\n", "test_b.py")
    project.unskip("record", "--", sys.executable, "-m", "pytest", *more, status=1)
    assert "no pytest session" in project.unskip("record", "--", "true", status=3).stderr


@pytest.mark.parametrize("writer", ["pytest", "unskip"])
def test_junit_covers_a_job_that_unskip_does_not_drive(project, writer):
    project.tests(SUITE, "tests/test_a.py").env["GPU"] = "1"
    other = project.copy("gpu")
    del project.env["GPU"]
    other.pytest("--junitxml=gpu.xml") if writer == "pytest" else other.unskip("test", "--junit-xml", "gpu.xml")
    for _ in range(2):
        project.unskip("merge", str(other.root / "gpu.xml"))
    assert project.dark() == {
        f"tests/{test}": {"local": cause, "gpu": cause} for test, cause in DARK.items() if cause != "returns early"
    }
    assert "gpu: passed after 1 rerun" in project.unskip("why", "test_rerun").stdout
    assert "no evidence" in project.unskip("fix", status=1).stderr


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "neither evidence nor JUnit"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><a/>', "declares entities"),
        ('<testsuite><testcase classname="other.thing" name="test"/></testsuite>', "such as other.thing test"),
    ],
)
def test_a_wrong_report_is_refused(project, in_process, content, message):
    project.tests("").write("report.xml", content)
    assert message in in_process("merge", "report.xml", status=2).err
