"""Repeats: each pass in a fresh interpreter, with a hash seed of its own."""

import asyncio
import contextlib
from dataclasses import dataclass, field, replace
from itertools import zip_longest

from unskip.model.evidence import Outcome, Stage
from unskip.model.runs import Repeat, RepeatRun
from unskip.trial.bench import Bench
from unskip.trial.probe import Probe, Request, StartError, start

STAGE = "Repeating those that pass"
_SLACK = 3
"""A test that passed within the limit gets this many times as long, for tracing and for a busy machine."""


@dataclass
class _Series:
    bench: Bench
    tracing: int
    """First traces that have not ended."""
    dropped: set[str] = field(default_factory=set)
    """Tests that need no more passes from this series."""
    collided: set[str] = field(default_factory=set)
    abandoned: bool = False
    """Set once the judge must look again before more passes are worth making."""


async def carry_out(run: RepeatRun, bench: Bench) -> None:
    bench.progress.expect(STAGE, sum(repeat.passes for repeat in run.repeats))
    shared = [repeat for repeat in run.repeats if not repeat.solo]
    groups = [*([repeat] for repeat in run.repeats if repeat.solo), *bench.apart(shared, lambda repeat: repeat.trial)]
    series = _Series(bench, sum(_is_first_trace(repeats, 0) for repeats in groups))
    lifts = [{skip for repeat in repeats for skip in repeat.trial.lifted} for repeats in groups]
    async with asyncio.TaskGroup() as tasks:
        for number in range(max(repeat.passes for repeat in run.repeats)):
            for repeats, lifted in zip(groups, lifts, strict=True):
                if due := [repeat for repeat in repeats if number < repeat.passes]:
                    tasks.create_task(_pass(due, number, lifted, series))


def _is_first_trace(due: list[Repeat], number: int) -> bool:
    return number == 0 and any(repeat.awaits_first_trace for repeat in due)


async def _pass(due: list[Repeat], number: int, lifted: set[str], series: _Series) -> None:
    bench, is_first_trace = series.bench, _is_first_trace(due, number)
    async with bench.machine.cores:
        pending = {repeat.trial.test: repeat for repeat in due if repeat.trial.test not in series.dropped}
        if series.abandoned and not due[0].solo:
            return
        for _ in range(len(due) - len(pending)):
            bench.progress.advance(STAGE)
        while pending:
            files = {repeat.trial.file for repeat in pending.values()}
            request = Request(bench.lift(lifted), files, list(pending), [repeat.trial.test for repeat in due])
            outcomes: list[tuple[Repeat, Outcome]] = []
            bad_exit = ""
            try:
                async with start(bench, request) as probe:
                    await _run(probe, pending, number, outcomes, series)
                    bad_exit = await probe.finish()
            except StartError as error:
                message = f"pytest cannot start: {error.cause}"
                outcomes = [(pending.pop(test), Outcome(test, "failed", message=message)) for test in list(pending)]
            finally:
                bench.record([_stamp(repeat, outcome, bad_exit, bench) for repeat, outcome in outcomes])
            series.abandoned |= bool(bad_exit)  # The judge must first find the test that spoils the exit.
        # The confirming run is long, and waits for the first trace. Until then, other passes keep the cores busy.
        series.tracing -= is_first_trace
        series.abandoned |= is_first_trace and not series.tracing


async def _run(
    probe: Probe, pending: dict[str, Repeat], number: int, outcomes: list[tuple[Repeat, Outcome]], series: _Series
) -> None:
    machine = series.bench.machine
    for test in [test for test in pending if test not in probe.tests]:
        outcomes.append((pending[test], probe.not_collected(pending.pop(test).trial)))
        series.dropped.add(test)
    order = [test for test in probe.tests if test in pending]
    for test, following in zip_longest(order, order[1:]):
        repeat = pending.pop(test)
        takes_turns = repeat.shares or test in series.collided
        async with machine.turns[test] if takes_turns else contextlib.nullcontext():
            machine.running[test] += 1
            overlapped = machine.running[test] > 1 or machine.crowded
            try:
                outcome = await probe.run(
                    test,
                    _SLACK * series.bench.timeout,
                    following=following,
                    trace=number < repeat.traced,
                    lifted=repeat.trial.lifted,
                )
            finally:
                machine.running[test] -= 1
        # Native code can hold a port or a file unseen. Such a test takes turns once it has collided with itself.
        if not takes_turns and probe.reply.get("os_error") and (overlapped or machine.running[test]):
            series.collided.add(test)
            pending[test] = repeat
        else:
            outcomes.append((repeat, outcome))
            series.bench.progress.advance(STAGE)
            if outcome.status != "passed" or (outcome.trace and outcome.trace.hollow):
                series.dropped.add(test)
        if not probe.alive:
            return


def _stamp(repeat: Repeat, outcome: Outcome, bad_exit: str, bench: Bench) -> Outcome:
    stage: Stage = "solo" if repeat.solo else "repeat"
    return replace(outcome, lifted=repeat.trial.lifted, stage=stage, bad_exit=bad_exit, session=bench.session)
