"""The tests that check nothing on any job."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from unskip.model.evidence import Census, Stop
from unskip.model.patterns import TestIndex
from unskip.model.skips import Definition, Skip
from unskip.model.verdicts import Dark

Censuses = Mapping[str, Mapping[str, Census]]
"""By job, then by file."""


def dark(censuses: Censuses, definitions: Iterable[Definition], skips: Sequence[Skip]) -> list[Dark]:
    found = [*_collected(censuses), *_uncollected(censuses, definitions)]
    index = TestIndex(test.test for test in found)
    entries = {test: skip for skip in skips if skip.idiom == "list-entry" for test in index.matching(skip.pattern)}
    blamed = [replace(t, jobs={job: _blamed(stop, entries.get(t.test)) for job, stop in t.jobs.items()}) for t in found]
    return sorted(blamed, key=lambda test: (test.file, test.test))


def _blamed(stop: Stop, entry: Skip | None) -> Stop:
    """Where no skip in the source is to blame, an entry that names the test is."""
    return replace(stop, file=entry.file, line=entry.line) if entry and not stop.line else stop


def _collected(censuses: Censuses) -> Iterator[Dark]:
    files = {test: file for by_file in censuses.values() for file, census in by_file.items() for test in census.tests}
    for test, file in files.items():
        stops = {job: by_file[file].tests.get(test, _absent(by_file[file])) for job, by_file in censuses.items()}
        if all(stops.values()):
            yield Dark(test, file, {job: stop for job, stop in stops.items() if stop})


def _absent(census: Census) -> Stop:
    return census.stop or Stop("not collected", "the job does not define it")


def _uncollected(censuses: Censuses, definitions: Iterable[Definition]) -> Iterator[Dark]:
    bodies = {body for by_file in censuses.values() for census in by_file.values() for body in census.bodies}
    for test in definitions:
        if (test.file, test.line) not in bodies:
            yield Dark(test.id, test.file, {job: _why(test, by_file[test.file]) for job, by_file in censuses.items()})


def _why(test: Definition, census: Census) -> Stop:
    if "shadows" in test.flaw:
        return Stop("shadowed", test.flaw, test.file, test.flaw_line)
    if census.stop:
        return census.stop
    flaw = test.flaw or "pytest does not find it under this name, or a decorator hides it"
    return Stop("not collected", flaw, test.file, test.flaw_line or test.line)
