"""A census: what becomes of each test with every skip in place. A test runs only as far as it takes to know."""

import asyncio
from itertools import zip_longest

from unskip.model.evidence import Census, Outcome, Stop
from unskip.model.runs import CensusRun
from unskip.model.skips import Skip
from unskip.trial import listening, results
from unskip.trial.bench import Bench
from unskip.trial.listening import Collected, Heard, Test
from unskip.trial.probe import Probe, start

STAGE = "Seeing which tests run"


async def carry_out(run: CensusRun, bench: Bench) -> None:
    files = sorted(set(run.files) - set(bench.scripts))
    bench.record([Census(file, "collected", tests={file: None}) for file in run.files if file in bench.scripts])
    bench.progress.expect(STAGE, len(files))
    async with asyncio.TaskGroup() as group:
        for share in listening.shares(files, bench):
            group.create_task(_census(list(share), bench))


async def _census(files: list[str], bench: Bench) -> None:
    async with bench.machine.cores:
        request = listening.request(bench, files, silenced=())
        stops: dict[str, Stop | None] = {}
        while files:
            async with start(bench, request) as probe:
                await _count(probe, files, stops, bench)


async def _count(probe: Probe, files: list[str], stops: dict[str, Stop | None], bench: Bench) -> None:
    """Takes each file out of `files` as it is recorded. Returns early if a test ends the probe."""
    collected = listening.collected(probe)
    by_file = collected.by_file()
    bodies = tuple(collected.bodies)
    while files:
        tests = by_file[files[0]]
        unsure = []
        for name, test in tests.items():
            if name not in stops:
                stops[name] = _before_running(test, name in probe.tests, bench)
                unsure += [name] if not stops[name] and (test.scope or test.gated) else []
        for name in unsure:
            del stops[name]
        for name, following in zip_longest(unsure, unsure[1:]):
            stops[name] = _after_running(tests[name], *await listening.run(probe, name, following, bench), bench)
            if not probe.alive:
                return
        file = files.pop(0)
        own = {name: stops[name] for name in tests}
        bench.record([Census(file, probe.state_of(file)[0], _of_file(probe, collected, file, bench), own, bodies)])
        bench.progress.advance(STAGE)
        bodies = ()
    await probe.finish()


def _at(cause: str, detail: str, skip: Skip | None) -> Stop:
    return Stop(cause, detail or skip.reason or skip.condition, skip.file, skip.line) if skip else Stop(cause, detail)


def _of_file(probe: Probe, collected: Collected, file: str, bench: Bench) -> Stop | None:
    state, message = probe.state_of(file)
    if state == "skipped":
        return _at("skipped", message, next(map(bench.skips.get, collected.fired_on_import(file, bench)), None))
    return results.file_stop(file, state, message)


def _before_running(test: Test, selected: bool, bench: Bench) -> Stop | None:
    if not selected:
        return results.DESELECTED
    for cause, reason, skip in sorted(test.stops):
        custom = [own for own in test.marks if bench.skips[own].idiom == "custom-mark"]
        return _at(cause, reason, bench.skips.get(skip or min(test.applying or custom, default="")))
    return None


def _after_running(test: Test, outcome: Outcome, heard: Heard, bench: Bench) -> Stop | None:
    for skip in map(bench.skips.__getitem__, sorted(heard.fired)):
        if skip.idiom == "early-return":
            if results.is_exit(skip) and results.has_no_check_left(skip, test.function, bench.tree.peek(test.file)):
                return _at("returns early", "", skip)
        elif skip.effect == "xfail" or (skip.idiom != "commented-out" and not heard.enough):
            cause = "swallowed" if outcome.status == "passed" and skip.effect == "skip" else "skipped"
            return _at("xfailed" if skip.effect == "xfail" else cause, outcome.message * (not heard.enough), skip)
    if outcome.status == "skipped" and not heard.enough:
        return Stop("xfailed" if outcome.message.startswith("xfail") else "skipped", outcome.message)
    if outcome.status == "passed" and not heard.entered:
        return Stop("swallowed", "it is reported as passed, but its body never runs")
    return None
