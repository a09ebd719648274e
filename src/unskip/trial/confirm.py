"""Confirming runs: a scope in the usual order, on exactly the source that `fix` would write."""

import asyncio
import contextlib
from dataclasses import dataclass, field
from itertools import zip_longest

from unskip.model.evidence import EXIT, FAILURES, Confirmation, Question, class_of
from unskip.model.runs import ConfirmRun
from unskip.trial.bench import Bench
from unskip.trial.probe import Probe, Request, StartError, start

_SLACK = 5
"""The time limit is set for lifted tests. The rest of the suite may be slower, and gets this many times as long."""


@dataclass
class _Tally:
    stage: str
    total: int = 0
    done: set[str] = field(default_factory=set)
    failures: dict[str, str] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
    complete: bool = False


async def carry_out(run: ConfirmRun, bench: Bench) -> None:
    question, scope = run.question, run.question.scope
    extent = {"tests": "lifted tests", "class": "classes", "file": "files", "suite": "suite"}[scope.extent]
    first = question.lifted and question.focus is None and not question.attempt
    tally = _Tally(f"Confirming on the {extent}" if first else "Comparing with and without the patch")
    only_tests = scope.nodes if scope.extent == "tests" else ()
    request = Request(bench.lift(question.lifted), scope.files, only_tests, seed=bench.seed)
    answered = False
    try:
        async with bench.machine.cores:
            bench.progress.expect(tally.stage, 0)
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(question.allowance) as allowance:
                    await _confirm(request, question, tally, allowance, bench)
        answered = True
    finally:
        bench.progress.expect(tally.stage, len(tally.done) - tally.total)
        if answered or tally.failures:  # An interrupt must not hide a failure that was seen.
            counts = (tally.total, len(tally.done), answered and tally.complete)
            bench.record([Confirmation(question, *counts, tally.failures, tally.skipped)])


async def _confirm(request: Request, question: Question, tally: _Tally, limit: asyncio.Timeout, bench: Bench) -> None:
    try:
        while not tally.complete:
            async with start(bench, request) as probe:
                await _run(probe, question, tally, bench)
                if tally.complete:
                    limit.reschedule(None)
                    if bad_exit := await probe.finish():
                        tally.failures[EXIT] = bad_exit
    except StartError as error:
        tally.failures[EXIT], tally.complete = f"pytest cannot start: {error.cause}", True


def _order(probe: Probe, question: Question) -> list[str]:
    nodes = set(question.scope.nodes)
    order = [test for test in probe.tests if not nodes or test in nodes or class_of(test) in nodes]
    if question.focus is None or EXIT in question.focus:
        return order
    focus = set(question.focus)
    return order[: max((index + 1 for index, test in enumerate(order) if test in focus), default=0)]


async def _run(probe: Probe, question: Question, tally: _Tally, bench: Bench) -> None:
    """Returns early if a test ends the probe."""
    for file, (state, message) in probe.states.items():
        if state == "error":
            tally.failures[file] = f"on import: {message}"
    order = [test for test in _order(probe, question) if test not in tally.done]
    if not tally.done:
        tally.total = len(order)
        bench.progress.expect(tally.stage, tally.total)
    for test, following in zip_longest(order, order[1:]):
        async with bench.machine.turns[test]:
            bench.machine.running[test] += 1
            try:
                outcome = await probe.run(test, _SLACK * bench.timeout, following=following)
            finally:
                bench.machine.running[test] -= 1
        tally.done.add(test)
        bench.progress.advance(tally.stage)
        if outcome.status in FAILURES:
            tally.failures[test] = outcome.message
        elif outcome.status != "passed" and not (question.lifted and probe.reply.get("marked")):
            tally.skipped[test] = outcome.message
        if not probe.alive and following:
            return
    tally.complete = True
