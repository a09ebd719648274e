"""A fleet whose jobs run on Dask's workers."""

import asyncio
import contextlib
import io
import logging
import time
import uuid
import warnings
from collections.abc import Mapping, Sequence
from concurrent.futures import CancelledError
from dataclasses import replace
from typing import Any

import msgspec
from distributed import Client, Future

from unskip.cluster import pieces, worker
from unskip.cluster.worker import Answer, Checkout
from unskip.engine.fleet import Fleet, Recorder
from unskip.engine.workspace import Workspace
from unskip.errors import JobError
from unskip.evidence import keys
from unskip.evidence.store import decoded
from unskip.model.jobs import Job, JobState
from unskip.model.runs import ConfirmRun, RepeatRun, Run
from unskip.project import shipping
from unskip.trial.bench import Brief, Progress

_STAGE = "Tasks on the cluster"
_PATIENCE = 60
"""Seconds to wait for a worker that can take a job, as when one is restarting."""
_TO_ARRIVE = 10


class Cluster(Fleet):
    def __init__(self, workspace: Workspace, address: str) -> None:
        super().__init__(workspace)
        self._address = address
        self._name = f"unskip-{uuid.uuid4().hex}"
        self._states: dict[str, JobState] = {}
        self._client: Any = None

    def _connect(self) -> None:
        tree, archive = self._workspace.tree, io.BytesIO()
        shipping.pack(tree, archive)
        logging.getLogger("distributed").setLevel(logging.CRITICAL)
        warnings.filterwarnings("ignore", module="distributed")  # Only plain data is sent, so versions may differ.
        try:
            client = self._cleanup.enter_context(Client(self._address, timeout=_TO_ARRIVE, set_as_default=False))
        except (OSError, RuntimeError, ValueError, TypeError) as error:
            raise JobError(f"the scheduler at {self._address} cannot be reached ({error}).") from None
        try:
            client.register_plugin(Checkout(archive.getvalue(), tree.files), self._name)
        except Exception as error:
            raise JobError(f"the workers cannot take the source ({error}). Install this unskip on each.") from None
        self._client = client
        self._cleanup.callback(self._take_back)

    def _take_back(self) -> None:
        with contextlib.suppress(Exception):  # The scheduler may be gone.
            self._client.unregister_worker_plugin(self._name)

    def _resources(self, job: str) -> dict[str, float]:
        return self._workspace.settings.matrix[job].resources

    def _able(self, job: str) -> dict[str, int]:
        """The workers that can take a job, each with how many of its tasks it runs at once."""
        wanted, workers = self._resources(job), self._client.scheduler_info(n_workers=-1).get("workers", {})
        room = {
            address: min(info["nthreads"], *(info["resources"].get(name, 0) // n for name, n in wanted.items()), 2**20)
            for address, info in workers.items()
        }
        return {address: int(threads) for address, threads in room.items() if threads}

    def _nobody(self, job: str) -> str:
        wanted = " ".join(f"{name}={amount:g}" for name, amount in self._resources(job).items())
        return f"no worker is up{f' with --resources {wanted!r}' if wanted else ''}. Start one."

    def _sent(self, job: Job) -> Job:
        named = self._workspace.settings.matrix[job.name].python or job.setup
        return replace(self._workspace.secrets.revealed(job), python=job.python if named else "")

    def describe(self, jobs: Sequence[Job], *, build: bool = False) -> tuple[list[JobState], dict[str, str]]:
        errors = {}
        for job in jobs:
            try:
                self._states[job.name] = self._describe(job)
            except JobError as error:
                errors[job.name] = str(error)
        return [self._states.get(job.name) or self._workspace.unstarted(job) for job in jobs], errors

    def describe_beside(self, jobs: Sequence[Job]) -> list[JobState]:
        return super().describe(jobs)[0]

    def _describe(self, job: Job) -> JobState:
        if self._client is None:
            self._connect()
        deadline = time.monotonic() + _TO_ARRIVE
        while not (able := self._able(job.name)) and time.monotonic() < deadline:
            time.sleep(0.2)
        if not able:
            raise JobError(self._nobody(job.name))
        self.workers = max(self.workers, sum(able.values()))
        future = self._submit(job.name, worker.describe, msgspec.msgpack.encode(self._sent(job)))
        state = self.run(self._answer(job.name, future)).state
        assert state
        return replace(state, job=self._workspace.secrets.concealed(job), inherited={}, origin="elsewhere")

    def _submit(self, job: str, function: Any, *arguments: object, priority: int = 0) -> Future[bytes]:
        options = {"pure": False, "resources": self._resources(job) or None, "priority": priority}
        future: Future[bytes] = self._client.submit(function, self._name, *arguments, self.needs_pytest, **options)
        return future

    async def _answer(self, job: str, future: Future[bytes]) -> Answer:
        looked = seen = time.monotonic()
        try:
            while True:
                # A result can be lost with its worker after it is done. The scheduler then runs the task again.
                with contextlib.suppress(TimeoutError):
                    if future.done():
                        answer = msgspec.msgpack.decode(future.result(timeout=5), type=Answer)
                        break
                await asyncio.sleep(0.02)
                if time.monotonic() - looked > _PATIENCE / 4:
                    looked = time.monotonic()
                    seen = looked if self._able(job) else seen
                    if looked - seen > _PATIENCE:
                        raise JobError(self._nobody(job))
        except JobError:
            raise
        except (Exception, CancelledError) as error:
            raise JobError(f"a task failed on the cluster ({type(error).__name__}: {error}).") from None
        finally:
            future.release()
        if answer.error:
            raise JobError(answer.error)
        return answer

    async def carry_out(
        self, runs: Sequence[Run], briefs: Mapping[str, Brief], record: Recorder, progress: Progress
    ) -> dict[str, str | None]:
        errors: dict[str, str | None] = {}

        async def one(run: Run) -> None:
            brief = pieces.trimmed(replace(briefs[run.job], job=self._sent(briefs[run.job].job)), run)
            data = (type(run).__name__, msgspec.msgpack.encode(run), msgspec.msgpack.encode(brief))
            try:
                future = self._submit(run.job, worker.carry_out, *data, priority=isinstance(run, ConfirmRun))
                answer = await self._answer(run.job, future)
                assert answer.state
                if keys.shared("", replace(answer.state, job=brief.job)) != keys.shared(
                    "", replace(self._states[run.job], job=brief.job)
                ):
                    raise JobError("its workers differ in their Python or packages. Route it with `resources`.")
                record(run.job, list(decoded(answer.rows)))
            except JobError as error:
                errors[run.job] = str(error)
            progress.advance(_STAGE)

        # A confirming run cannot take turns with a test that another worker on its machine is repeating.
        if any(repeat.shares for run in runs if isinstance(run, RepeatRun) for repeat in run.repeats):
            runs = [run for run in runs if not isinstance(run, ConfirmRun)]
        tasks = [piece for run in runs for piece in pieces.cut(run, sum(self._able(run.job).values()) or 1)]
        progress.expect(_STAGE, len(tasks))
        await asyncio.gather(*map(one, tasks))
        return errors
