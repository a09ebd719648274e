"""From the evidence: the widest variants of each case, what that means for a table, and the runs still wanted."""

import contextlib
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import Literal

from unskip.errors import UnskipError
from unskip.model.evidence import Catalog, Evidence, NodeCase, Outcome
from unskip.model.jobs import Backend
from unskip.model.runs import AloneRun, Repeat, RepeatRun, Run, SearchRun, Trial
from unskip.onnx.table import Entry, Row
from unskip.probe.onnx import variants
from unskip.probe.onnx.variants import KINDS, UntriedError

Cause = Literal["unsupported", "wrong result", "error", "crash", "time-out", "not applicable"]
State = Literal["restore", "widen", "fails", "stays", "unproven", "unknown", "vacuous"]


@dataclass(frozen=True)
class Trouble:
    cause: Cause
    message: str
    job: str = ""


@dataclass(frozen=True)
class CaseResult:
    name: str
    operator: str
    widest: dict[str, str | None]
    """By kind. None if no variant passes on every job."""
    troubles: dict[str, Trouble]
    """By kind, why the full variant does not pass."""
    runs: int


@dataclass(frozen=True)
class Finding:
    state: State
    entry: Entry
    row: Row
    variant: str = ""
    why: str = ""

    @property
    def is_proven(self) -> bool:
        return self.state in ("restore", "widen")


@dataclass
class Study:
    backend: Backend
    version: str = ""
    cases: list[CaseResult] = field(default_factory=list)
    entries: Sequence[Entry] = ()
    findings: list[Finding] = field(default_factory=list)
    missing: dict[str, list[str]] = field(default_factory=dict)
    """For each case, the kinds that pass and have no row."""
    wanted: list[Run] = field(default_factory=list)
    passes: int = 0
    errors: dict[str, str] = field(default_factory=dict)

    @property
    def proven(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.is_proven]


def chosen(names: Sequence[str], backend: Backend) -> list[str]:
    """A pattern is a name, a glob or a regular expression. It may lack `test_`, and may end in the device."""
    found: set[str] = set()
    spellings = {name: (name, f"{name}_{backend.device.lower()}", name.removeprefix("test_")) for name in names}
    for pattern in backend.patterns:
        own = {name for name in names if any(fnmatchcase(each, pattern) for each in spellings[name])}
        if not own and not re.fullmatch(r"\w+", pattern):
            with contextlib.suppress(re.error):
                own = {name for name in names if any(re.search(pattern, each) for each in spellings[name][:2])}
        if not own:
            raise UnskipError(f'No node case is named "{pattern}". Use * for the parts that you leave out.')
        found |= own
    return sorted(found or names)


def _trouble(outcome: Outcome, job: str) -> Trouble:
    causes: dict[str, Cause] = {
        "skipped": "unsupported",
        "crashed": "crash",
        "timeout": "time-out",
        "missing": "not applicable",
    }
    is_wrong = outcome.message.startswith(variants.WRONG)
    cause = causes.get(outcome.status) or ("wrong result" if is_wrong else "error")
    return Trouble(cause, outcome.message.removeprefix(variants.WRONG), job)


class _Case:
    """One case on every job. A variant passes if it has passed on each, and never failed."""

    def __init__(self, name: str, jobs: Mapping[str, tuple[Evidence, Catalog]], timeout: float) -> None:
        self.name = name
        self.about: NodeCase = next(iter(jobs.values()))[1].cases[name]
        self.asked: set[tuple[str, str]] = set()
        self._jobs = jobs
        self._timeout = timeout

    def runs(self, kind: str, text: str) -> Iterator[tuple[str, Trial, list[Outcome]]]:
        for job, (evidence, catalog) in self._jobs.items():
            test = variants.test_id(catalog.fingerprint, self.name, kind, text)
            outcomes = evidence.outcomes.get((test, ()), [])
            yield job, Trial(test, "", ()), [o for o in outcomes if o.status != "timeout" or o.seconds >= self._timeout]

    def trouble(self, kind: str, text: str) -> Trouble | None:
        self.asked.add((kind, text))
        runs = list(self.runs(kind, text))
        for job, _, outcomes in runs:
            if failure := next((outcome for outcome in outcomes if outcome.status != "passed"), None):
                return _trouble(failure, job)
        if untried := [(job, trial) for job, trial, outcomes in runs if not outcomes]:
            raise UntriedError(untried)
        return None

    def best(self, kind: str, start: str = "") -> str | None:
        about = self.about
        return variants.best(kind, about.dimensions, about.tensors, lambda *which: not self.trouble(*which), start)

    def full(self, kind: str) -> variants.Variant:
        return variants.widest(kind, self.about.dimensions, self.about.tensors)

    def canonical(self, kind: str, text: str) -> str | None:
        """None if it changes nothing of this case."""
        variant = variants.read(text, self.full(kind))
        if kind == "static":
            return ""
        return variants.write(kind, variant, self.full(kind), len(self.about.tensors)) if variant else None

    def result(self, operator: str) -> CaseResult:
        widest, troubles = {kind: self.best(kind) for kind in KINDS}, {}
        for kind in KINDS:
            text = self.canonical(kind, "-1:-1" if kind == "dynamic" else "-1")
            nothing = Trouble("not applicable", f"it has no input that could be {kind}")
            if trouble := nothing if text is None else self.trouble(kind, text):
                troubles[kind] = trouble
        return CaseResult(self.name, operator, widest, troubles, len(self.asked))


class Judge:
    def __init__(self, backend: Backend, evidence: Mapping[str, Evidence], repeat: int, timeout: float) -> None:
        self._backend = backend
        self._jobs = {job: (each, each.catalog) for job, each in evidence.items() if each.catalog}
        self._absent = [job for job in evidence if job not in self._jobs]
        self._repeat = repeat
        self._timeout = timeout
        self._searches: dict[str, list[str]] = defaultdict(list)
        self._trials: dict[str, dict[Trial, None]] = defaultdict(dict)
        self._repeats: dict[str, dict[Trial, Repeat]] = defaultdict(dict)

    def study(self, entries: Sequence[Entry]) -> Study:
        study = Study(self._backend, entries=entries, passes=self._repeat)
        catalogs = [catalog for _, catalog in self._jobs.values()]
        if not catalogs:
            return study
        study.version = catalogs[0].version
        known = [name for name in catalogs[0].cases if all(name in catalog.cases for catalog in catalogs)]
        cases = {name: _Case(name, self._jobs, self._timeout) for name in chosen(known, self._backend)}
        for name, case in cases.items():
            if fresh := [job for job, _, outcomes in case.runs("static", "") if not outcomes]:
                for job in fresh:
                    self._searches[job].append(name)
                continue
            with self._asking():
                study.cases.append(case.result(_operator(name, catalogs[0].cases)))
        if self._backend.table:
            self._compare(study, {result.name: cases[result.name] for result in study.cases}, set(known))
        study.wanted = (
            [SearchRun(job, tuple(names)) for job, names in self._searches.items()]
            + [AloneRun(job, tuple(trials)) for job, trials in self._trials.items()]
            + [RepeatRun(job, tuple(repeats.values())) for job, repeats in self._repeats.items()]
        )
        return study

    @contextlib.contextmanager
    def _asking(self) -> Iterator[None]:
        try:
            yield
        except UntriedError as untried:
            for job, trial in untried.args[0]:
                self._trials[job][trial] = None

    def _compare(self, study: Study, cases: Mapping[str, _Case], known: set[str]) -> None:
        device = self._backend.device
        taken = {entry.name for entry in study.entries if not entry.bare}
        for entry in study.entries:
            if entry.case(device) not in known and not self._backend.patterns:
                study.findings.append(Finding("unknown", entry, entry.rows[0], why="onnx has no such node case"))
            if (case := cases.get(entry.case(device))) is None or (entry.bare and entry.name in taken):
                continue
            live = {row.kind for row in entry.rows if not row.is_commented}
            own = []
            for row in entry.rows:
                if not row.is_commented or row.kind not in live:
                    live.add(row.kind)
                    own.append(Finding("unproven", entry, row, why="it has not been tried yet"))
                    with self._asking():
                        own[-1:] = filter(None, [self._finding(case, entry, row)])
            if entry.bare and any(finding.state == "unproven" for finding in own):  # It is restored in one edit.
                own = [
                    replace(f, state="unproven", why="its entry is not proven yet") if f.is_proven else f for f in own
                ]
            taken |= {entry.name} if any(finding.state in ("restore", "unproven") for finding in own) else set()
            study.findings += own
        listed = {(entry.case(device), row.kind) for entry in study.entries for row in entry.rows}
        for result in study.cases:
            if kinds := [k for k in KINDS if result.widest[k] is not None and (result.name, k) not in listed]:
                study.missing[result.name] = kinds

    def _finding(self, case: _Case, entry: Entry, row: Row) -> Finding | None:
        is_off, declared = bool(entry.bare) or row.is_commented, case.canonical(row.kind, row.variant)
        if declared is None and not is_off:
            return Finding("vacuous", entry, row, why=f"it makes nothing {row.kind}, so it repeats the static run")
        trouble = None if declared is None else case.trouble(row.kind, declared)
        why = f"{trouble.cause}{f' on {trouble.job}' * (len(self._jobs) > 1)}: {trouble.message}" if trouble else ""
        if trouble and not is_off:
            return Finding("fails", entry, row, why=why)
        new = case.best(row.kind, "" if trouble else declared or "")
        if new is None or (entry.keep and is_off):
            return Finding(
                "stays",
                entry,
                row,
                why=why or ("it is marked to keep" if new is not None else "it would change nothing"),
            )
        if not is_off and (new == declared or entry.keep):
            return None
        variant = row.variant if new == declared else new
        if self._absent:
            return Finding("unproven", entry, row, variant, f'it has not been tried on job "{self._absent[0]}"')
        fewest = self._repeat
        for job, trial, outcomes in case.runs(row.kind, new):
            fewest = min(fewest, len(outcomes))
            if spoiled := next((outcome.bad_exit for outcome in outcomes if outcome.bad_exit), ""):
                return Finding("unproven", entry, row, variant, f"it passes, but {spoiled}")
            if len(outcomes) < self._repeat:
                self._repeats[job][trial] = Repeat(trial, self._repeat - len(outcomes), outcomes[0].seconds)
        if fewest < self._repeat:
            return Finding("unproven", entry, row, variant, f"it passed {fewest} of {self._repeat} times")
        return Finding("restore" if is_off else "widen", entry, row, variant, why)


def _operator(name: str, cases: Mapping[str, NodeCase]) -> str:
    """A case that is a function's expansion goes with that function."""
    plain = cases.get(name.partition("_expanded")[0], cases[name]).operator
    return f"{plain} (expanded)" if plain and "_expanded" in name else plain or "(several)"
