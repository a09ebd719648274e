"""Rule 5: the whole patch is confirmed, and an edit that breaks something is found and dropped."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from unskip.judge.case import Case, Known
from unskip.model.evidence import EXIT, Confirmation, Question, Scope, class_of
from unskip.model.runs import ConfirmRun, Trial
from unskip.model.skips import whole_id

ALLOWANCE = 120.0
"""Seconds that `auto` gives to the classes, again to the files, and again to the suite."""


@dataclass(frozen=True)
class Blame:
    job: str
    test: str
    error: str


@dataclass
class Standing:
    """How far a patch is confirmed."""

    lifted: tuple[str, ...]
    blamed: dict[str, Blame] = field(default_factory=dict)
    confirmed: bool = False
    runs: dict[str, tuple[Confirmation, ...]] = field(default_factory=dict)
    wanted: list[ConfirmRun] = field(default_factory=list)


class _UnansweredError(Exception):
    def __init__(self, run: ConfirmRun) -> None:
        self.run = run


def settle(case: Case, skips: Collection[str], trials: Mapping[str, Sequence[Trial]], *, widen: bool) -> Standing:
    """Replays the confirming runs on record, as far as they go."""
    standing = Standing(tuple(sorted(skips)))
    while standing.lifted and (found := _round(case, standing, trials, widen=widen)):
        standing.blamed[found[0]] = found[1]
        standing.lifted = tuple(skip for skip in standing.lifted if skip != found[0])
        standing.confirmed, standing.runs, standing.wanted = False, {}, []
    return standing


def _round(
    case: Case, standing: Standing, trials: Mapping[str, Sequence[Trial]], *, widen: bool
) -> tuple[str, Blame] | None:
    required, wider = _questions(case, standing.lifted, trials)
    standing.confirmed, at_hand = True, {job.job.name for job in case.jobs if job.at_hand}
    for question in (*required, *wider):
        open_jobs = {run.job for run in standing.wanted if run.question not in wider}
        if question in wider and open_jobs and (not at_hand or open_jobs & at_hand):
            break
        for job in (job for job in case.jobs if case.only_job in ("", job.job.name)):
            run = job.evidence.confirmations.get(question)
            try:
                if run is not None and (culprit := _culprit(job, run)):
                    return culprit
            except _UnansweredError as open_question:
                standing.confirmed = False
                standing.wanted.append(open_question.run)
                continue
            if run is not None and (run.complete or question.allowance):
                standing.runs[job.job.name] = (*standing.runs.get(job.job.name, ()), run)
            elif widen or question in required:
                standing.confirmed &= question in wider
                standing.wanted.append(ConfirmRun(job.job.name, question))
    return None


def _questions(
    case: Case, lifted: tuple[str, ...], trials: Mapping[str, Sequence[Trial]]
) -> tuple[list[Question], list[Question]]:
    """The runs that a patch cannot do without, and those that widen them."""
    covered = [trial for skip in lifted for trial in trials[skip]]
    edited = {case.skips[whole_id(skip)].file for skip in lifted}
    files = tuple(sorted(edited | {trial.file for trial in covered}))
    if case.options.confirm != "auto":
        return [Question(lifted, Scope("file", files) if case.options.confirm == "file" else Scope("suite"))], []
    tests = tuple(sorted({trial.test for trial in covered})) or ("",)
    classes = tuple(sorted(set(map(class_of, tests))))
    # However long the classes take, the lifted tests themselves run to the end.
    required = [Question(lifted, Scope("tests", files, tests))]
    if classes != tests:
        required.append(Question(lifted, Scope("class", files, classes), allowance=ALLOWANCE))
    return required, [Question(lifted, scope, allowance=ALLOWANCE) for scope in (Scope("file", files), Scope("suite"))]


def _ask(job: Known, question: Question) -> Confirmation:
    run = job.evidence.confirmations.get(question)
    if run is None or not run.complete:
        raise _UnansweredError(ConfirmRun(job.job.name, question))
    return run


def _culprit(job: Known, run: Confirmation) -> tuple[str, Blame] | None:
    lifted, scope = run.question.lifted, run.question.scope
    suspects = set(run.failures)
    if run.skipped:
        # A test that skips itself by itself, with no patch, is no loss. That is quick to see.
        tests = tuple(sorted(run.skipped))
        unpatched = _ask(job, Question((), Scope("tests", scope.files, tests)))
        suspects |= set(tests) - {*unpatched.skipped, *unpatched.failures}
    if not suspects:
        return None

    def troubles(lifted: tuple[str, ...], focus: Collection[str], attempt: int = 0) -> dict[str, str]:
        answer = _ask(job, Question(lifted, scope, tuple(sorted(focus)), attempt))
        found = {test: f'it is skipped: "{reason}"' for test, reason in answer.skipped.items() if test in run.skipped}
        return {test: error for test, error in (found | answer.failures).items() if test in focus}

    suspects -= set(troubles((), suspects))
    # What does not happen twice, with the same hash seed, is that test's own flakiness.
    broken = troubles(lifted, suspects, attempt=1) if suspects else {}
    if not broken:
        return None
    test = min(broken, key=lambda test: (test == EXIT, test))
    fine, breaks = 0, len(lifted)
    while breaks - fine > 1:
        middle = (fine + breaks) // 2
        fine, breaks = (fine, middle) if troubles(lifted[:middle], [test]) else (middle, breaks)
    return lifted[breaks - 1], Blame(job.job.name, test, broken[test])
