"""Runs on the source with beacons in it: what they ask of the probe, and what it answers."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import msgspec

from unskip.model.evidence import Outcome
from unskip.patch import Patch
from unskip.trial.bench import Bench, chunks
from unskip.trial.probe import Probe, Request

_FILES_AT_ONCE = 100
_DEVICES = ("cpu", "gpu", "cuda", "rocm", "xpu", "tpu", "mps", "hpu")


@dataclass
class Test:
    """What the probe knows of a test before it runs."""

    file: str
    marks: dict[str, bool]
    scope: set[str]
    stops: list[tuple[str, str, str]]
    """Each mark or flag that stops it: how, the reason, and the skip if it has a beacon."""
    gated: bool
    function: str
    rows: dict[str, tuple[int, ...]] = field(default_factory=dict)
    values: dict[str, str] = field(default_factory=dict)
    generated: bool = False

    @property
    def applying(self) -> set[str]:
        return {skip for skip, applies in self.marks.items() if applies}


@dataclass
class Collected:
    sightings: dict[str, Test]
    bodies: list[tuple[str, int]]
    on_import: dict[str, list[str]]
    parts: list[str]

    def by_file(self) -> dict[str, dict[str, Test]]:
        tests: dict[str, dict[str, Test]] = defaultdict(dict)
        for name, test in self.sightings.items():
            tests[test.file][name] = test
        return tests

    @cached_property
    def parts_by_skip(self) -> dict[str, list[str]]:
        parts = defaultdict(list)
        for part in self.parts:
            parts[part.partition("/")[0]].append(part)
        return parts

    def fired_on_import(self, file: str, bench: Bench) -> set[str]:
        """A module is imported once, but its skips act on every file that imports it."""
        shared = {skip for skips in self.on_import.values() for skip in skips if not bench.skips[skip].holder}
        return {*self.on_import.get(file, ()), *(skip for skip in shared if file in bench.reaches[skip].files)}


@dataclass
class Heard:
    """What the probe heard while a test ran."""

    fired: set[str] = field(default_factory=set)
    passed: set[str] = field(default_factory=set)
    parts: set[str] = field(default_factory=set)
    values: dict[str, str] = field(default_factory=dict)
    enough: bool = False
    """The probe stopped the test, having heard all that it could."""
    entered: bool = False


def shares(files: Sequence[str], bench: Bench) -> list[Sequence[str]]:
    return chunks(files, max(bench.machine.workers, len(files) // _FILES_AT_ONCE))


def request(bench: Bench, files: Collection[str], silenced: Iterable[str]) -> Request:
    """With a beacon on each skip that can reach these files."""
    near = [bench.skips[skip] for skip, reach in bench.reaches.items() if not reach.files.isdisjoint(files)]
    near = [skip for skip in near if skip.beacons and skip.hold != "more"]
    holders: dict[str, dict[int, dict[str, int]]] = defaultdict(lambda: defaultdict(dict))
    for skip in near:
        for file, line in bench.reaches[skip.id].callers:
            holders[file][line][skip.id] = 0
        if skip.holder:
            holders[skip.file][skip.holder][skip.id] = skip.settled
    own_names = list(dict.fromkeys([*bench.job.env.values(), bench.job.name, *_DEVICES]))
    survey = {"holders": holders, "silenced": sorted(silenced), "own_names": own_names}
    return Request(bench.patcher.instrument(near), files, survey=survey)


def plain_request(patch: Patch, files: Collection[str]) -> Request:
    """With no skip to wait for, so that each test is stopped as its body begins."""
    return Request(patch, files, survey={"holders": {}, "silenced": [], "own_names": []})


def collected(probe: Probe) -> Collected:
    return msgspec.convert(probe.collected, Collected)


async def run(probe: Probe, test: str, following: str | None, bench: Bench) -> tuple[Outcome, Heard]:
    outcome = await probe.run(test, bench.timeout, following=following)
    return outcome, msgspec.convert(probe.reply.get("sighting", {}), Heard)
