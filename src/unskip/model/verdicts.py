"""What the judge concludes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from unskip.model.evidence import Census, Confirmation, Failure, Outcome, Stop
from unskip.model.jobs import JobState, Shard
from unskip.model.runs import Run
from unskip.model.skips import Skip

Name = Literal["stale", "too-wide", "needed", "flaky", "unproven", "held", "inactive"]
Cell = Literal["passes", "mixed", "fails", "flaky", "stopped", "untried", "held", "inactive"]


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
    grid: dict[str, Cell] = field(default_factory=dict)
    """What the tests behind it do on each job."""

    @property
    def spread(self) -> Literal["", "gap", "rot"]:
        """Where it was tried on several jobs: whether its tests fail on only some, or on all."""
        tried = [cell for cell in self.grid.values() if cell in ("passes", "mixed", "fails", "flaky")]
        return "" if len(tried) < 2 or set(tried) == {"passes"} else "gap" if "passes" in tried else "rot"

    @property
    def tallies(self) -> list[Tally]:
        return [tally for tallies in self.jobs.values() for tally in tallies]

    @property
    def failing(self) -> list[str]:
        return sorted({tally.test for tally in self.tallies if tally.failure})

    @property
    def freed(self) -> list[Tally]:
        """What its edit turns on: a test on each job."""
        return [tally for tally in self.tallies if self.change and tally.passes and not tally.failure]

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
    shard: Shard | None = None


@dataclass
class Suite:
    """How the ordinary suite went."""

    jobs: Sequence[JobState]
    censuses: dict[str, dict[str, Census]]
    """By job, then by file."""
    errors: dict[str, str] = field(default_factory=dict)
    shard: Shard | None = None

    def failures(self, job: str) -> dict[str, Failure]:
        return {test: why for _, census in sorted(self.censuses[job].items()) for test, why in census.failures.items()}

    @property
    def failed(self) -> bool:
        return any(map(self.failures, self.censuses))

    def counts(self, job: str) -> Counter[str]:
        found = Counter(dict.fromkeys(("failed", "passed"), 0))
        for census in self.censuses[job].values():
            found.update(census.status(test) for test in {**census.tests, **census.failures})
            found["skipped"] += census.state == "skipped"
        return +found
