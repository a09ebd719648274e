"""What a change does to a project's skips."""

from dataclasses import dataclass, field
from typing import Literal

from unskip.model.evidence import Stop
from unskip.model.skips import Skip


@dataclass(frozen=True, slots=True)
class Change:
    kind: Literal["added", "widened", "narrowed", "removed"]
    skip: Skip
    """As it is now, unless it was removed."""
    before: Skip | None = None
    fault: str = ""
    """What the settings demand of it that it lacks."""


@dataclass(frozen=True, slots=True)
class Dimmed:
    """A test that no longer runs on some jobs, or a new one that runs on none."""

    test: str
    file: str
    jobs: dict[str, Stop]
    is_dark: bool
    fault: str = ""


@dataclass(frozen=True, slots=True)
class Review:
    base: str
    changes: list[Change]
    dimmed: list[Dimmed] = field(default_factory=list)
    jobs: list[str] = field(default_factory=list)
    """Those with evidence for both sides."""
    unchecked: str = ""
    """A demand that could not be checked."""

    @property
    def faults(self) -> int:
        return sum(bool(change.fault) for change in self.changes) + sum(bool(test.fault) for test in self.dimmed)
