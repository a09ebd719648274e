"""Runs that the judge still wants."""

from dataclasses import dataclass

from unskip.model.evidence import Question


@dataclass(frozen=True, slots=True)
class Trial:
    """A test, with the skips to lift for it."""

    test: str
    file: str
    lifted: tuple[str, ...]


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
class AloneRun:
    job: str
    trials: tuple[Trial, ...]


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


@dataclass(frozen=True, slots=True)
class RepeatRun:
    job: str
    repeats: tuple[Repeat, ...]


@dataclass(frozen=True, slots=True)
class ConfirmRun:
    job: str
    question: Question


Run = SurveyRun | ContrastRun | CensusRun | AloneRun | RepeatRun | ConfirmRun
