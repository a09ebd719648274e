"""A lifted test cannot hurt the user."""

import os
import signal
import time
from pathlib import Path

import pytest

from unskip.probe import sandbox, warden

pytestmark = pytest.mark.skipif(not sandbox.is_available(), reason="needs Landlock")


@pytest.fixture
def project(project):
    """Its home folder, like its checkout, lies in the temp directory, which is the hardest case."""
    home = project.state.parent / "home"
    (home / ".cache").mkdir(parents=True)
    (home / "thesis.txt").write_text("years of work")
    project.env["HOME"] = str(home)
    return project.write("data/golden.txt", "old")


def skipping(bodies):
    head = "import pathlib, shutil, subprocess, tempfile\n"
    return head + "".join(
        f'@pytest.mark.skip("{name}")\ndef test_{number}():\n    {body}\n'
        for number, (name, body) in enumerate(bodies.items())
    )


def is_alive(pid):
    return Path(f"/proc/{pid}").exists()


def test_the_users_files_cannot_be_changed_and_the_path_is_named(project):
    bodies = {
        "one": "open('data/golden.txt', 'w').write('new')",
        "two": "os.truncate('data/golden.txt', 0)",
        "three": "os.rename('data/golden.txt', os.environ['STATE'] + '/golden.txt')",
        "four": "shutil.rmtree('data', ignore_errors=True)",
        "five": "subprocess.run(['rm', 'data/golden.txt'])",
        "six": "subprocess.run('echo new > data/golden.txt', shell=True, check=True)",
        "seven": "(pathlib.Path.home() / 'thesis.txt').unlink()",
        "eight": "open('.unskip/evidence.db', 'w')",
    }
    project.tests(skipping(bodies)).commit()
    skips = project.run()
    assert {skip["verdict"] for skip in skips.values()} == {"held"}
    assert all("golden.txt" in skips[name]["why"] for name in list(bodies)[:6])
    assert "thesis.txt" in skips["seven"]["why"]
    assert project.git("status", "--porcelain") == b""
    assert Path(project.env["HOME"], "thesis.txt").exists()


def test_what_tests_usually_write_stays_open(project):
    bodies = {
        "one": "tempfile.TemporaryDirectory().cleanup()",
        "two": "open(os.environ['STATE'] + '/shared', 'w').close()",
        "three": "open(os.path.expanduser('~/.cache/model.bin'), 'w').close()",
        "four": "import multiprocessing; multiprocessing.Lock()",
        "five": "open(os.devnull, 'w').write('x'); os.openpty()",
        "six": "os.makedirs('data', exist_ok=True)",
        "seven": "os.makedirs(os.environ['TRITON_HOME'], exist_ok=True)",
    }
    assert set(project.tests(skipping(bodies)).verdicts().values()) == {"stale"}


def test_one_setting_opens_a_path(project):
    project.tests(skipping({"a": "open('data/out.txt', 'w').close()"}))
    assert project.verdicts() == {"a": "held"}
    project.write("unskip.toml", 'writable = ["data"]')
    assert project.verdicts() == {"a": "stale"}


def test_a_database_that_the_set_up_makes_in_the_checkout_is_explained(project):
    project.write("conftest.py", "import sqlite3\nsqlite3.connect('suite.db').close()\n")
    project.tests(skipping({"a": "assert os"}))
    assert "The sandbox closes the checkout for writing" in project.unskip("run", status=3).stdout
    project.write("unskip.toml", 'writable = ["."]')
    assert project.verdicts() == {"a": "stale"}


def test_the_cause_of_a_failed_start_is_named_though_warnings_follow_it(project):
    project.write("conftest.py", "import sys\nsys.left_open = open(__file__)\nopen('key.pem', 'w')\n")
    done = project.tests(skipping({"a": "assert os"})).unskip(
        "run", "--env", "PYTHONWARNINGS=error::ResourceWarning", status=3
    )
    assert "Permission denied: 'key.pem'" in done.stdout


def test_with_one_worker_in_the_settings_no_two_interpreters_overlap(project):
    lock = "import fcntl\nheld = open(__file__)\nfcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)\n"
    project.write("conftest.py", lock).write("unskip.toml", "workers = 1")
    project.tests(skipping({"a": "assert os"})).tests(skipping({"b": "assert os"}), "test_b.py")
    assert len(project.dark()) == 2
    assert project.verdicts() == {"a": "stale", "b": "stale"}


def test_with_no_sandbox_nothing_runs_until_the_user_agrees(counting, in_process, monkeypatch):
    counting.tests('from counter import count\n@pytest.mark.skip("a")\ndef test():\n    assert count("a")\n')
    monkeypatch.setattr(warden, "landlock_version", lambda: 0)
    monkeypatch.setattr(os, "environ", counting.environment() | {"CI": ""})
    assert "--no-sandbox" in in_process("run", "--quick", status=2).err
    assert counting.runs_of("a") == 0
    in_process("run", "--quick", "--no-sandbox")
    assert counting.runs_of("a") == 1
    os.environ["CI"] = "true"
    in_process("run", "--quick")
    assert counting.runs_of("a") == 2


def test_memory_in_use_is_limited_but_not_address_space(project):
    project.write("unskip.toml", "memory-gb = 0.3")
    bodies = {
        "hoards": "import time; hoard = bytearray(b'x') * 2**29; time.sleep(30)",
        "reserves": "import mmap; assert mmap.mmap(-1, 2**40, flags=mmap.MAP_PRIVATE, prot=0)",
    }
    skips = project.tests(skipping(bodies)).run()
    assert [skip["verdict"] for skip in skips.values()] == ["held", "stale"]
    assert "0.3 GB" in skips["hoards"]["why"]


def test_output_is_capped(project):
    bodies = {"floods": "while True: os.write(1, b'x' * 2**20)", "long": "raise ValueError('x' * 10**7)"}
    skips = project.tests(skipping(bodies)).run()
    assert [skip["verdict"] for skip in skips.values()] == ["held", "needed"]
    assert (project.root / ".unskip/evidence.db").stat().st_size < 200_000


DAEMON = """
    import subprocess, time

    @pytest.mark.skip("a")
    def test():
        script = f"sleep 600 & echo $! >> {os.environ['STATE']}/pids"
        subprocess.run(["sh", "-c", script], start_new_session=True, check=True)
        time.sleep(int(os.environ["WAIT"]))
"""


def test_a_daemon_ends_with_its_trial(project):
    assert project.tests(DAEMON).verdicts("--env", "WAIT=0") == {"a": "stale"}
    pids = (project.state / "pids").read_text().split()
    assert pids
    assert not any(map(is_alive, pids))


def test_nothing_outlives_a_killed_unskip(project):
    process = project.tests(DAEMON).start("run", "--env", "WAIT=600")
    pids = project.state / "pids"
    while not (pids.exists() and pids.read_text()):
        assert process.poll() is None
        time.sleep(0.05)
    process.send_signal(signal.SIGKILL)
    process.communicate()
    deadline = time.monotonic() + 60
    while is_alive(pids.read_text().strip()):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_secrets_reach_neither_evidence_nor_reports(project):
    token, password, given = "tok_9f8e7d6c5b4a39281706f5e4d3c2b1a0zyxw", "s3cr3tpw", "given-on-the-command-line"
    project.env |= {"API_TOKEN": token, "DATABASE_URL": f"postgres://me:{password}@localhost/db"}
    project.tests(
        """
        @pytest.mark.skip("compares")
        def test_a():
            assert os.environ["API_TOKEN"] == "other"

        @pytest.mark.skip("raises")
        def test_b():
            raise OSError(os.environ["DATABASE_URL"] + os.environ["MY_SECRET"])

        @pytest.mark.skip("in its id")
        @pytest.mark.parametrize("value", [os.environ["API_TOKEN"]])
        def test_c(value):
            assert value
        """
    )
    done = project.unskip("run", "--repeat", "2", "--format", "json", "--env", f"MY_SECRET={given}")
    assert '"stale": 1' in done.stdout
    shown = done.stdout + done.stderr + project.unskip("why", "test_a.py").stdout
    stored = b"".join(path.read_bytes() for path in project.root.glob(".unskip/evidence.db*")).decode("latin-1")
    for secret in (token[:10], token[-10:], password, given):
        assert secret not in shown + stored
    project.unskip("fix")
    assert "in its id" not in project.read()
