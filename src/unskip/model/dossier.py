"""All that a report says, as plain data. It can be kept over a `fix`, and handed from one CI job to another."""

from dataclasses import dataclass, field

from unskip.model.verdicts import Cell, Name


@dataclass(frozen=True, slots=True)
class Entry:
    file: str
    line: int
    target: str
    name: str
    said: str
    issues: tuple[str, ...]
    verdict: Name
    why: str
    advice: str = ""
    grid: dict[str, Cell] = field(default_factory=dict)
    spread: str = ""
    remains: str = ""
    tests: int = 0
    """How many tests its edit turns on."""
    passes: dict[str, int] = field(default_factory=dict)
    """On each job, the fewest passes of one of those."""
    source: str = ""
    diff: str = ""
    failure: str = ""
    date: str = ""
    """When it was written."""

    @property
    def site(self) -> str:
        return f"{self.file}:{self.line}"

    @property
    def is_proven(self) -> bool:
        return self.verdict in ("stale", "too-wide")


@dataclass(frozen=True, slots=True)
class JobNote:
    name: str
    where: str
    confirmed: str = ""
    error: str = ""


@dataclass(frozen=True, slots=True)
class Dossier:
    title: str
    entries: list[Entry]
    """The skips that were asked about."""
    others: list[Entry]
    """The rest of the project's skips."""
    jobs: list[JobNote]
    diff: bytes = b""
    applied: bool = False
    """Whether `fix` has written the patch."""
    stopped: bool = False
