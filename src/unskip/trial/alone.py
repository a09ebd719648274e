"""First runs: each test in a fork of a process that has only collected, or in a new process."""

import asyncio
import time
from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from unskip.model.evidence import Outcome
from unskip.model.runs import AloneRun, Trial
from unskip.trial.bench import Bench, chunks
from unskip.trial.probe import Request, StartError, start

STAGE = "Trying tests alone"
_FILES_AT_ONCE = 50


@dataclass
class _Batch:
    """Trials that one process collects together. Several workers may take from it."""

    queue: deque[Trial]
    guessed: bool = False
    workers: int = 0
    forks: bool = True
    startup: float = 0
    importing: dict[str, float] = field(default_factory=dict)
    began: float | None = None
    done: int = 0

    def __post_init__(self) -> None:
        self.tests = [trial.test for trial in self.queue]

    def is_worth_joining(self) -> bool:
        if not self.queue or not self.workers or not self.forks:
            return bool(self.queue)
        if self.began is None:
            return False
        pace = (time.monotonic() - self.began) / (self.done + 1)
        behind = self.importing.keys() - {trial.file for trial in self.queue}
        # With a margin, since one that comes too late keeps all the others waiting.
        return pace * len(self.queue) > 2 * (self.startup - sum(self.importing[file] for file in behind))


async def carry_out(run: AloneRun, bench: Bench) -> None:
    bench.progress.expect(STAGE, len(run.trials))
    by_file = defaultdict(list)
    for trial in run.trials:
        by_file[trial.file].append(trial)
    groups = chunks(sorted(by_file), max(bench.machine.workers, len(by_file) // _FILES_AT_ONCE))
    trials = [[trial for file in files for trial in by_file[file]] for files in groups]
    batches = [_Batch(deque(some), run.guessed) for group in trials for some in bench.apart(group, lambda trial: trial)]
    async with asyncio.TaskGroup() as group:
        for _ in range(bench.machine.workers):
            group.create_task(_work(batches, bench))


async def _work(batches: list[_Batch], bench: Bench) -> None:
    while any(batch.queue for batch in batches):
        async with bench.machine.cores:
            if open_batches := [batch for batch in batches if batch.is_worth_joining()]:
                batch = min(open_batches, key=lambda batch: (batch.workers, -len(batch.queue)))
                batch.workers += 1
                await _serve(batch, batches, bench)
                batch.workers -= 1
                continue
        await asyncio.sleep(0.05)


async def _serve(batch: _Batch, batches: list[_Batch], bench: Bench) -> None:
    queue = batch.queue if batch.forks else deque([batch.queue.popleft()])
    trials = list(queue)
    lifted = {skip for trial in trials for skip in trial.lifted}
    files, tests = {trial.file for trial in trials}, [trial.test for trial in trials]
    request = Request(bench.lift(lifted), files, tests, batch.tests)

    def settle(failed: Sequence[Trial], outcome: Outcome) -> None:
        """An error on import may come from another skip's edit, so each lift then gets a process to itself."""
        apart: dict[tuple[str, ...], deque[Trial]] = defaultdict(deque)
        for trial in () if batch.guessed else failed:
            if outcome.status == "failed" and set(trial.lifted) != lifted:
                apart[trial.lifted].append(trial)
            else:
                _record(trial, outcome, bench)
        batches.extend(map(_Batch, apart.values()))

    started = time.monotonic()
    try:
        async with start(bench, request) as probe:
            batch.startup, batch.began = time.monotonic() - started, batch.began or time.monotonic()
            batch.importing = probe.importing
            absent = defaultdict(list)
            while queue and probe.alive:
                trial = queue.popleft()
                if trial.test not in probe.tests:
                    absent[trial.file].append(trial)
                    continue
                outcome = await probe.run(trial.test, bench.timeout, alone=True, lifted=trial.lifted)
                _record(trial, outcome, bench)
                batch.done += 1
                batch.forks &= probe.forks
            for missing in absent.values():
                settle(missing, probe.not_collected(missing[0]))
            await probe.finish()
    except StartError as error:
        failed = [queue.popleft() for _ in range(len(queue))]
        settle(failed, Outcome("", "failed", message=f"pytest cannot start: {error.cause}"))


def _record(trial: Trial, outcome: Outcome, bench: Bench) -> None:
    bench.record([replace(outcome, test=trial.test, lifted=trial.lifted, session=bench.session)])
    bench.progress.advance(STAGE, "pass" if outcome.status == "passed" else "do not")
