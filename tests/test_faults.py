"""Kills, a full disk, two commands at once: every source file stays whole, and the next command works."""

import errno
import os
import random
import signal
import sqlite3
import subprocess
import sys
import time

import pytest

from unskip.project import state

KILLS = int(os.environ.get("UNSKIP_TEST_KILLS", "12"))
OLD = 'import pytest\n\n\n@pytest.mark.skip("a")\ndef test():\n    assert pytest\n' + "# filler\n" * 2000
NEW = OLD.replace('@pytest.mark.skip("a")\n', "")
FILES = [f"test_{number}.py" for number in range(4)]


@pytest.fixture
def project(project):
    for name in FILES:
        project.write(name, OLD)
    return project.commit()


def timed(project, *args):
    started = time.monotonic()
    project.unskip(*args)
    return time.monotonic() - started


@pytest.mark.parametrize("seed", [1, 2])
def test_a_kill_at_any_moment_loses_nothing(project, seed):
    chance = random.Random(seed)
    run = ("run", "--repeat", "1", "--confirm", "file")
    seconds = {run: timed(project, *run), ("fix",): timed(project, "fix")}
    for kill in range(KILLS // 2):
        command = ("fix",) if kill % 2 else run
        project.git("checkout", "-q", ".")
        if command == run:
            project.env["ROUND"] = str(kill)  # So that there is work to interrupt.
        else:
            project.unskip(*run)
        with project.start(*command) as process:
            time.sleep(chance.uniform(0.2 if command == run else 0.6, 1) * seconds[command])
            process.send_signal(signal.SIGKILL)
        assert {project.read(name) for name in FILES} <= ({OLD} if command == run else {OLD, NEW})
        assert b"??" not in project.git("status", "--porcelain")
        project.unskip(*run)
        project.unskip("fix")
        assert {project.read(name) for name in FILES} == {NEW}


def test_a_full_disk_changes_no_file(project, in_process, monkeypatch):
    synced = []

    def fsync(handle):
        synced.append(handle)
        if len(synced) == 3:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", fsync)
    assert "No space left" in in_process("fix", "--force", *(f"{name}:4" for name in FILES), status=3).err
    assert project.git("status", "--porcelain") == b""


def test_bytecode_that_does_not_fit_is_not_kept(tmp_path):
    script = "import resource, sys; from unskip.probe.overlay import write_whole; "
    script += "resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)); write_whole(sys.argv[1], bytes(1000))"
    done = subprocess.run([sys.executable, "-B", "-c", script, tmp_path / "a.pyc"], capture_output=True, text=True)
    assert "File too large" in done.stderr
    assert not (tmp_path / "a.pyc").exists()


def test_a_read_only_file_stops_the_whole_patch(project):
    (project.root / FILES[1]).chmod(0o444)
    assert "read-only" in project.unskip("fix", "--force", f"{FILES[0]}:4", f"{FILES[1]}:4", status=1).stderr
    assert project.read(FILES[0]) == OLD


@pytest.mark.parametrize("command", [["run"], ["fix"], ["fix", "--force", "test_0.py:4"]])
def test_a_second_command_is_turned_away(project, command):
    with state.locked(project.root):
        assert "Another unskip" in project.unskip(*command, status=1).stderr


def test_links_survive(project):
    outside = project.state / "test_outside.py"
    outside.write_text(OLD)
    (project.root / "test_far.py").symlink_to(outside)
    (project.root / "test_near.py").symlink_to(FILES[0])
    project.unskip("fix", "--force", "test_far.py:4", "test_near.py:4")
    assert all((project.root / name).is_symlink() for name in ("test_far.py", "test_near.py"))
    assert outside.read_text() == project.read(FILES[0]) == NEW


def test_a_change_of_packages_voids_the_evidence(project):
    extra = project.state / "packages"
    extra.mkdir()
    project.report("--env", f"PYTHONPATH={extra}", FILES[0])
    (extra / "lib-2.0.dist-info").mkdir()
    assert 'packages of job "local" changed' in project.unskip("fix", status=1).stderr


def test_evidence_unused_for_two_weeks_is_pruned(project):
    for days, kept in ((0, 1), (13, 2), (15, 1)):
        if days:
            with sqlite3.connect(project.root / ".unskip/evidence.db") as database:
                database.execute("UPDATE states SET used = used - ?", (days * 86400,))
        project.report("--quick", "--env", f"ROUND={days}", FILES[0])
        with sqlite3.connect(project.root / ".unskip/evidence.db") as database:
            assert database.execute("SELECT count(DISTINCT key) FROM records").fetchone() == (kept,)
