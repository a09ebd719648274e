"""Everything that the judge is given."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

from unskip.model.evidence import Evidence
from unskip.model.jobs import Facts, Job, Options, Support
from unskip.model.skips import Narrowing, Reach, Skip


@dataclass(frozen=True)
class Known:
    """A job, and what is known on it."""

    job: Job
    facts: Facts | None
    evidence: Evidence
    error: str = ""
    """Why it cannot run."""
    at_hand: bool = True
    """Whether this command can gather evidence on it."""


@dataclass(frozen=True)
class Case:
    skips: Mapping[str, Skip]
    selected: Sequence[Skip]
    reaches: Mapping[str, Reach]
    held: Mapping[str, str]
    """For each skip, what `kinds.held` says of it."""
    jobs: Sequence[Known]
    options: Options
    support: Support
    narrow: Callable[[Skip, Narrowing], Skip | None]
    """The narrowed form of a skip, if there is one that a person would write."""
    named: Collection[str] = ()
    """Files that the user named, which are collected even outside the project's `testpaths`."""
    session: str = ""
    thrifty: bool = False
    """Whether to finish cheap proofs before starting on dear ones."""
    confirms: bool = True
    """False for a shard, whose patch is only a part."""
    only_job: str = ""
    """Lift skips on this job, and leave them as they are on all others."""
