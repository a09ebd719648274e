"""Surveys: which skips act on which tests, heard from the source as it stands."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from itertools import zip_longest

from unskip.model.evidence import Outcome, Sighting, Survey
from unskip.model.runs import SurveyRun
from unskip.model.skips import Instance
from unskip.trial import listening
from unskip.trial.bench import Bench
from unskip.trial.listening import Collected, Heard, Test
from unskip.trial.probe import Probe, start

STAGE = "Surveying files"
Sightings = dict[str, dict[str, Sighting]]


async def carry_out(run: SurveyRun, bench: Bench) -> None:
    bench.progress.expect(STAGE, len(run.asked))
    async with asyncio.TaskGroup() as group:
        for files in listening.shares(sorted(run.asked), bench):
            group.create_task(_survey({file: run.asked[file] for file in files}, bench))


async def _survey(asked: dict[str, tuple[str, ...]], bench: Bench) -> None:
    async with bench.machine.cores:
        request = listening.request(bench, asked, silenced=bench.liftable)
        sightings: Sightings = defaultdict(dict)
        while asked:
            async with start(bench, request) as probe:
                await _listen(probe, asked, sightings, bench)


async def _listen(probe: Probe, asked: dict[str, tuple[str, ...]], sightings: Sightings, bench: Bench) -> None:
    """Takes each file out of `asked` as it is recorded. Returns early if a test ends the probe."""
    collected = listening.collected(probe)
    tests = collected.by_file()
    on_import = {file: collected.fired_on_import(file, bench) for file in asked}
    queues: dict[str, list[str]] = {file: [] for file in asked}
    for file, skips in asked.items():
        for name, test in tests[file].items():
            fired = on_import[file] | test.applying
            if (fired | test.scope | set(test.marks)).isdisjoint(skips) or name in sightings[file]:
                continue
            # Only a call shows the arguments of a test that something other than pytest generated.
            renamed = test.function != name.rpartition("::")[2] and "[" not in name
            if name in probe.tests and (test.scope or renamed) and not (fired | test.scope).isdisjoint(skips):
                queues[file].append(name)
            else:
                sightings[file][name] = _sighting(name, test, on_import[file], collected, None, name in probe.tests)

    for file in sorted(asked, key=lambda file: bool(queues[file])):
        for name, following in zip_longest(queues[file], queues[file][1:]):
            run = await listening.run(probe, name, following, bench)
            sightings[file][name] = _sighting(name, tests[file][name], on_import[file], collected, run, True)
            if not probe.alive:
                return
        skips = asked.pop(file)
        bad_exit = "" if asked else await probe.finish()
        bench.record([_record(probe, file, skips, on_import[file], tuple(sightings[file].values()), bad_exit, bench)])
        bench.progress.advance(STAGE)


def _sorted(skips: set[str]) -> tuple[str, ...]:
    return tuple(sorted(skips))


def _sighting(
    name: str, test: Test, on_import: set[str], collected: Collected, run: tuple[Outcome, Heard] | None, selected: bool
) -> Sighting:
    outcome, heard = run or (Outcome(name, "passed" if selected else "missing"), Heard())
    fired = on_import | test.applying | heard.fired
    hidden = set() if heard.enough or outcome.status == "passed" else test.scope - fired - heard.passed
    how = "is skipped first" if outcome.status == "skipped" else "fails first"
    obstacle = "the job's options deselect it" if not selected else f'it {how}: "{outcome.message}"' if hidden else ""
    clear = (test.scope | set(test.marks)) - fired - hidden
    parts = {part for part in heard.parts if part.partition("/")[0] in fired}
    parts.update(part for skip in fired for part in collected.parts_by_skip.get(skip, ()))
    instance = Instance(name, test.function, test.rows, test.values or heard.values, test.generated) if fired else None
    return Sighting(name, _sorted(fired), _sorted(clear), _sorted(hidden), obstacle, selected, _sorted(parts), instance)


def _record(
    probe: Probe,
    file: str,
    asked: Sequence[str],
    on_import: set[str],
    tests: tuple[Sighting, ...],
    bad_exit: str,
    bench: Bench,
) -> Survey:
    state, message = probe.state_of(file)
    return Survey(
        file,
        tuple(asked),
        state,
        message,
        fired=_sorted(on_import),
        obeyed=_sorted(on_import.union(*(seen.fired for seen in tests)) - bench.liftable),
        tests=tests,
        shadowed=probe.collected["shadowed"],
        bad_exit=bad_exit,
        named=file in bench.named,
        importing=probe.importing.get(file, 0),
    )
