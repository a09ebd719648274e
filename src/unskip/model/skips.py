"""A skip, as the source alone describes it."""

from dataclasses import dataclass, field
from typing import Literal

Span = tuple[int, int]
"""A range of bytes in a file's text, encoded as UTF-8."""


@dataclass(frozen=True, slots=True)
class Edit:
    """One construct to replace. With no text it is removed, along with what that leaves pointless."""

    span: Span
    node: str
    """The type of a Python node; "text" for bare bytes; in other files "item", "term" or "file"."""
    text: str | None = None


@dataclass(frozen=True, slots=True)
class Beacon:
    """A place where a survey listens to a skip."""

    kind: Literal["decorator", "call", "raise", "drop", "guard", "hit", "operand", "among", "listed"]
    span: Span
    parts: tuple[str, ...] = ()
    """The alternatives of the condition that it tells apart."""
    text: str = ""
    """For "hit", the code around the call. For "listed", which arguments are the list."""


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
    hold: Literal["", "keep", "empty", "more", "taken", "partial"] = ""
    """Why it is never lifted, whatever the options. docs/verdicts.md explains each."""
    compares: bool = False
    """Whether its test names the very device that it is skipped on."""
    family: str = ""
    """Set where no beacon can listen. Such skips are lifted together, to see which tests that changes."""
    pattern: str = ""
    """What the ids of those tests should contain."""
    slot: str = ""
    """Two edits with the same slot cannot be tried in one source."""
    imports: tuple[str, ...] = ()
    """Modules that the edits need."""
    remains: str = ""
    """For a narrowed skip, what is left of it. Its condition is then the part that goes."""

    @property
    def site(self) -> str:
        return f"{self.file}:{self.line}"

    @property
    def stops_the_import(self) -> bool:
        """Whether it is a statement at the top of its file, and not a mark on some tests."""
        return not self.holder and self.idiom in ("call", "raise", "importorskip", "helper")

    @property
    def parts(self) -> list[str]:
        return [part for beacon in self.beacons for part in beacon.parts]


def whole_id(skip: str) -> str:
    """The id of the skip that a narrowed one was made from."""
    return skip.partition("~")[0]


@dataclass(frozen=True, slots=True)
class Instance:
    """A test, as much as narrowing needs to know of it."""

    test: str
    function: str = ""
    """The name after `def`, where the test was generated under another."""
    rows: dict[str, tuple[int, ...]] = field(default_factory=dict)
    """For each `parametrize`, by its names, the rows that hold its values."""
    values: dict[str, str] = field(default_factory=dict)
    """Its arguments: a literal as source, anything with a name as `@name`."""
    generated: bool = True
    """Whether a `pytest_generate_tests` hook may have given it a parameter, and so other values on another job."""

    def is_listed(self, argument: str) -> bool:
        """Whether every job gives an argument the same values, as far as is known."""
        return not self.generated or any(argument in names.split(",") for names in self.rows)


@dataclass(frozen=True, slots=True)
class Narrowing:
    """What is to be left of a skip. One of the ways is given."""

    drop: tuple[int, ...] = ()
    """Alternatives of its condition to take out."""
    admit: str = ""
    """A name to add to its list of what is allowed."""
    only: tuple[str, ...] = ()
    """Conditions to confine it to, within its own."""
    kept: tuple[Instance, ...] = ()
    freed: tuple[Instance, ...] = ()


@dataclass(frozen=True, slots=True)
class Definition:
    """A test as it stands in the source, whether or not pytest collects it."""

    id: str
    file: str
    line: int
    """Its first line, counting decorators."""
    flaw: str = ""
    """What in the source keeps pytest from collecting it."""
    flaw_line: int = 0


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
