"""Rules 1 to 3: what the runs of one test on one job add up to."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

from unskip.judge.case import Case, Known
from unskip.model.evidence import FAILURES, Confirmation, Outcome, Question, Trace
from unskip.model.runs import Trial
from unskip.model.verdicts import Tally


@dataclass(frozen=True)
class Proof:
    trial: Trial
    tally: Tally
    tried: bool = True
    flaky: bool = False
    seconds: float = 0
    shares: bool = False
    earlier: int = 0
    """Passes from before this command."""
    traces: tuple[Trace, ...] = ()
    suspect: bool = False
    """Its interpreter exited badly, and it has not yet been run alone to see whether it is to blame."""
    doubt: str = ""
    """A bad exit that no test has owned up to."""
    restrained: Outcome | None = None
    """A run that the sandbox or a limit got in the way of."""
    recheck: Question | None = None
    """A confirming run to repeat, to tell bad luck from the order of the tests."""


class Proofs:
    def __init__(self, case: Case, job: Known) -> None:
        self._case = case
        self._evidence = job.evidence
        self._exits_count = not any(survey.bad_exit for survey in job.evidence.every_survey)
        every = (outcome for outcomes in job.evidence.outcomes.values() for outcome in outcomes)
        self._has_culprit = any(outcome.stage == "solo" and outcome.bad_exit for outcome in every)
        self._in_order: dict[str, list[Confirmation]] = defaultdict(list)
        for confirmation in job.evidence.confirmations.values():
            for test in (*confirmation.failures, *confirmation.skipped):
                self._in_order[test].append(confirmation)
        self._known: dict[Trial, Proof] = {}

    def of(self, trial: Trial) -> Proof:
        if trial not in self._known:
            self._known[trial] = self._with_order(self._from_outcomes(trial))
        return self._known[trial]

    def _counts(self, outcome: Outcome) -> bool:
        """A time-out says nothing once the limit is higher."""
        return outcome.status != "timeout" or outcome.seconds >= self._case.options.timeout

    def _from_outcomes(self, trial: Trial) -> Proof:
        outcomes = list(filter(self._counts, self._evidence.outcomes.get((trial.test, trial.lifted), ())))
        if not outcomes:
            return Proof(trial, Tally(trial.test), tried=False)
        unclean = [outcome for outcome in outcomes if outcome.bad_exit and self._exits_count]
        passes = [outcome for outcome in outcomes if outcome.status == "passed" and outcome not in unclean]
        failure = next((outcome for outcome in outcomes if outcome.status in FAILURES), None)
        solos = [outcome for outcome in outcomes if outcome.stage == "solo"]
        # Once the test to blame is left out, no later run should end badly.
        explained = self._has_culprit and solos and not any(o.bad_exit for o in outcomes[outcomes.index(solos[0]) :])
        flaky = bool(failure and passes)
        if spoiled := next((outcome for outcome in solos if outcome in unclean), None):
            failure = failure or replace(spoiled, status="crashed", message=spoiled.bad_exit)
        stopped = next((outcome for outcome in outcomes if outcome.status in ("skipped", "missing")), None)
        obstacle = ""
        if stopped:
            obstacle = f'another skip stops it: "{stopped.message}"' if stopped.status == "skipped" else stopped.message
        return Proof(
            trial,
            Tally(trial.test, len(passes), failure, obstacle),
            flaky=flaky,
            seconds=min(outcome.seconds for outcome in outcomes),
            shares=any(outcome.shares for outcome in outcomes),
            earlier=sum(outcome.session != self._case.session for outcome in passes),
            traces=tuple(outcome.trace for outcome in passes if outcome.trace),
            restrained=next((outcome for outcome in outcomes if outcome.denied or outcome.limit), None),
            suspect=bool(unclean and not solos),
            doubt=unclean[0].bad_exit if unclean and solos and not explained else "",
        )

    def _with_order(self, proof: Proof) -> Proof:
        """A failure in any confirming run counts, even in one whose patch has since changed."""
        test, lifted = proof.trial.test, set(proof.trial.lifted)
        first = next((run for run in self._in_order.get(test, ()) if lifted <= set(run.question.lifted)), None)
        if first is None or proof.tally.failure or not proof.tally.passes:
            return proof
        if test not in first.failures:
            obstacle = f'in the usual order another skip stops it: "{first.skipped[test]}"'
            return replace(proof, tally=replace(proof.tally, obstacle=obstacle))
        question = replace(first.question, focus=(test,), attempt=1, allowance=None)
        again = self._evidence.confirmations.get(question)
        repeats = again is not None and test in again.failures
        failure = Outcome(test, "failed", message=f"in the usual order: {first.failures[test]}")
        tally = replace(proof.tally, failure=failure)
        return replace(proof, tally=tally, flaky=not repeats, recheck=None if again else question)


def shortfall(proofs: Iterable[Proof], *, some_parameters: bool) -> tuple[str, str] | None:
    """A test whose passes did not really run it, and how. The tests of one function share its checks."""
    missed: dict[str, tuple[str, list[str]]] = {}
    for proof in proofs:
        if proof.traces and all(trace.hollow for trace in proof.traces):
            return proof.trial.test, proof.traces[0].hollow
        for trace in proof.traces:
            checks = [*trace.unreached, *(() if some_parameters else trace.branches)]
            test, so_far = missed.get(trace.body, (proof.trial.test, checks))
            missed[trace.body] = test, [check for check in so_far if check in checks]
    return next(((test, f"no run reached `{checks[0]}`") for test, checks in missed.values() if checks), None)
