"""The tests that check nothing on any job."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from unskip.model.evidence import Census, Stop
from unskip.model.patterns import TestIndex
from unskip.model.skips import Definition, Skip
from unskip.model.verdicts import Dark

_UNLISTED = Stop("not collected", "the job's report does not list it")
_UNDEFINED = Stop("not collected", "the job does not define it")


class Darkness:
    """Takes the jobs one at a time, and keeps little of each, since each may have a few hundred thousand tests."""

    def __init__(self) -> None:
        self._lit: set[str] = set()
        self._stops: dict[str, tuple[str, dict[str, Stop]]] = {}
        self._of_files: dict[str, dict[str, Stop | None]] = {}
        self._bodies: set[tuple[str, int]] = set()
        self._named: dict[str, set[str]] = defaultdict(set)
        """The functions behind the tests of a report that has no lines, by file. Methods may be from any file."""

    def add(self, job: str, censuses: Mapping[str, Census]) -> None:
        self._of_files[job] = {file: census.stop for file, census in censuses.items()}
        for file, census in censuses.items():
            self._bodies.update(census.bodies)
            self._lit.update(census.pending)
            for test in census.tests.keys() - self._lit:
                if stop := census.tests[test]:
                    self._stops.setdefault(test, (file, {}))[1][job] = stop
                else:
                    self._lit.add(test)
                    self._stops.pop(test, None)
                if not census.bodies:
                    path = test.partition("[")[0].split("::")
                    if path[-1] not in (names := self._named[file if len(path) < 3 else ""]):
                        # A generated test goes by its template's name and a suffix.
                        names.update(path[-1][: cut.start()] for cut in re.finditer(r"[_\d]|$", path[-1]))

    def tests(self, definitions: Iterable[Definition], skips: Sequence[Skip]) -> list[Dark]:
        found = [
            Dark(test, file, {job: own.get(job) or whole or _UNDEFINED for job, whole in self._stops_of(file)})
            for test, (file, own) in self._stops.items()
            if test not in self._lit
        ]
        found += [
            Dark(test.id, test.file, {job: _why(test, whole) for job, whole in self._stops_of(test.file)})
            for test in definitions
            if not self._is_collected(test)
        ]
        return sorted(_blamed(found, skips), key=lambda test: (test.file, test.test))

    def _stops_of(self, file: str) -> list[tuple[str, Stop | None]]:
        return [(job, files.get(file, _UNLISTED)) for job, files in self._of_files.items()]

    def _is_collected(self, test: Definition) -> bool:
        if (test.file, test.line) in self._bodies or test.file in self._lit:  # The latter is a script.
            return True
        name = test.id.rpartition("::")[2]
        return "shadows" not in test.flaw and any(name in self._named.get(file, ()) for file in (test.file, ""))


def _blamed(tests: list[Dark], skips: Sequence[Skip]) -> Iterable[Dark]:
    """Where pytest names no line, the skip with that reason is to blame, or else an entry that names the test."""
    listed = [skip for skip in skips if skip.idiom == "list-entry"]
    index = TestIndex(test.test for test in tests if listed)
    entries = {test: skip for skip in listed for test in index.matching(skip.pattern)}
    by_reason = {(skip.file, target, skip.reason): skip for skip in skips for target in (skip.target, "")}

    def blame(test: Dark, stop: Stop) -> Stop:
        if stop.line:
            return stop
        target = test.test.partition("[")[0].partition("::")[2].replace("::", ".")
        targets = (target, target.rpartition(".")[0], "") if stop.cause in ("skipped", "xfailed") else ()
        own = (by_reason.get((test.file, each, stop.detail)) for each in targets if each or stop.detail)
        skip = next(filter(None, own), None) or entries.get(test.test)
        return replace(stop, file=skip.file, line=skip.line) if skip else stop

    for test in tests:
        known = {stop: blame(test, stop) for stop in set(test.jobs.values())}
        yield replace(test, jobs={job: known[stop] for job, stop in test.jobs.items()})


def _why(test: Definition, whole: Stop | None) -> Stop:
    if "shadows" in test.flaw:
        return Stop("shadowed", test.flaw, test.file, test.flaw_line)
    flaw = test.flaw or "pytest does not find it under this name, or a decorator hides it"
    return whole or Stop("not collected", flaw, test.file, test.flaw_line or test.line)
