"""The ordinary suite, with every skip in place. Each worker collects only its own files, and an idle one takes more."""

import asyncio
import time
from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import msgspec

from unskip.jobs.process import ending
from unskip.model.evidence import EXIT, Census, Failure
from unskip.model.runs import Portion, SuiteRun
from unskip.model.shares import name_of
from unskip.probe.outcomes import error_line
from unskip.trial import results
from unskip.trial.bench import Bench
from unskip.trial.probe import Probe, Request, start
from unskip.trial.results import Tested

STAGE = "Running test files"
_RUNS_FOR_A_WORKER = 16


@dataclass
class _Share:
    queue: deque[Portion]
    others: bool = False
    """Whether it also takes the files that no share lists."""
    tested: dict[str, Tested] = field(default_factory=dict)
    startup: float = 0
    began: float = 0
    done: float = 0
    """The expected seconds of what it has run."""

    def seconds_to_spare(self) -> float:
        """What another worker could save by taking half of what it has not begun."""
        if not self.began or len(self.queue) < 2:
            return 0
        pace = (time.monotonic() - self.began) / (self.done + self.queue[0].seconds + 1e-9)
        return pace * sum(portion.seconds for portion in list(self.queue)[1:]) / 2 - self.startup

    def halve(self) -> "_Share":
        half, taken = sum(portion.seconds for portion in self.queue) / 2, deque[Portion]()
        while len(self.queue) > 1 and (not taken or half > self.queue[-1].seconds / 2):
            taken.appendleft(self.queue.pop())
            half -= taken[0].seconds
        return _Share(taken)


async def carry_out(run: SuiteRun, bench: Bench) -> None:
    bench.progress.expect(STAGE, len(run.portions) + len(run.scripts))
    shares = [_Share(deque(portions)) for portions in _deal(run.portions, bench.machine.workers)]
    shares[0].others = run.others
    async with asyncio.TaskGroup() as group:
        for share in list(shares):
            group.create_task(_work(share, shares, run, bench))
        for script in run.scripts:
            group.create_task(_script(script, bench))


def _deal(portions: Sequence[Portion], workers: int) -> list[list[Portion]]:
    """Neighbours share imports and fixtures, and are slow together. So each worker gets several runs of them."""
    total, so_far = sum(portion.seconds for portion in portions) + 1e-9, 0.0
    runs: dict[int, list[Portion]] = defaultdict(list)
    for portion in portions:
        runs[int((so_far + portion.seconds / 2) / total * workers * _RUNS_FOR_A_WORKER)].append(portion)
        so_far += portion.seconds
    hands: list[list[int]] = [[] for _ in range(max(1, min(workers, len(runs))))]
    seconds = {number: sum(portion.seconds for portion in run) + 1e-9 for number, run in runs.items()}
    for number in sorted(runs, key=seconds.__getitem__, reverse=True):
        min(hands, key=lambda hand: sum(map(seconds.__getitem__, hand))).append(number)
    return [[portion for number in sorted(hand) for portion in runs[number]] for hand in hands]


async def _work(share: _Share, shares: list[_Share], run: SuiteRun, bench: Bench) -> None:
    try:
        await _run_share(share, run, bench)
        while any(len(other.queue) > 1 for other in shares):
            if (busiest := max(shares, key=_Share.seconds_to_spare)).seconds_to_spare() > 0:
                shares.append(share := busiest.halve())
                await _run_share(share, run, bench)
            else:
                await asyncio.sleep(0.05)
    finally:
        share.queue.clear()


async def _run_share(share: _Share, run: SuiteRun, bench: Bench) -> None:
    request = Request({}, (), seed=bench.seed, watch=results.exits(bench.skips.values(), bench.reaches))
    async with bench.machine.cores:
        while share.queue or share.others:
            own, started = {portion.file for portion in share.queue}, time.monotonic()
            avoided = set(run.known) - own if share.others else ()
            async with start(bench, replace(request, files=() if share.others else own, avoided=avoided)) as probe:
                if share.others:
                    found = {
                        *probe.collected["files"],
                        *(f for f, (state, _) in probe.states.items() if state == "error"),
                    }
                    share.queue += (Portion(file, 0) for file in sorted(found - own - set(run.known)))
                    bench.progress.expect(STAGE, len(share.queue) - len(own))
                    share.others = False
                share.startup, share.began = time.monotonic() - started, share.began or time.monotonic()
                await _run_files(probe, share, bench)
                if not share.queue and (bad_exit := await probe.finish()):
                    bench.record([Census(EXIT, "collected", failures={EXIT: Failure(bad_exit)})])


async def _run_files(probe: Probe, share: _Share, bench: Bench) -> None:
    """Returns early if a test ends the probe."""
    files: dict[str, list[str]] = probe.collected["files"]
    bodies = results.bodies_by_file(probe.collected["bodies"], {portion.file for portion in share.queue})
    order = {test: number for number, test in enumerate(probe.tests)}

    def due(portion: Portion) -> list[str]:
        selected = (test for test in files.get(portion.file, ()) if test in order and test not in share.tested)
        return sorted((test for test in selected if portion.holds(name_of(test))), key=order.__getitem__)

    while share.queue:
        portion = share.queue[0]
        tests = due(portion)
        # Another worker may take that file, but then it takes all that follow, and the session's end tears down.
        probe.queue(tests, next((test for other in list(share.queue)[1:] for test in due(other)), None))
        for test in tests:
            outcome = await probe.outcome(test, bench.timeout)
            said = outcome.status not in ("crashed", "timeout") and probe.reply["tested"]
            ended = Tested("failed", outcome.seconds, outcome.message, outcome.detail)
            share.tested[test] = msgspec.convert(said, Tested) if said else ended
            if not probe.alive:
                return
        every = files.get(portion.file, ())
        found = results.census(
            portion.file,
            probe.state_of(portion.file),
            {test: share.tested.pop(test) for test in every if test in share.tested},
            deselected=[test for test in every if test not in order],
            pending=[test for test in every if test in order and not portion.holds(name_of(test))],
            bodies=bodies[portion.file],
            importing=probe.importing.get(portion.file, 0),
            skips=bench.skips,
            tree=bench.tree,
        )
        bench.record([found])
        bench.progress.advance(STAGE, "fail" if found.failures else "")
        share.done += share.queue.popleft().seconds


async def _script(file: str, bench: Bench) -> None:
    async with bench.machine.cores:
        started = time.monotonic()
        process = await bench.host.start(["script", file], {}, bench.machine.workers)
        try:
            event = await process.receive(bench.timeout)
        finally:
            await process.stop()
    output, seconds, failures = process.take_output(), round(time.monotonic() - started, 3), {}
    if event["event"] == "timeout":
        failures[file] = Failure(f"no result in {bench.timeout:g} s", output[-4000:])
    elif event["status"]:
        failures[file] = Failure(f"it {ending(event['status'])}: {error_line(output)}".rstrip(": "), output[-4000:])
    bench.record([Census(file, "collected", tests={file: None}, seconds={file: seconds}, failures=failures)])
    bench.progress.advance(STAGE, "fail" if failures else "")
