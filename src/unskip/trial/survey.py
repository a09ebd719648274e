"""Surveys: which skips act on which tests, heard from the source as it stands."""

import asyncio
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any

import msgspec

from unskip.model.evidence import Outcome, Sighting, Survey
from unskip.model.runs import SurveyRun
from unskip.trial.bench import Bench, chunks
from unskip.trial.probe import Probe, Request, start

STAGE = "Surveying files"
_FILES_AT_ONCE = 100


@dataclass
class _Test:
    """What the probe knows of a test before it runs."""

    file: str
    marks: dict[str, bool]
    scope: set[str]


@dataclass
class _Heard:
    sightings: dict[str, Sighting] = field(default_factory=dict)
    parts: set[str] = field(default_factory=set)


async def carry_out(run: SurveyRun, bench: Bench) -> None:
    files = sorted(run.asked)
    bench.progress.expect(STAGE, len(files))
    holders: dict[str, dict[int, dict[str, int]]] = defaultdict(lambda: defaultdict(dict))
    for skip in map(bench.skips.__getitem__, bench.reaches):
        for file, line in bench.reaches[skip.id].callers:
            holders[file][line][skip.id] = 0
        if skip.holder:
            holders[skip.file][skip.holder][skip.id] = skip.settled
    listening = {"holders": holders, "silenced": sorted(bench.liftable)}
    async with asyncio.TaskGroup() as group:
        for chunk in chunks(files, max(bench.machine.workers, len(files) // _FILES_AT_ONCE)):
            group.create_task(_survey({file: run.asked[file] for file in chunk}, listening, bench))


async def _survey(asked: dict[str, tuple[str, ...]], listening: Mapping[str, Any], bench: Bench) -> None:
    near = {skip for skip, reach in bench.reaches.items() if not reach.files.isdisjoint(asked)}
    async with bench.machine.cores:
        request = Request(bench.patcher.instrument(bench.skips[skip] for skip in near), asked, survey=listening)
        heard: dict[str, _Heard] = defaultdict(_Heard)
        while asked:
            async with start(bench, request) as probe:
                await _listen(probe, asked, heard, bench)


async def _listen(probe: Probe, asked: dict[str, tuple[str, ...]], heard: dict[str, _Heard], bench: Bench) -> None:
    """Takes each file out of `asked` as it is recorded. Returns early if a test ends the probe."""
    tests: dict[str, dict[str, _Test]] = defaultdict(dict)
    for name, test in msgspec.convert(probe.collected["sightings"], dict[str, _Test]).items():
        tests[test.file][name] = test
    on_import = {file: _on_import(probe, file, bench) for file in asked}
    queues: dict[str, list[str]] = {}
    for file, skips in asked.items():
        queues[file] = []
        for name, test in tests[file].items():
            fired = on_import[file] | {skip for skip, applies in test.marks.items() if applies}
            if (fired | test.scope | set(test.marks)).isdisjoint(skips) or name in heard[file].sightings:
                continue
            selected = name in probe.tests
            if selected and test.scope and not (fired | test.scope).isdisjoint(skips):
                queues[file].append(name)
            else:
                hidden = set() if selected else test.scope
                obstacle = "" if selected else "the job's options deselect it"
                clear = _sorted(set(test.marks) - fired)
                heard[file].sightings[name] = Sighting(name, _sorted(fired), clear, _sorted(hidden), obstacle, selected)

    for file in sorted(asked, key=lambda file: bool(queues[file])):
        for name, following in zip_longest(queues[file], queues[file][1:]):
            outcome = await probe.run(name, bench.timeout, following=following)
            reply = probe.reply.get("sighting", {})
            heard[file].parts.update(reply.get("parts", ()))
            heard[file].sightings[name] = _sighting(tests[file][name], on_import[file], outcome, reply)
            if not probe.alive:
                return
        skips = asked.pop(file)
        bad_exit = "" if asked else await probe.finish()
        bench.record([_record(probe, file, skips, on_import[file], heard[file], bad_exit, bench)])
        bench.progress.advance(STAGE)


def _sorted(skips: set[str]) -> tuple[str, ...]:
    return tuple(sorted(skips))


def _on_import(probe: Probe, file: str, bench: Bench) -> set[str]:
    """A module is imported once, but its skips act on every file that imports it."""
    fired = probe.collected["on_import"]
    shared = {skip for skips in fired.values() for skip in skips if not bench.skips[skip].holder}
    return {*fired.get(file, ()), *(skip for skip in shared if file in bench.reaches[skip].files)}


def _sighting(test: _Test, on_import: set[str], outcome: Outcome, reply: Mapping[str, Any]) -> Sighting:
    fired = {*on_import, *reply.get("fired", ()), *(skip for skip, applies in test.marks.items() if applies)}
    finished = reply.get("enough") or outcome.status == "passed"
    hidden = set() if finished else test.scope - fired - set(reply.get("passed", ()))
    how = "is skipped first" if outcome.status == "skipped" else "fails first"
    obstacle = f'it {how}: "{outcome.message}"' if hidden else ""
    clear = (test.scope | set(test.marks)) - fired - hidden
    return Sighting(outcome.test, _sorted(fired), _sorted(clear), _sorted(hidden), obstacle)


def _record(
    probe: Probe, file: str, asked: Sequence[str], on_import: set[str], heard: _Heard, bad_exit: str, bench: Bench
) -> Survey:
    state, message = probe.state_of(file)
    fired = on_import.union(*(seen.fired for seen in heard.sightings.values()))
    parts = {*heard.parts, *probe.collected["parts"]}
    return Survey(
        file,
        tuple(asked),
        msgspec.convert(state, Survey.__annotations__["state"]),
        message,
        fired=_sorted(on_import),
        obeyed=_sorted(fired - bench.liftable),
        parts=_sorted({part for part in parts if part.partition("/")[0] in fired}),
        tests=tuple(heard.sightings.values()),
        shadowed=probe.collected["shadowed"],
        bad_exit=bad_exit,
        named=file in bench.named,
    )
