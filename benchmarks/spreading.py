"""One suite on one machine, in four shards, and on a Dask cluster that loses a worker."""

import contextlib
import socket
import subprocess
import sys
import threading

from benchmarks.bench import Timed, alter, files, forget, pytest, row, unskip
from unskip.evidence.store import read_file
from unskip.model import shares

RUN = ("run", "--confirm", "file", "--format", "json")


def _verdicts(timed):
    return {skip["id"]: skip["verdict"] for skip in timed.json["skips"]}


@contextlib.contextmanager
def _cluster(folder):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"tcp://127.0.0.1:{(port := listener.getsockname()[1])}"
    dask, own = (
        [sys.executable, "-m", "dask"],
        ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"],
    )
    worker = [*dask, "worker", address, *own, "--no-nanny", "--nthreads=1", f"--local-directory={folder}"]
    alone = ["unshare", "--net", "sh", "-c", "ip link set lo up; echo; exec sleep infinity"]
    with subprocess.Popen(alone, stdout=subprocess.PIPE) as network:
        network.stdout.readline()
        enter = ["nsenter", f"--net=/proc/{network.pid}/ns/net"]
        commands = [[*dask, "scheduler", f"--port={port}", *own], worker, worker, worker]
        processes = [subprocess.Popen([*enter, *command], stderr=subprocess.DEVNULL) for command in commands]
        try:
            yield enter, address, processes[-1]
        finally:
            for process in (*reversed(processes), network):
                process.terminate()
                process.wait()


def _outlook(path, command):
    """What the measured durations allow, if starting an interpreter cost nothing."""
    with read_file(path) as store:
        work = shares.summed(store.durations(command).values())
    total = sum(sum(names.values()) for names in work.values())
    longest = max(seconds for names in work.values() for seconds in names.values())
    for count in (8, 64):
        slowest = max(sum(portion.seconds for portion in shard) for shard in shares.split(work, count)[0])
        print(f"| `{command}` in {count} shards, by its durations | {total / slowest:.1f}x | ", end="")
        print(f"Its longest unit | {longest:.1f} s of {total:.0f} s | |")


def _sharded(root, command, saved, *args):
    parts = []
    for number in range(1, 5):
        (root / ".unskip/evidence.db").unlink()
        options = (
            "--shard",
            f"{number}/4",
            "--workers=1",
            "--durations",
            saved,
            "--save",
            saved.with_suffix(f".{number}"),
        )
        parts.append(unskip(root, *command, *options, *args, ends=(0, 1)))
    mean = Timed(sum(part.seconds for part in parts) / 4, 0, "")
    row(f"`{command[0]}`, the slowest of 4 shards", max(parts, key=lambda part: part.seconds), "Their mean", mean)
    forget(root)
    unskip(root, "merge", *(saved.with_suffix(f".{number}") for number in range(1, 5)))


def shards(bench):
    root, saved = bench.package("networkx"), bench.folder / "durations.db"
    tests = bench.tests(root, 150)
    alter(root, tests, tests[25:])
    (root / "unskip.toml").write_text(f'[jobs.local]\npython = "{root}/.venv/bin/python"\n')
    try:
        pytest(root, "--collect-only")
        local = unskip(root, *RUN, "--save", saved, *files(tests))
        _outlook(saved, "run")
        _sharded(root, RUN, saved, *files(tests))
        assert _verdicts(unskip(root, *RUN, *files(tests))) == _verdicts(local)
        forget(root)
        with _cluster(bench.folder) as (enter, address, victim):
            threading.Timer(local.seconds / 2, victim.kill).start()
            spread = unskip(root, *RUN, "--scheduler", address, *files(tests), before=enter)
            assert victim.poll() and _verdicts(spread) == _verdicts(local)
        row(
            f"`run` on Dask, one of 3 workers killed: the same {len(_verdicts(local))} verdicts",
            spread,
            "No cluster",
            local,
        )
        unskip(root, "test", "--save", saved, ends=(0, 1))
        _outlook(saved, "test")
        _sharded(root, ["test"], saved)
    finally:
        (root / "unskip.toml").unlink()
