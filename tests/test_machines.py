"""Shards, `merge`, and a Dask cluster give the verdicts of one machine."""

import itertools
import random
import subprocess
import sys

import pytest
from conftest import free_port, serving, wait_for

from unskip.model import shares

FILE = """
from counter import count

@pytest.mark.skip("stale {0}")
def test_stale():
    assert open("data.bin").read() == "x"

@pytest.mark.skip("needed {0}")
def test_needed():
    assert not sys

@pytest.mark.skip("wide {0}")
@pytest.mark.parametrize("n", [1, 2])
def test_wide(n):
    assert n == 1

def test_plain():
    assert count("plain")
"""
VERDICTS = {
    f"{reason} {n}": verdict
    for n in range(2)
    for reason, verdict in [("stale", "stale"), ("needed", "needed"), ("wide", "too-wide")]
}


@pytest.fixture
def suite(counting):
    for number in range(2):
        counting.tests(FILE.format(number), f"test_{number}.py")
    return counting.write("data.bin", "x").commit()


def test_shards_merge_in_any_order_and_any_number_of_times(suite):
    parts = [str(suite.state / f"{number}.db") for number in range(3)]
    tried = [suite.copy(f"m{n}").verdicts("--shard", f"{n + 1}/3", "--save", parts[n]) for n in range(3)]
    assert sorted(reason for some in tried for reason in some) == sorted(VERDICTS)
    assert (
        'Shard 2/3 is missing from `run` on job "local"' in suite.unskip("merge", parts[2], parts[0], status=3).stdout
    )
    suite.unskip("merge", parts[1], parts[0])
    assert "0 new records" in suite.unskip("merge", *parts).stdout
    done = suite.unskip("run", "--repeat", "2")
    assert "6 skips: 2 stale, 2 too-wide, 2 needed" in done.stdout
    assert "Surveying" not in done.stderr and "Repeating" not in done.stderr
    assert "passed 2 times" in done.stdout

    suite.write("new.py", "").commit("Later")
    assert "from a different commit" in suite.unskip("merge", parts[0], status=1).stderr


def test_evidence_that_comes_back_counts_once(suite):
    suite.report("--save", str(suite.state / "own.db"))
    suite.unskip("merge", str(suite.state / "own.db"))
    assert suite.run()["stale 0"]["jobs"]["local"][0]["passes"] == 2


def test_jobs_on_their_own_machines_finish_in_two_rounds(project):
    jobs = '[jobs.cpu]\nprefix = ["sh", "-c", "test $MACHINE = cpu && exec sh"]\n'
    project.write("unskip.toml", "repeat = 2\n" + jobs + jobs.replace("cpu", "gpu") + 'env = { GPU = "1" }')
    project.tests('@pytest.mark.skip("a")\ndef test():\n    assert not os.environ.get("GPU")\n')
    project.tests('@pytest.mark.skip("b")\ndef test():\n    assert os\n', "test_b.py")
    files = {job: str(project.state / f"{job}.db") for job in ("cpu", "gpu")}
    machines = {job: project.copy(job) for job in files}
    for job, machine in machines.items():
        machine.unskip("run", "--job", job, "--save", files[job])
    project.unskip("merge", *files.values(), "--save", str(project.state / "all.db"))
    assert "must be confirmed on job" in project.unskip("fix", status=1).stderr
    for job, machine in machines.items():
        machine.unskip("merge", str(project.state / "all.db"))
        machine.unskip("run", "--job", job, "--save", files[job])
    project.unskip("merge", *files.values())
    project.unskip("fix")
    assert 'skipif(os.environ.get("GPU") == "1", reason="a")' in project.read()
    assert "skip" not in project.read("test_b.py")


def test_shards_of_the_suite_run_each_test_once(suite):
    suite.unskip("test", "--save", str(suite.state / "times.db"))
    whole, parts = suite.dark(), [str(suite.state / f"{number}.db") for number in range(4)]
    for number, part in enumerate(parts):
        arguments = ("--shard", f"{number + 1}/4", "--durations", str(suite.state / "times.db"), "--save", part)
        suite.copy(f"m{number}").unskip("test", *arguments)
    assert suite.runs_of("plain") == 4
    bare = suite.copy("bare")
    bare.python = "/missing/bin/python"
    bare.unskip("merge", *parts)
    assert bare.dark() == whole

    late = suite.copy("late")
    late.unskip("test", "--shard", "1/4", "--save", parts[0])
    assert "split in 2 different ways" in suite.copy("last").unskip("merge", *parts, status=3).stdout


@pytest.mark.parametrize("seed", range(20))
def test_a_split_is_whole_and_near_the_best(seed):
    draw = random.Random(seed)
    work = {f"f{f}": {f"t{t}": draw.paretovariate(2) for t in range(draw.randint(1, 60))} for f in range(30)}
    portions, _ = shares.split(work, 8)
    for file, name in itertools.chain.from_iterable(
        ((file, n) for n in [*names, "new"]) for file, names in work.items()
    ):
        assert sum(p.file == file and p.holds(name) for shard in portions for p in shard) == 1
    every = [seconds for names in work.values() for seconds in names.values()]
    assert max(sum(p.seconds for p in shard) for shard in portions) <= 1.1 * max(sum(every) / 8, *every)
    assert shares.split(dict(reversed(work.items())), 8) == shares.split(work, 8)


def test_a_cluster_survives_a_killed_worker(suite):

    suite.tests(
        """
        import time
        from counter import count

        @pytest.mark.skip("waits")
        def test():
            assert os.environ["KIND"] == "gpu" and "project" not in os.getcwd().split("/")
            if count("started") == 1:
                os.kill(int(open(os.environ["STATE"] + "/" + os.environ["WORKER"]).read()), 9)
                time.sleep(30)
        """
    )
    address = f"tcp://127.0.0.1:{(port := free_port())}"
    dask, local = [sys.executable, "-m", "dask"], ["--host", "127.0.0.1", "--no-dashboard"]
    local += ["--dashboard-address", "127.0.0.1:0"]

    def worker(name, kind):
        command = [*dask, "worker", address, *local, "--no-nanny", "--nthreads=1", f"--resources={kind.upper()}=1"]
        return serving(
            [*command, "--local-directory", suite.state.parent / "workers"],
            env=suite.environment() | {"KIND": kind, "WORKER": name},
        )

    with (
        serving([*dask, "scheduler", "--port", port, *local], port),
        worker("a", "gpu") as a,
        worker("b", "gpu") as b,
        worker("c", "cpu"),
    ):
        for name, process in {"a": a, "b": b}.items():
            (suite.state / name).write_text(str(process.pid))
        wait_for(lambda: len(list(suite.state.parent.glob("workers/dask-scratch-space/worker-*/"))) == 3)
        suite.write("unskip.toml", "[jobs.gpu]\nresources = { GPU = 1 }\n")
        assert suite.verdicts("--scheduler", address) == VERDICTS | {"waits": "stale"}
        assert sorted(process.poll() or 0 for process in (a, b)) == [-9, 0]
    suite.unskip("fix")
    assert "stale 0" not in suite.read("test_0.py")


def test_dask_is_imported_only_for_a_scheduler(suite):
    command = [sys.executable, "-X", "importtime", "-m", "unskip", "run", "--quick"]
    imported = subprocess.run(command, cwd=suite.root, env=suite.environment(), capture_output=True, text=True).stderr
    assert "unskip.engine.fleet" in imported and "distributed" not in imported and "dask" not in imported
