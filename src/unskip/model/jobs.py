"""Where tests run, and what the user asks of a run."""

from dataclasses import dataclass, field
from typing import Literal

Kind = Literal["dangerous", "slow", "prerequisite", "design"]
Confirm = Literal["auto", "file", "suite"]


@dataclass(frozen=True, slots=True)
class Job:
    name: str
    python: str
    env: dict[str, str] = field(default_factory=dict)
    args: tuple[str, ...] = ()
    sandboxed: bool = True
    writable: tuple[str, ...] = ()
    """Paths that the sandbox leaves open, beside the usual ones."""
    memory: int = 0
    """Bytes for one interpreter and all that it starts. 0 stands for a share of the machine."""


@dataclass(frozen=True, slots=True)
class Facts:
    """What a job's interpreter says of itself."""

    platform: str
    machine: str
    bits: int
    byteorder: str
    implementation: str
    version: tuple[int, int, int]
    pytest: str
    packages: str
    """A digest of what is installed."""


@dataclass(frozen=True, slots=True)
class JobState:
    """A job as it was at one moment. It has no facts if it could not start."""

    job: Job
    facts: Facts | None
    inherited: dict[str, str]
    """A digest of each variable that it takes from its shell."""


@dataclass(frozen=True, slots=True)
class Support:
    """The oldest versions that the project says it runs on."""

    python: tuple[int, int] | None = None
    pythons: tuple[tuple[int, int], ...] = ()
    """The minor versions that it allows, among those that a job could run."""
    packages: dict[str, tuple[int, ...]] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Options:
    repeat: int = 20
    timeout: float = 60
    confirm: Confirm = "auto"
    include: tuple[Kind, ...] = ()
    quick: bool = False
    add_passes: bool = False
    """Count `repeat` on top of earlier runs' passes, for skips that ask for more than it."""
