"""What the judge concludes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from unskip.model.evidence import Confirmation, Outcome, Stop
from unskip.model.jobs import JobState
from unskip.model.runs import Run
from unskip.model.skips import Skip

Name = Literal["stale", "too-wide", "needed", "flaky", "unproven", "held", "inactive"]


@dataclass(frozen=True, slots=True)
class Tally:
    """What one test showed on one job."""

    test: str
    passes: int = 0
    failure: Outcome | None = None
    obstacle: str = ""
    """What kept it from running."""


@dataclass(frozen=True, slots=True)
class Verdict:
    skip: Skip
    name: Name
    why: str
    """One sentence."""
    advice: str = ""
    cause: str = ""
    """A few words that like verdicts share: an error, a held kind, an obstacle."""
    jobs: dict[str, tuple[Tally, ...]] = field(default_factory=dict)
    change: Skip | None = None
    """The proven edit: the skip itself if it is stale, its narrowed form if it is too wide."""

    @property
    def tallies(self) -> list[Tally]:
        return [tally for tallies in self.jobs.values() for tally in tallies]

    @property
    def failing(self) -> list[str]:
        return sorted({tally.test for tally in self.tallies if tally.failure})

    @property
    def passing(self) -> list[str]:
        return sorted({tally.test for tally in self.tallies if tally.passes} - set(self.failing))


@dataclass(frozen=True, slots=True)
class Judgement:
    verdicts: tuple[Verdict, ...]
    wanted: tuple[Run, ...]
    confirmations: dict[str, tuple[Confirmation, ...]]
    """For each job, the runs that confirm the patch, narrowest first."""

    @property
    def changes(self) -> list[Skip]:
        return [verdict.change for verdict in self.verdicts if verdict.change]


@dataclass(frozen=True, slots=True)
class Dark:
    """A test that checks nothing on any job."""

    test: str
    file: str
    jobs: dict[str, Stop]


@dataclass(frozen=True, slots=True)
class Result:
    """How a `run` ended."""

    judgement: Judgement
    jobs: Sequence[JobState]
    errors: dict[str, str]
    """The jobs that could not run."""
    stopped: Literal["", "budget", "interrupt"] = ""


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
