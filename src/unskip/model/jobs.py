"""Where tests run, and what the user asks of a run."""

from dataclasses import dataclass, field
from typing import Literal

Kind = Literal["dangerous", "slow", "prerequisite", "design"]
Confirm = Literal["auto", "file", "suite"]


@dataclass(frozen=True, slots=True)
class Setup:
    """Where a job runs, if not in an interpreter that is simply there, and what must hold there. See docs/jobs.md."""

    requirements: tuple[str, ...] = ()
    image: str = ""
    recipe: str = ""
    devices: tuple[str, ...] = ()
    container_args: tuple[str, ...] = ()
    rootfs: str = ""
    qemu: str = ""
    prefix: tuple[str, ...] = ()
    checkout: str = ""
    inputs: tuple[str, ...] = ()
    registry: str = ""
    artifacts: tuple[str, ...] = ()
    checks: tuple[str, ...] = ()
    imports: dict[str, Literal["wheel", "checkout"]] = field(default_factory=dict)

    @property
    def is_built(self) -> bool:
        return bool(self.requirements or self.recipe)

    @property
    def is_container(self) -> bool:
        return bool(self.image or self.recipe)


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
    setup: Setup | None = None
    when: str = ""
    """An expression that is true in a test file on this job, and on no other."""
    scripts: tuple[str, ...] = ()
    """Patterns of the test files that are run as programs."""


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
    installed: tuple[str, ...] = ()
    """Each package as NAME-VERSION. Unlike `facts.packages`, it is the same on every machine that has them."""
    origin: Literal["here", "elsewhere", "reported"] = "here"
    """Where its evidence was made: here, by unskip on another machine, or by a command of the team's own."""


@dataclass(frozen=True, slots=True)
class Shard:
    """One part of a job's work."""

    index: int
    count: int
    job: str = ""
    plan: str = ""
    """A digest of the whole split. Shards fit together only if they agree on it."""


@dataclass(frozen=True, slots=True)
class Backend:
    """An ONNX backend, and what `unskip onnx` was asked about it."""

    module: str
    device: str = "CPU"
    patterns: tuple[str, ...] = ()
    table: str = ""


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
