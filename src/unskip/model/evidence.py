"""What runs have shown. These records are stored: see docs/evidence.md before changing one."""

from dataclasses import dataclass, field
from typing import Literal

Status = Literal["passed", "failed", "crashed", "timeout", "skipped", "missing"]
Stage = Literal["alone", "repeat", "solo"]
FAILURES: frozenset[Status] = frozenset({"failed", "crashed", "timeout"})


@dataclass(frozen=True, slots=True)
class Sighting:
    """How the skips met one test in a survey."""

    test: str
    fired: tuple[str, ...] = ()
    clear: tuple[str, ...] = ()
    """Skips that were asked, and let it run."""
    hidden: tuple[str, ...] = ()
    """Skips that it never got to."""
    obstacle: str = ""
    """Why it never got to them."""
    selected: bool = True


@dataclass(frozen=True, slots=True)
class Survey:
    """Which skips act on the tests of one file."""

    file: str
    asked: tuple[str, ...]
    state: Literal["collected", "absent", "skipped", "error"]
    message: str = ""
    fired: tuple[str, ...] = ()
    """Skips that acted while the file was imported."""
    obeyed: tuple[str, ...] = ()
    """Skips that acted and were held, so that nothing behind them was seen."""
    parts: tuple[str, ...] = ()
    """Alternatives of conditions that were true, as `SKIP/NUMBER`."""
    tests: tuple[Sighting, ...] = ()
    shadowed: dict[str, str] = field(default_factory=dict)
    """Files of the checkout that the job imports from elsewhere."""
    bad_exit: str = ""
    named: bool = False
    """Whether the user had named the file."""


@dataclass(frozen=True, slots=True)
class Trace:
    """How much of a passing test really ran."""

    body: str
    hollow: str = ""
    """Why the pass checked nothing."""
    unreached: tuple[str, ...] = ()
    branches: tuple[str, ...] = ()
    """Unreached checks that stand behind a test of a parameter."""


@dataclass(frozen=True, slots=True)
class Outcome:
    """One run of one test."""

    test: str
    status: Status
    seconds: float = 0
    message: str = ""
    detail: str = ""
    trace: Trace | None = None
    lifted: tuple[str, ...] = ()
    stage: Stage = "alone"
    bad_exit: str = ""
    """How its interpreter ended afterwards, if not cleanly."""
    session: str = ""


@dataclass(frozen=True, slots=True)
class Scope:
    """The tests of a confirming run."""

    extent: Literal["tests", "class", "file", "suite"]
    files: tuple[str, ...] = ()
    nodes: tuple[str, ...] = ()
    """Tests and classes to keep from those files. All of them if empty."""


def class_of(test: str) -> str:
    """A test's class followed by `::`, or the test itself if it has none."""
    owner = test.partition("[")[0].rpartition("::")[0]
    return owner + "::" if "::" in owner else test


@dataclass(frozen=True, slots=True)
class Question:
    """What a confirming run was asked."""

    lifted: tuple[str, ...]
    scope: Scope
    focus: tuple[str, ...] | None = None
    """Stop after the last of these tests."""
    attempt: int = 0
    allowance: float | None = None


@dataclass(frozen=True, slots=True)
class Confirmation:
    """A run of a scope in the usual order."""

    question: Question
    total: int
    ran: int
    complete: bool
    failures: dict[str, str] = field(default_factory=dict)
    """Tests, files that could not be collected, and EXIT, each with its error."""
    skipped: dict[str, str] = field(default_factory=dict)
    """Tests that skipped themselves while they ran."""


EXIT = "<exit>"
Record = Survey | Outcome | Confirmation


@dataclass(slots=True)
class Evidence:
    """All that is known on one job, for one state of the source and its environment."""

    surveys: dict[str, Survey] = field(default_factory=dict)
    outcomes: dict[tuple[str, tuple[str, ...]], list[Outcome]] = field(default_factory=dict)
    confirmations: dict[Question, Confirmation] = field(default_factory=dict)

    def add(self, record: Record) -> None:
        if isinstance(record, Survey):
            self.surveys[record.file] = record
        elif isinstance(record, Outcome):
            self.outcomes.setdefault((record.test, record.lifted), []).append(record)
        else:
            self.confirmations[record.question] = record
