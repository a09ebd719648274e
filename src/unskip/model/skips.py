"""A skip, as the source alone describes it."""

from dataclasses import dataclass, field
from typing import Literal

Span = tuple[int, int]
"""A range of bytes in a file's text, encoded as UTF-8."""


@dataclass(frozen=True, slots=True)
class Edit:
    """One syntax node to replace. With no text it is removed, along with what that leaves pointless."""

    span: Span
    node: str
    text: str | None = None


@dataclass(frozen=True, slots=True)
class Beacon:
    """A place where a survey listens to a skip."""

    kind: Literal["decorator", "call", "raise", "drop", "operand", "among"]
    span: Span
    parts: tuple[str, ...] = ()
    """For "operand" and "among": the alternatives of the condition that it tells apart."""


@dataclass(frozen=True, slots=True)
class Skip:
    id: str
    """Stays the same when other lines of the file change."""
    file: str
    line: int
    end_line: int
    idiom: str
    name: str
    """The mark, function or exception, as written."""
    effect: Literal["skip", "xfail"]
    target: str
    """The qualified name of the function or class that it stands on or in. Empty for a module."""
    edits: tuple[Edit, ...]
    beacons: tuple[Beacon, ...]
    reason: str = ""
    comment: str = ""
    condition: str = ""
    expanded: str = ""
    """The condition with its names replaced by their definitions, and arguments written `argument.NAME`."""
    issues: tuple[str, ...] = ()
    holder: int = 0
    """The first line of the function that must be running for it to act. 0 if it acts on import."""
    settled: int = 0
    """Once the holder is past this line, the skip can no longer act."""
    keep: bool = False
    empty: bool = False

    @property
    def site(self) -> str:
        return f"{self.file}:{self.line}"

    @property
    def parts(self) -> list[str]:
        return [part for beacon in self.beacons for part in beacon.parts]


@dataclass(frozen=True, slots=True)
class Reach:
    """An upper bound on what a skip can affect."""

    files: frozenset[str]
    callers: frozenset[tuple[str, int]] = field(default_factory=frozenset)
    """The file and first line of each function that may call the skip's holder."""
    boundless: bool = False
    """It stands in library code that is used all over the project, so no bound was found."""


@dataclass(frozen=True, slots=True)
class Problem:
    """A file that could not be read in full."""

    file: str
    line: int
    message: str
