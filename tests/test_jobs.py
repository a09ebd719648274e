"""Verdicts job by job, and skips that are narrowed to the jobs that need them."""

import json
import shutil
import sys
from pathlib import Path

import pytest
from conftest import ENVIRONMENTS
from test_docs import assert_shown, blocks

THREE = """
[jobs.cpu]
[jobs.cuda]
env = { DEVICE = "cuda" }
[jobs.rocm]
env = { DEVICE = "rocm" }
"""
DEVICE = 'import os\n\nNAME = os.environ.get("DEVICE", "cpu")\nFAST = bool(os.environ.get("DEVICE"))\n'


@pytest.fixture
def three(project):
    return project.write("unskip.toml", THREE).write("device.py", DEVICE)


def test_each_form_is_narrowed_to_the_job_that_needs_it(three):
    sample = """
    +import os
     import unittest

     import pytest

     import device

     off = pytest.mark.skip(reason="bug 2")


    -@pytest.mark.skip("bug 1")
    +@pytest.mark.skipif(os.environ.get("DEVICE") == "rocm", reason="bug 1")
     def test_mark():
         assert device.NAME != "rocm"


    -@off
    +@pytest.mark.skipif(os.environ.get("DEVICE") is None, reason="bug 2")
     def test_alias():
         assert device.FAST


    -@pytest.mark.xfail(device.FAST, reason="bug 3")
    +@pytest.mark.xfail(device.FAST and os.environ.get("DEVICE") == "cuda", reason="bug 3")
     def test_condition():
         assert device.NAME != "cuda"


     def test_call():
    -    if device.FAST:
    +    if device.FAST and os.environ.get("DEVICE") == "rocm":
             pytest.skip("bug 4")
         assert device.NAME != "rocm"


     class Case(unittest.TestCase):
    -    @unittest.skip("bug 5")
    +    @unittest.skipIf(os.environ.get("DEVICE") == "cuda" or os.environ.get("DEVICE") == "rocm", "bug 5")
         def test_two(self):
             self.assertFalse(device.FAST)


    -@pytest.mark.skipif(device.NAME in ("cuda", "rocm"), reason="bug 6")
    +@pytest.mark.skipif(device.NAME == "cuda", reason="bug 6")
     def test_alternative():
         assert device.NAME != "cuda"
    """
    assert three.patches({"test_a.py": sample}) == ["too-wide"] * 6


def test_a_when_expression_is_preferred_and_a_wrong_one_is_not_written(three):
    three.tests('import device\n\n@pytest.mark.skip("a")\ndef test():\n    assert device.NAME != "rocm"\n')
    three.write("unskip.toml", THREE + "when = 'device.NAME == \"rocm\"'\n")
    assert three.run()["a"]["narrowed_to"] == 'device.NAME == "rocm"'
    three.write("unskip.toml", THREE + "when = 'device.NAME == \"hip\"'\n")
    assert three.verdicts() == {"a": "needed"}


def test_the_grid_tells_a_gap_from_rot(three):
    three.tests(
        """
        import device

        @pytest.mark.skip("gap")
        def test_gap():
            assert device.NAME != "rocm"

        @pytest.mark.skip("rot")
        def test_rot():
            assert not device.NAME

        @pytest.mark.skipif(device.NAME == "cuda", reason="one")
        def test_one():
            assert not device.NAME
        """
    )
    skips = three.run("--quick")
    assert skips["gap"]["grid"] == {"cpu": "passes", "cuda": "passes", "rocm": "fails"}
    assert skips["one"]["grid"] == {"cpu": "inactive", "cuda": "fails", "rocm": "inactive"}
    assert {reason: skip["spread"] for reason, skip in skips.items()} == {"gap": "gap", "rot": "rot", "one": None}
    shown = three.unskip("run", "--quick").stdout
    assert "✓    ✓     ✗    needed: a gap on some jobs" in shown
    assert "needed: fails on every job tried" in shown


def test_only_job_leaves_the_tests_off_everywhere_else(project):
    project.write("unskip.toml", '[jobs.cuda]\npython = "missing/python"\n[jobs.rocm]\nenv = { ROCM = "1" }\n')
    wanted = project.sample(
        {
            "test_a.py": """
             import os
             import pytest
            -@pytest.mark.skip(reason="fails on Windows")
            +@pytest.mark.skipif(os.environ.get("ROCM") != "1", reason="fails on Windows")
             def test_everywhere():
                 assert os
            -@pytest.mark.skipif(os.environ.get("ROCM") == "1", reason="not on ROCm")
             def test_own():
                 assert pytest
             @pytest.mark.skip(reason="bug")
             def test_broken():
                 assert not os
            """
        }
    )
    assert "stale" not in project.verdicts("--job", "rocm").values()
    assert project.unskip("fix", "--diff").stdout == ""
    assert "no job" in project.unskip("fix", "--only-job", "xpu", status=2).stderr
    project.unskip("fix", "--only-job", "rocm")
    assert project.read() == wanted["test_a.py"]
    assert "1 passed, 2 skipped" in project.pytest().stdout


def test_a_name_in_a_text_condition_is_followed(project):
    project.tests(
        """
        try:
            import no_such_package as extra
        except ImportError:
            extra = None

        @pytest.mark.skipif("not extra")
        def test():
            assert extra.works()
        """
    )
    assert [skip["cause"] for skip in project.report()["skips"]] == ["prerequisite"]


SKIPS = """
@pytest.mark.skip("stale")
def test_stale():
    assert open("data.bin", "rb").read() == b"x"

@pytest.mark.skip("crash")
def test_crash():
    os.abort()

@pytest.mark.skip("writes")
def test_writes():
    open("data.bin", "w").close()
"""


def prefixed(project, script, more=""):
    """A job behind a command that, like ssh, hands its arguments to a shell."""
    path = project.state / "far"
    path.write_text(f'#!/bin/sh\n{script}\ncd /\nexec sh -c "$*"\n')
    path.chmod(0o755)
    project.write("data.bin", b"x").tests(SKIPS)
    return project.write("unskip.toml", f'[jobs.far]\nprefix = ["{path}"]\npython = "{sys.executable}"\n{more}')


def test_a_job_behind_a_prefix_is_started_once(project):
    prefixed(project, "printf . >> $STATE/starts; echo Welcome")
    assert project.verdicts() == {"stale": "stale", "crash": "needed", "writes": "held"}
    assert project.runs_of("starts") == 1
    assert project.read("data.bin") == "x"


def test_a_checkout_that_must_be_there_is_compared_first(project):
    there = project.state / "there"
    prefixed(project, "", f'checkout = "{there}"')
    assert "there is no checkout" in project.unskip("run", status=3).stdout
    shutil.copytree(project.root, there)
    assert project.verdicts("--quick")["crash"] == "needed"
    (there / "test_a.py").write_text("")
    report = project.report(status=3)
    assert "differs from this one in 1 file: test_a.py" in report["jobs"][0]["error"]
    assert {skip["verdict"] for skip in report["skips"]} == {"unproven"}


def test_a_broken_connection_costs_a_retry_and_no_verdict(counting):
    prefixed(counting, "").tests(
        """
        import time
        from counter import count

        @pytest.mark.skip("a")
        def test():
            if count("runs") == 1:
                os.kill(int(open(os.environ["STATE"] + "/agent").read()), 9)
                time.sleep(20)
            assert sys
        """
    )
    (counting.state / "far").write_text("#!/bin/sh\necho $$ > $STATE/agent\nexec sh\n")
    assert counting.verdicts() == {"a": "stale"}


def test_a_prefix_that_fails_names_its_error(project):
    prefixed(project, "echo 'Connection refused' >&2; exit 255")
    assert "Connection refused" in project.report(status=3)["jobs"][0]["error"]


@pytest.mark.parametrize(
    ("job", "message"),
    [
        ('image = "a"\nprefix = ["b"]', "both `image` and `prefix`"),
        ('devices = ["/dev/kfd"]', "goes with `image` or `recipe`"),
        ('when = "a ="', "no Python expression"),
        ('imgae = "a"', "unknown field `imgae`"),
    ],
)
def test_a_wrong_job_is_named(project, in_process, job, message):
    project.tests("").write("unskip.toml", f"[jobs.a]\n{job}\n")
    assert message in in_process("list", status=2).err


@pytest.mark.skipif(not (ENVIRONMENTS / "systems/s390x").exists(), reason="needs .ci/programs")
def test_the_byte_order_example_under_qemu(project):
    example = Path(__file__).parent.parent / "examples/byteorder"
    shutil.copytree(example, project.root, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*"))
    (project.root / ".systems").symlink_to(ENVIRONMENTS / "systems")
    report = json.loads(project.unskip("run", "--repeat", "1", "--confirm", "file", "--format", "json").stdout)
    assert [job["facts"]["byteorder"] for job in report["jobs"]] == ["little", "big", "little"]
    assert [(skip["verdict"], skip["spread"]) for skip in report["skips"]] == [
        ("too-wide", "gap"),
        ("stale", None),
        ("needed", "rot"),
    ]
    assert_shown(blocks("docs/jobs.md", "text")[0], project.unskip("report", "--format", "text").stdout)
