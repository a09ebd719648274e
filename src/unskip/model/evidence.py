"""What runs have shown. These records are stored: see docs/evidence.md before changing one."""

from dataclasses import dataclass, field, replace
from typing import Literal

from unskip.model.skips import Instance

Status = Literal["passed", "failed", "crashed", "timeout", "skipped", "missing"]
State = Literal["collected", "absent", "skipped", "error"]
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
    parts: tuple[str, ...] = ()
    """Alternatives that were true for it, as `SKIP/NUMBER`. An allow list gives `SKIP/+NAME` for this job's name."""
    instance: Instance | None = None


@dataclass(frozen=True, slots=True)
class Survey:
    """Which skips act on the tests of one file."""

    file: str
    asked: tuple[str, ...]
    state: State
    message: str = ""
    fired: tuple[str, ...] = ()
    """Skips that acted while the file was imported."""
    obeyed: tuple[str, ...] = ()
    """Skips that acted and were held, so that nothing behind them was seen."""
    tests: tuple[Sighting, ...] = ()
    shadowed: dict[str, str] = field(default_factory=dict)
    """Files of the checkout that the job imports from elsewhere."""
    bad_exit: str = ""
    named: bool = False
    """Whether the user had named the file."""
    importing: float = 0
    """Seconds that it took to collect."""


@dataclass(frozen=True, slots=True)
class Contrast:
    """What changes when a skip is lifted, for one that no beacon can listen to."""

    skip: str
    tests: dict[str, str] = field(default_factory=dict)
    """The tests that it stops, each with its file. A file stands for itself if the lift breaks its import."""
    blocked: dict[str, str] = field(default_factory=dict)
    """Tests and files that it seems to name and that are off anyway, each with the reason."""
    idle: bool = False
    """It is an entry of a list that is in use, and names no test."""
    gap: str = ""
    """Why the collection may have missed a test that it names."""


@dataclass(frozen=True, slots=True)
class Stop:
    """Why a test checks nothing on a job."""

    cause: str
    detail: str = ""
    file: str = ""
    line: int = 0


@dataclass(frozen=True, slots=True)
class Failure:
    message: str
    detail: str = ""


@dataclass(frozen=True, slots=True)
class Census:
    """What becomes of the tests of one file with every skip in place."""

    file: str
    state: State
    stop: Stop | None = None
    tests: dict[str, Stop | None] = field(default_factory=dict)
    bodies: tuple[tuple[str, int], ...] = ()
    """The file and first line of each function behind those tests."""
    seconds: dict[str, float] = field(default_factory=dict)
    """From here on, what only a run of the whole tests shows."""
    failures: dict[str, Failure] = field(default_factory=dict)
    reruns: dict[str, int] = field(default_factory=dict)
    importing: float = 0
    pending: tuple[str, ...] = ()
    """Tests that were left to another shard."""

    def status(self, test: str) -> str:
        """Whether it passed or failed, or else the cause that stops it."""
        stop = self.tests.get(test)
        return "failed" if test in self.failures else stop.cause if stop else "passed"

    def joined(self, later: "Census") -> "Census":
        """Where both speak of a test, the later one holds, unless it did not select what this one ran."""
        new = {
            test: stop
            for test, stop in later.tests.items()
            if not (stop and stop.cause == "deselected" and test in self.tests)
        }
        tests = self.tests | new
        return replace(
            later if later.tests or not self.tests else self,
            tests=tests,
            bodies=tuple({*self.bodies, *later.bodies}),
            seconds=self.seconds | later.seconds,
            failures={test: why for test, why in self.failures.items() if test not in new} | later.failures,
            reruns={test: times for test, times in self.reruns.items() if test not in new} | later.reruns,
            pending=tuple(sorted({*self.pending, *later.pending} - tests.keys())),
        )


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
    denied: str = ""
    """What the sandbox kept it from writing."""
    shares: bool = False
    """Whether it used a file, a port or a program that another run of it could be using."""
    limit: str = ""
    """The limit that it was stopped at."""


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
    """Tests that skipped themselves while they ran. With nothing lifted, also those that a mark stops."""


@dataclass(frozen=True, slots=True)
class NodeCase:
    operator: str
    dimensions: tuple[tuple[int, ...], ...]
    """For each input, those that are fixed and so could be symbolic."""
    tensors: tuple[bool, ...]
    """For each input, whether it could be an initializer."""


@dataclass(frozen=True, slots=True)
class Catalog:
    """ONNX's node cases, as a job has them."""

    fingerprint: str
    """Of the backend. It starts the id of each variant that is tried on it."""
    version: str
    cases: dict[str, NodeCase]


EXIT = "<exit>"
Record = Survey | Contrast | Census | Outcome | Confirmation | Catalog


@dataclass(slots=True)
class Evidence:
    """All that is known on one job, for one state of the source and its environment."""

    surveys: dict[str, list[Survey]] = field(default_factory=dict)
    """By file. Each was asked about other skips."""
    contrasts: dict[str, Contrast] = field(default_factory=dict)
    outcomes: dict[tuple[str, tuple[str, ...]], list[Outcome]] = field(default_factory=dict)
    confirmations: dict[Question, Confirmation] = field(default_factory=dict)

    catalog: Catalog | None = None

    def add(self, record: Record) -> None:
        if isinstance(record, Catalog):
            self.catalog = record
        elif isinstance(record, Survey):
            others = (old for old in self.surveys.get(record.file, ()) if not set(old.asked) <= set(record.asked))
            self.surveys[record.file] = [*others, record]
        elif isinstance(record, Contrast):
            self.contrasts[record.skip] = record
        elif isinstance(record, Outcome):
            self.outcomes.setdefault((record.test, record.lifted), []).append(record)
        elif isinstance(record, Confirmation):
            old = self.confirmations.get(record.question, record)
            self.confirmations[record.question] = old if old.complete and not record.complete else record

    @property
    def every_survey(self) -> list[Survey]:
        return [survey for surveys in self.surveys.values() for survey in surveys]
