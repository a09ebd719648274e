"""Runs that the judge still wants."""

from dataclasses import dataclass, field

from unskip.model.evidence import Question


@dataclass(frozen=True, slots=True)
class Trial:
    """A test, with the skips to lift for it."""

    test: str
    file: str
    lifted: tuple[str, ...]
    kept: tuple[str, ...] = ()
    """Other skips on it that must stay, even if a trial beside it lifts them."""


@dataclass(frozen=True, slots=True)
class SurveyRun:
    job: str
    asked: dict[str, tuple[str, ...]]
    """For each file, the skips to settle."""


@dataclass(frozen=True, slots=True)
class ContrastRun:
    job: str
    skips: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class CensusRun:
    job: str
    files: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Portion:
    """The tests of a file that fall to one shard: those with these names, or with `rest` all but those."""

    file: str
    seconds: float
    """What it is expected to take."""
    names: frozenset[str] = field(default_factory=frozenset)
    rest: bool = True

    def holds(self, name: str) -> bool:
        return (name in self.names) != self.rest


@dataclass(frozen=True, slots=True)
class SuiteRun:
    job: str
    portions: tuple[Portion, ...]
    scripts: tuple[str, ...]
    others: bool
    """Whether to run what pytest finds beyond the files that `known` lists, such as doctests."""
    known: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class AloneRun:
    job: str
    trials: tuple[Trial, ...]
    guessed: bool = False
    """Whether the tests are not known to exist. One that is not found then leaves no record."""


@dataclass(frozen=True, slots=True)
class Repeat:
    trial: Trial
    passes: int
    seconds: float
    traced: int = 0
    """How many of the passes must show which checks they reach."""
    shares: bool = False
    """Whether it must take turns with its other runs."""
    solo: bool = False
    """Whether it needs an interpreter of its own."""

    @property
    def awaits_first_trace(self) -> bool:
        """That trace often ends a hope, so the confirming run waits for it."""
        return self.traced == 1


@dataclass(frozen=True, slots=True)
class RepeatRun:
    job: str
    repeats: tuple[Repeat, ...]


@dataclass(frozen=True, slots=True)
class ConfirmRun:
    job: str
    question: Question


@dataclass(frozen=True, slots=True)
class CatalogRun:
    job: str


@dataclass(frozen=True, slots=True)
class SearchRun:
    """Tries each of ONNX's cases as it is, and looks for its widest variants."""

    job: str
    cases: tuple[str, ...]


Run = CatalogRun | SearchRun | SurveyRun | ContrastRun | CensusRun | SuiteRun | AloneRun | RepeatRun | ConfirmRun
