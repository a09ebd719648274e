"""Carries out the runs that the judge wants. It knows no idiom, and no kind of job."""

import asyncio
from collections.abc import Mapping, Sequence
from typing import cast

from unskip.errors import JobError
from unskip.model.runs import (
    AloneRun,
    CatalogRun,
    CensusRun,
    ConfirmRun,
    ContrastRun,
    RepeatRun,
    Run,
    SearchRun,
    SuiteRun,
    SurveyRun,
)
from unskip.trial import alone, census, confirm, contrast, repeat, search, suite, survey
from unskip.trial.bench import Bench

# A confirming run is one long process, so it starts first and the short ones fill the other cores.
_ORDER = (ConfirmRun, CatalogRun, SearchRun, ContrastRun, SurveyRun, CensusRun, SuiteRun, AloneRun, RepeatRun)


async def carry_out(runs: Sequence[Run], benches: Mapping[str, Bench]) -> dict[str, JobError]:
    """Returns the jobs that could not run, each with its error."""
    broken: dict[str, JobError] = {}

    async def one(run: Run) -> None:
        bench = benches[run.job]
        try:
            match run:
                case SurveyRun():
                    await survey.carry_out(run, bench)
                case ContrastRun():
                    await contrast.carry_out(run, bench)
                case CensusRun():
                    await census.carry_out(run, bench)
                case SuiteRun():
                    await suite.carry_out(run, bench)
                case CatalogRun():
                    await search.list_cases(bench)
                case SearchRun():
                    await search.carry_out(run, bench)
                case AloneRun():
                    await alone.carry_out(run, bench)
                case RepeatRun():
                    await repeat.carry_out(run, bench)
                case ConfirmRun():
                    await confirm.carry_out(run, bench)
        except* JobError as errors:
            broken[run.job] = cast(JobError, _first(errors))

    try:
        async with asyncio.TaskGroup() as group:
            for run in sorted(runs, key=lambda run: _ORDER.index(type(run))):
                group.create_task(one(run))
    except ExceptionGroup as errors:  # A full disk stops every task alike, and one error says it.
        raise _first(errors) from None
    return broken


def _first(error: Exception) -> Exception:
    return _first(error.exceptions[0]) if isinstance(error, ExceptionGroup) else error
