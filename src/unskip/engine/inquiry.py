"""One inquiry into some skips, on the project's jobs: the loop that every command that judges goes through."""

import asyncio
import contextlib
import os
import time
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from unskip.engine.fleet import Fleet
from unskip.engine.ledger import Ledger
from unskip.engine.workspace import Workspace
from unskip.errors import RefusedError
from unskip.evidence import keys
from unskip.evidence.store import LastRun, Store
from unskip.judge import guesses, judge, kinds
from unskip.judge.case import Case, Known
from unskip.model.evidence import Evidence
from unskip.model.jobs import JobState
from unskip.model.runs import AloneRun, ContrastRun, RepeatRun, Run, SurveyRun
from unskip.model.skips import Skip
from unskip.model.verdicts import Judgement
from unskip.narrow import Narrower
from unskip.project import support
from unskip.trial.bench import Brief, Progress


class Inquiry:
    def __init__(
        self, workspace: Workspace, store: Store, run: LastRun, selected: Sequence[Skip], **settings: Any
    ) -> None:
        """`settings` are further fields of the judge's Case."""
        self.errors: dict[str, str] = {}
        """The jobs that could not run."""
        self.is_news = False
        """Whether any test had to run."""
        self._workspace = workspace
        self._store = store
        self._run = run
        self._at_hand: Collection[str] = ()
        self._judgement: Judgement | None = None
        skips, reaches = workspace.around(selected)
        self.evidence = {state.job.name: store.evidence(keys.every(run.source, state)) for state in run.jobs}
        # A stored survey may speak of skips further afield, which an earlier run was about.
        if not all(skip in skips for evidence in self.evidence.values() for skip in _mentioned(evidence)):
            skips = {skip.id: skip for skip in workspace.skips_in(workspace.tree.sources)}
        for skip in {skip for evidence in self.evidence.values() for skip in _mentioned(evidence)} - skips.keys():
            raise RefusedError(
                f"The evidence speaks of a skip ({skip}) that is not found here, since the package that defines it is "
                "missing. Install the project's test requirements, and run again."
            )
        held = {name: kinds.held(skip, run.options.include) for name, skip in skips.items()}
        narrow = Narrower(workspace.scanner, skips).narrow
        declared, session = support.declared(workspace.root), os.urandom(4).hex()
        self._case = Case(
            skips, selected, reaches, held, (), run.options, declared, narrow, set(run.named), session, **settings
        )

    def judgement(self) -> Judgement:
        return self._judgement or self._judge(thrifty=False)

    def _judge(self, *, thrifty: bool) -> Judgement:
        return judge(self._current(thrifty=thrifty))

    def _current(self, *, thrifty: bool) -> Case:
        at_hand = set(self._at_hand) - self.errors.keys()
        jobs = [
            Known(state.job, state.facts, self.evidence[name], self.errors.get(name, ""), name in at_hand)
            for name, state in ((state.job.name, state) for state in self._run.jobs)
        ]
        return replace(self._case, jobs=jobs, thrifty=thrifty)

    async def pursue(
        self, fleet: Fleet, jobs: Collection[str], progress: Progress, deadline: float | None = None
    ) -> bool:
        """Runs what the judge wants on these jobs. Returns whether it got to the end before the deadline."""
        self._at_hand, self._judgement = jobs, None
        ledger = Ledger(self._workspace, self._store, self._run.jobs, lambda job, new: self.evidence[job].add(new))
        briefs = {state.job.name: self._brief(state) for state in self._run.jobs}
        while True:
            judgement = self._judge(thrifty=deadline is not None)
            runs = self._at_hand_of(judgement)
            left = deadline - time.monotonic() if deadline else None
            if not runs or (left is not None and left <= 0):
                self._judgement = None if runs else judgement
                return not runs
            runs, seconds = _next(runs, left, fleet.workers)
            if len(self._case.selected) == 1 and len(runs) < fleet.workers and isinstance(runs[0], SurveyRun):
                runs += guesses(self._current(thrifty=False))  # A core would stand idle.
            before, self.is_news = ledger.stored, True
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(left) as limit:
                    watch = asyncio.create_task(self._watch(runs[0], seconds, limit, fleet.workers))
                    try:
                        broken = await fleet.carry_out(runs, briefs, ledger.record, progress)
                    finally:
                        watch.cancel()
                self.errors |= {job: error for job, error in broken.items() if error}
                if ledger.stored == before and not broken:
                    self.errors |= {run.job: "Its runs gave no evidence. This is a bug in unskip." for run in runs}
            progress.cut_short()

    def _at_hand_of(self, judgement: Judgement) -> list[Run]:
        return [run for run in judgement.wanted if run.job in self._at_hand and run.job not in self.errors]

    async def _watch(self, busy: Run, seconds: float | None, limit: asyncio.Timeout, workers: int) -> None:
        """Cutting work short loses what is under way, so it is done only for work of another stage."""
        while seconds is not None and (deadline := limit.when()):
            await asyncio.sleep(seconds)
            if (now := asyncio.get_running_loop().time()) >= deadline:
                return
            runs, seconds = _next(self._at_hand_of(self._judge(thrifty=True)), deadline - now, workers)
            if runs and _stage(runs[0]) != _stage(busy):
                limit.reschedule(now)
                return

    def _brief(self, state: JobState) -> Brief:
        case = self._case
        return Brief(
            job=self._workspace.secrets.revealed(state.job),
            skips=case.skips,
            reaches=case.reaches,
            liftable=frozenset(skip for skip, held in case.held.items() if not held),
            named=self._run.named,
            timeout=case.options.timeout,
            seed=int(self._run.source[:7], 16) + 1,
            session=case.session,
        )


def _mentioned(evidence: Evidence) -> set[str]:
    surveys = evidence.every_survey
    on_import = {skip for survey in surveys for skip in survey.fired}
    return (
        on_import
        | set(evidence.contrasts)
        | {skip for survey in surveys for seen in survey.tests for skip in seen.fired}
    )


def _stage(run: Run) -> str:
    return "survey" if isinstance(run, SurveyRun | ContrastRun) else "first" if isinstance(run, AloneRun) else "proof"


def _next(runs: list[Run], left: float | None, workers: int) -> tuple[list[Run], float | None]:
    """The runs to carry out now, and the seconds after which to think again."""
    surveys, firsts, proofs = ([run for run in runs if _stage(run) == name] for name in ("survey", "first", "proof"))
    if left is None:
        return surveys or firsts or proofs, None
    # Against a deadline, finishing a cheap proof comes before finding more to prove, which leaves time for that.
    repeats = [repeat for run in proofs if isinstance(run, RepeatRun) for repeat in run.repeats]
    cost = sum(repeat.passes * repeat.seconds for repeat in repeats) / workers
    if proofs and (cost < left / 2 or not (surveys or firsts)):
        return proofs, None
    return firsts or surveys, max(left / 2, min(left, 5))
