"""How long the work took, read from its evidence."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from unskip.model.evidence import Census, Evidence
from unskip.model.shares import Durations, name_of, name_of_skip
from unskip.model.skips import Skip, whole_id

_PER_TEST = 0.0004
"""What pytest spends on a test, beyond what it reports."""


def of_suite(censuses: Iterable[Census]) -> Durations:
    found: Durations = {}
    for census in (census for census in censuses if census.seconds):
        names = found[census.file] = defaultdict(float, {"": census.importing})
        for test, seconds in census.seconds.items():
            names[name_of(test)] += seconds + _PER_TEST
    return found


def of_trials(evidence: Evidence, skips: Mapping[str, Skip]) -> Durations:
    found: Durations = {skip.file: defaultdict(float) for skip in skips.values()}
    for skip in skips.values():
        found[skip.file][name_of_skip(skip)] += _PER_TEST
    interpreters: Counter[str] = Counter()
    for (_, lifted), outcomes in evidence.outcomes.items():
        for skip in filter(None, (skips.get(whole_id(skip)) for skip in lifted)):
            found[skip.file][name_of_skip(skip)] += sum(run.seconds + _PER_TEST for run in outcomes) / len(lifted)
            interpreters[skip.file] = max(interpreters[skip.file], len(outcomes))
    for file in found.keys() & evidence.surveys.keys():
        found[file][""] = evidence.surveys[file][-1].importing * (1 + interpreters[file])
    return found
