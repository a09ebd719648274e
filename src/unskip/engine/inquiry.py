"""One inquiry into some skips, on the project's jobs: the loop that every command that judges goes through."""

import asyncio
import contextlib
import hashlib
import os
import shutil
import time
from collections.abc import Collection, Sequence
from dataclasses import replace
from tempfile import gettempdir

import msgspec

from unskip.engine.workspace import Workspace
from unskip.errors import JobError
from unskip.evidence.store import LastRun, Store
from unskip.judge import judge, kinds
from unskip.judge.case import Case, Known
from unskip.model.evidence import Census, Evidence, Record
from unskip.model.jobs import JobState
from unskip.model.runs import AloneRun, CensusRun, ContrastRun, RepeatRun, Run, SurveyRun
from unskip.model.skips import Skip
from unskip.model.verdicts import Judgement
from unskip.narrow import Narrower
from unskip.project import support
from unskip.project.state import state_folder
from unskip.trial import carry_out
from unskip.trial.bench import Bench, Machine, Progress

_FULL = "No space left on device"


def evidence_key(source: str, state: JobState) -> str:
    """Rule 6: evidence belongs to the source, the interpreter, its packages, and the job's variables and arguments."""
    parts = (source, replace(state.job, name=""), state.facts, state.inherited)
    return hashlib.sha256(msgspec.json.encode(parts, order="sorted")).hexdigest()


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Inquiry:
    def __init__(self, workspace: Workspace, store: Store, run: LastRun, selected: Sequence[Skip]) -> None:
        self.errors: dict[str, str] = {}
        """The jobs that could not run."""
        self._workspace = workspace
        self._store = store
        self._run = run
        self._keys = {state.job.name: evidence_key(run.source, state) for state in run.jobs}
        self._stored = 0
        skips, reaches = workspace.around(selected)
        self._evidence = {name: store.evidence(key) for name, key in self._keys.items()}
        # A stored survey may speak of skips further afield, which an earlier run was about.
        if not all(skip in skips for evidence in self._evidence.values() for skip in _mentioned(evidence)):
            skips = {skip.id: skip for skip in workspace.skips_in(workspace.tree.sources)}
        held = {name: kinds.held(skip, run.options.include) for name, skip in skips.items()}
        narrow = Narrower(workspace.scanner, skips).narrow
        declared = support.declared(workspace.root)
        self._case = Case(
            skips, selected, reaches, held, (), run.options, declared, narrow, set(run.named), os.urandom(4).hex()
        )

    @property
    def keys(self) -> list[str]:
        return list(self._keys.values())

    def judgement(self, *, thrifty: bool = False) -> Judgement:
        jobs = [
            Known(job.job, job.facts, self._evidence[name], self.errors.get(name, ""))
            for name, job in ((state.job.name, state) for state in self._run.jobs)
        ]
        return judge(replace(self._case, jobs=jobs, thrifty=thrifty))

    async def pursue(
        self,
        jobs: Collection[str],
        progress: Progress,
        workers: int,
        deadline: float | None = None,
    ) -> bool:
        """Runs what the judge wants on these jobs. Returns whether it got to the end before the deadline."""
        machine = Machine(workers)
        benches = {state.job.name: self._bench(state, machine, progress) for state in self._run.jobs}
        while True:
            wanted = self.judgement(thrifty=deadline is not None).wanted
            runs = [run for run in wanted if run.job in jobs and run.job not in self.errors]
            left = deadline - time.monotonic() if deadline else None
            if not runs or (left is not None and left <= 0):
                return not runs
            runs, seconds = _next(runs, left, workers)
            before = (self._stored, len(self.errors))
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    self.errors |= await carry_out(runs, benches)
                if (self._stored, len(self.errors)) == before:
                    self.errors |= {run.job: "Its runs gave no evidence. This is a bug in unskip." for run in runs}

    async def count(self, files: Sequence[str], progress: Progress, workers: int) -> dict[str, dict[str, Census]]:
        """The census of these files on each job, taken where there is none yet."""
        machine = Machine(workers)
        benches = {state.job.name: self._bench(state, machine, progress) for state in self._run.jobs}
        missing = {job: tuple(file for file in files if file not in self._evidence[job].censuses) for job in benches}
        self.errors |= await carry_out([CensusRun(job, some) for job, some in missing.items() if some], benches)
        return {job: self._evidence[job].censuses for job in benches}

    def _bench(self, state: JobState, machine: Machine, progress: Progress) -> Bench:
        name, case, root = state.job.name, self._case, self._workspace.root

        secrets = self._workspace.secrets

        def record(records: Sequence[Record]) -> None:
            if _FULL in repr(records) and any(shutil.disk_usage(path).free < 2**24 for path in (root, gettempdir())):
                raise JobError("The disk is full, so what the tests show means nothing. Free some space.")
            records = list(map(secrets.scrubbed, records))
            self._store.add(self._keys[name], records)
            self._stored += len(records)
            for new in records:
                self._evidence[name].add(new)

        return Bench(
            job=secrets.revealed(state.job),
            tree=self._workspace.tree,
            cache=state_folder(root) / "cache",
            machine=machine,
            progress=progress,
            patcher=self._workspace.patcher,
            skips=case.skips,
            reaches=case.reaches,
            liftable=frozenset(skip for skip, held in case.held.items() if not held),
            named=self._run.named,
            timeout=case.options.timeout,
            seed=int(self._keys[name][:7], 16) + 1,
            session=case.session,
            record=record,
        )


def _mentioned(evidence: Evidence) -> set[str]:
    surveys = evidence.surveys.values()
    on_import = {skip for survey in surveys for skip in survey.fired}
    return (
        on_import
        | set(evidence.contrasts)
        | {skip for survey in surveys for seen in survey.tests for skip in seen.fired}
    )


def _next(runs: list[Run], left: float | None, workers: int) -> tuple[list[Run], float | None]:
    """The runs to carry out now, and the seconds that they may take."""
    surveys: list[Run] = [run for run in runs if isinstance(run, SurveyRun | ContrastRun)]
    firsts: list[Run] = [run for run in runs if isinstance(run, AloneRun)]
    proofs: list[Run] = [run for run in runs if not isinstance(run, SurveyRun | ContrastRun | AloneRun)]
    if left is None:
        return surveys or firsts or proofs, None
    # Against a deadline, finishing a cheap proof comes before finding more to prove, which leaves time for that.
    repeats = [repeat for run in proofs if isinstance(run, RepeatRun) for repeat in run.repeats]
    cost = sum(repeat.passes * repeat.seconds for repeat in repeats) / workers
    if proofs and (cost < left / 2 or not (surveys or firsts)):
        return proofs, left
    return firsts or surveys, max(left / 2, min(left, 5))
