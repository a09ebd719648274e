"""`merge`, `dark` and `report` on made-up evidence: 12 jobs, and a skip on every twentieth test."""

from benchmarks.bench import git, row, unskip
from unskip.engine.workspace import Workspace
from unskip.evidence import keys
from unskip.evidence.store import LastRun, encoded, write_file
from unskip.model.evidence import Census, Outcome, Sighting, Stop, Survey
from unskip.model.jobs import Facts, Job, JobState, Options
from unskip.model.skips import Instance

JOBS = [f"job{number}" for number in range(12)]
TESTS_IN_A_FILE, EVERY = 100, 20


def _project(bench, tests):
    root = bench.empty("scale")
    (root / "unskip.toml").write_text("".join(f"[jobs.{job}]\n" for job in JOBS))
    marks = [f'@pytest.mark.skip(reason="bug {number}")\n' * (number % EVERY == 0) for number in range(TESTS_IN_A_FILE)]
    text = "import pytest\n" + "".join(
        f"{mark}def test_case_{n}():\n    assert {n} + 1\n" for n, mark in enumerate(marks)
    )
    for number in range(tests // TESTS_IN_A_FILE):
        (folder := root / f"tests/area{number % 40}").mkdir(parents=True, exist_ok=True)
        (folder / f"test_part{number}.py").write_text(text)
    git(root, "add", "-A"), git(root, "commit", "-qm", "Start")
    return Workspace(root.resolve())


def _records(workspace):
    for file in workspace.tree.modules:
        skips = {f"{file}::{skip.target}": skip for skip in workspace.skips_in([file])}
        defined = {test.id: test.line for test in workspace.definitions([file])}
        stops = {test: Stop("skipped", skips[test].reason) if test in skips else None for test in defined}
        yield Census(
            file, "collected", None, stops, tuple((file, n) for n in defined.values()), dict.fromkeys(stops, 0.01)
        )
        seen = tuple(Sighting(test, (skip.id,), instance=Instance(test)) for test, skip in skips.items())
        yield Survey(file, tuple(skip.id for skip in skips.values()), "collected", tests=seen)
        for test, skip in skips.items():
            yield Outcome(test, "failed", 0.01, "AssertionError", "  a line of the traceback\n" * 12, lifted=(skip.id,))


def _measure(bench, tests):
    workspace = _project(bench, tests)
    root, rows = workspace.root, encoded(_records(workspace))
    skips = tuple(skip.id for skip in workspace.skips_in(workspace.tree.sources))
    for job in JOBS:
        facts = Facts("linux", "x86_64", 64, "little", "CPython", (3, 12, 0), "9.0", "")
        run = LastRun(workspace.digest, Options(), (JobState(Job(job, ""), facts, {}, (), "elsewhere"),), skips)
        with write_file(root / f"{job}.db") as store:
            store.add(keys.own(run.source, run.jobs[0]), rows)
            store.remember(run, "run"), store.remember(run, "test")
    for memo in (root / ".unskip/memo").glob("*"):
        memo.unlink()
    times = {"merge": unskip(root, "merge", *root.glob("*.db")), "dark": unskip(root, "dark")}
    assert f"{tests // EVERY:,} tests check nothing" in times["dark"].output
    return times | {"report": unskip(root, "report", "--output", root / "report.html")}


def evidence(bench):
    small, large = _measure(bench, 20_000), _measure(bench, 200_000)
    for command in large:
        row(
            f"`{command}`, 200,000 tests by 12 jobs", large[command], "The same on a tenth", small[command], memory=True
        )
