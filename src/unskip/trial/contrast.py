"""Attribution by difference: collect with and without some skips, and see which tests that changes.

Skips are lifted in batches. What their patterns cannot tell apart is split and looked at again.
"""

import asyncio
import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import zip_longest

from unskip.model.evidence import Contrast
from unskip.model.files import is_options, is_test_code
from unskip.model.patterns import TestIndex
from unskip.model.runs import ContrastRun, Trial
from unskip.model.skips import Skip
from unskip.patch import Patch
from unskip.trial import listening
from unskip.trial.bench import Bench
from unskip.trial.listening import Test
from unskip.trial.probe import StartError, start

STAGE = "Matching skips to tests"
_BY_POSITION = re.compile(r"[A-Za-z_]\d+[\]-]|_?\d+$")


@dataclass
class _Look:
    """The standing of every test in some files, on one source."""

    tests: dict[str, Test] = field(default_factory=dict)
    off: dict[str, list[str]] = field(default_factory=dict)
    """What keeps each test from running, if anything."""
    stopped_in_setup: set[str] = field(default_factory=set)
    broken: dict[str, str] = field(default_factory=dict)
    """Files that were skipped as a whole, or could not be collected."""
    errors: list[str] = field(default_factory=list)

    @cached_property
    def index(self) -> TestIndex:
        return TestIndex([*self.tests, *self.broken])

    def named_by(self, skip: Skip) -> set[str]:
        if skip.idiom == "custom-mark":
            return self._carriers[skip.id]
        return self.index.matching(skip.pattern)

    @cached_property
    def _carriers(self) -> dict[str, set[str]]:
        carriers = defaultdict(set)
        for name, test in self.tests.items():
            for skip in test.marks:
                carriers[skip].add(name)
        return carriers


async def carry_out(run: ContrastRun, bench: Bench) -> None:
    bench.progress.expect(STAGE, len(run.skips))
    skips = [bench.skips[skip] for skip in run.skips]
    async with asyncio.TaskGroup() as group:
        for some in ([s for s in skips if _is_entry(s)], [s for s in skips if not _is_entry(s)]):
            if some:
                group.create_task(_contrast(some, bench))


def _is_entry(skip: Skip) -> bool:
    return skip.idiom.endswith("-entry")


def _files(skips: Sequence[Skip], bench: Bench) -> set[str]:
    """None for entries, which may name any test of the suite."""
    return set() if _is_entry(skips[0]) else {file for skip in skips for file in bench.reaches[skip.id].files}


async def _look(patch: Patch, files: Collection[str], to_run: Callable[[_Look], set[str]], bench: Bench) -> _Look:
    look, request, pending = _Look(), listening.plain_request(patch, files), None
    async with bench.machine.cores:
        while pending is None or pending:
            async with start(bench, request) as probe:
                if pending is None:
                    look.tests = listening.collected(probe).sightings
                    for name, test in look.tests.items():
                        look.off[name] = [f'another skip stops it: "{reason}"' for _, reason, _ in test.stops]
                        look.off[name] += [] if name in probe.tests else ["the job's options deselect it"]
                    look.broken = {file: why for file, (state, why) in probe.states.items() if state != "collected"}
                    look.errors = [file for file, (state, _) in probe.states.items() if state == "error"]
                    wanted = to_run(look)
                    pending = [name for name in probe.tests if name in wanted and not look.off[name]]
                for name, following in zip_longest(list(pending), pending[1:]):
                    pending.pop(0)
                    outcome, heard = await listening.run(probe, name, following, bench)
                    if not heard.entered and outcome.status in ("skipped", "passed"):
                        look.off[name].append(f'another skip stops it: "{outcome.message}"')
                        look.stopped_in_setup.add(name)
                    if not probe.alive:
                        break
                await probe.finish()
    return look


async def _contrast(skips: list[Skip], bench: Bench) -> None:
    def named(look: _Look) -> set[str]:
        return {test for skip in skips if skip.family != "source" and not skip.slot for test in look.named_by(skip)}

    base = await _look(bench.patcher.instrument(skips), _files(skips, bench), named, bench)
    families = defaultdict(list)
    for skip in skips:
        families[skip.family].append(skip)
    async with asyncio.TaskGroup() as group:
        for family in families.values():
            group.create_task(_family(family, base, bench))


async def _family(skips: list[Skip], base: _Look, bench: Bench) -> None:
    found: dict[str, dict[str, str]] = {skip.id: {} for skip in skips}
    named = {skip.id: base.named_by(skip) for skip in skips}
    if skips[0].idiom == "runner-entry":
        found = {s: {t: base.tests[t].file for t in tests if base.off.get(t) == []} for s, tests in named.items()}
    elif not _is_entry(skips[0]) or _may_be_in_use(named, base):
        groups = bench.apart(skips, lambda skip: Trial("", skip.file, (skip.id,)))
        await asyncio.gather(*(_lift(some, base, found, bench) for some in groups))
    in_use = any(found.values()) or is_options(skips[0].file)
    records = []
    for skip in skips:
        rest = named[skip.id] - found[skip.id].keys() if in_use and skip.family != "source" and not skip.slot else set()
        blocked = {test: base.off[test][0] for test in rest if base.off.get(test)}
        if not _is_entry(skip):
            blocked |= _unseen(base, _files([skip], bench))
        elif in_use:
            blocked |= _unseen(base, [file for file in base.broken if _may_hold(file, skip, bench)])
        unmatched = in_use and _is_entry(skip) and not (found[skip.id] or named[skip.id] or blocked)
        gap = _gap(skip, base, bench) if unmatched else ""
        records.append(Contrast(skip.id, found[skip.id], blocked, unmatched and not gap, gap))
        bench.progress.advance(STAGE)
    bench.record(records)


def _unseen(base: _Look, files: Collection[str]) -> dict[str, str]:
    return {file: f"pytest gets no test from it: {base.broken[file]}" for file in files if file in base.broken}


def _may_be_in_use(named: dict[str, set[str]], base: _Look) -> bool:
    """A list that names only tests that run is not worth a second collection."""
    return any(base.off.get(test) for tests in named.values() for test in tests) or not all(named.values())


async def _lift(skips: list[Skip], base: _Look, found: dict[str, dict[str, str]], bench: Bench) -> None:
    try:
        lifted = await _look(
            bench.lift(s.id for s in skips), _files(skips, bench), lambda _: base.stopped_in_setup, bench
        )
    except StartError:
        lifted = _Look(broken={skips[0].file: ""})
    changed = {
        name: test.file
        for name, test in lifted.tests.items()
        if len(lifted.off[name]) < len(base.off.get(name, "." * 99))
    }
    changed |= {file: file for file in lifted.broken.keys() - base.broken.keys()}
    owners: dict[str, list[Skip]] = defaultdict(list)
    for skip in skips:
        for test in (base if skip.idiom == "custom-mark" else lifted).named_by(skip) & changed.keys():
            owners[test] += [skip] if _is_entry(skip) or changed[test] in bench.reaches[skip.id].files else []

    unclear: dict[str, Skip] = {}
    for test, file in changed.items():
        near = (
            [skip for skip in skips if _is_entry(skip) or file in bench.reaches[skip.id].files]
            if not owners[test]
            else []
        )
        owners[test] = owners[test] or near or skips
        overlaps = not near and (_is_entry(skips[0]) or skips[0].idiom == "custom-mark")
        if len(owners[test]) > 1 and not overlaps:
            unclear |= {skip.id: skip for skip in owners[test]}
    for test, file in changed.items():
        for skip in (skip for skip in owners[test] if skip.id not in unclear):
            found[skip.id][test] = file
            if skip.slot and _BY_POSITION.search(test):  # The new row may have moved the ids of the others.
                stem = re.sub(r"\[.*|_?\d+$", "", test)
                found[skip.id] |= {
                    t: file for t in lifted.index.matching(stem) if re.sub(r"\[.*|_?\d+$", "", t) == stem
                }
    suspects = list(unclear.values())
    await asyncio.gather(*(_lift(half, base, found, bench) for half in (suspects[::2], suspects[1::2]) if half))


def _may_hold(file: str, skip: Skip, bench: Bench) -> bool:
    """Whether the text of a file has all the names in an entry. A generated test's suffix is not expected."""
    path, _, rest = skip.pattern.partition("[")[0].rpartition(".py")
    if path and not file.endswith(os.path.basename(path) + ".py"):
        return False
    source = bench.tree.peek(file).decode(errors="replace")
    names = re.findall(r"[A-Za-z_]\w{2,}", rest)
    stems = [re.sub(r"(?<=test_)([^_]+)_.*|\d+$", r"\1", name) for name in names]
    return all(stem in source for stem in stems) if names or path else False


def _gap(skip: Skip, base: _Look, bench: Bench) -> str:
    """Why a test that an entry names may have been missed."""
    if base.errors:
        return f"{base.errors[0]} cannot be collected"
    if any(
        word.startswith("--ignore") or (bench.tree.root / word.partition("::")[0]).exists() for word in bench.job.args
    ):
        return "the job's arguments leave a part of the suite out"
    function = skip.pattern.partition("[")[0]
    names = re.findall(r"[A-Za-z_]\w{2,}", function.rpartition(".py")[2])
    if names and ("[" not in skip.pattern or not base.index.matching(function)):
        for file in filter(is_test_code, bench.tree.modules):
            source = bench.tree.peek(file)
            defines = all(
                re.search(rb"(def|class) %b" % name.encode(), source) for name in names if name.encode() in source
            )
            if all(name.encode() in source for name in names) and defines and _may_hold(file, skip, bench):
                return f"{file} defines one by that name"
    return ""
