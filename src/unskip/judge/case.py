"""Everything that the judge is given."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from unskip.model.evidence import Evidence
from unskip.model.jobs import Facts, Job, Options
from unskip.model.skips import Reach, Skip


@dataclass(frozen=True)
class Known:
    """A job, and what is known on it."""

    job: Job
    facts: Facts | None
    evidence: Evidence
    error: str = ""
    """Why it cannot run."""


@dataclass(frozen=True)
class Case:
    skips: Mapping[str, Skip]
    selected: Sequence[Skip]
    reaches: Mapping[str, Reach]
    held: Mapping[str, str]
    """For each skip, what `kinds.held` says of it."""
    jobs: Sequence[Known]
    options: Options
    pythons: Sequence[tuple[int, int]]
    """The versions that the project supports."""
    named: Collection[str] = ()
    """Files that the user named, which are collected even outside the project's `testpaths`."""
    session: str = ""
    thrifty: bool = False
    """Whether to finish cheap proofs before starting on dear ones."""
