"""The jobs of one command, each started at most once: its environment, its host and its machine."""

import asyncio
import contextlib
import hashlib
import os
import tempfile
import threading
from collections.abc import Callable, Coroutine, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self, TypeVar

from unskip.engine.workspace import Workspace
from unskip.errors import JobError, LostError
from unskip.jobs import facts
from unskip.jobs.facts import Description
from unskip.jobs.hosts import Here, Host
from unskip.jobs.secrets import Secrets
from unskip.model.evidence import Record
from unskip.model.files import looks_like_tests
from unskip.model.jobs import Job, JobState
from unskip.model.runs import Run
from unskip.probe.describe import cores
from unskip.project.state import state_folder
from unskip.trial import carry_out
from unskip.trial.bench import Bench, Brief, Machine, Progress, Quiet
from unskip.trial.probe import Request, StartError, start

T = TypeVar("T")
Recorder = Callable[[str, Sequence[Record]], None]
"""Takes a job's name, and new evidence on it."""
_MOST_LOSSES = 2


class Fleet:
    def __init__(self, workspace: Workspace, workers: int | None = None, *, sandboxed: bool = True) -> None:
        """Without `sandboxed`, tests may write where plain pytest could."""
        self._chosen_workers = workers or workspace.settings.workers
        self.workers = self._chosen_workers or cores()
        self.needs_pytest = True
        self._workspace = workspace
        self._sandboxed = sandboxed
        self._runner = asyncio.Runner()
        self._busy = threading.RLock()
        self._cleanup = contextlib.ExitStack()
        self._environments: dict[str, str] = {}
        self._hosts: dict[str, Host] = {}
        self._machines: dict[str, Machine] = {}
        self._computers: dict[str, str] = {}
        self._losses: dict[str, int] = {}

    @property
    def secrets(self) -> Secrets:
        return self._workspace.secrets

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """From another thread, it waits for the work in hand."""
        with self._busy, self._cleanup, contextlib.closing(self._runner):
            for host in self._hosts.values():
                self.run(host.close())

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        with self._busy:
            return self._runner.run(work)

    def describe(self, jobs: Sequence[Job], *, build: bool = False) -> tuple[list[JobState], dict[str, str]]:
        """Each job as it is now, with its secrets concealed, and the errors of those that cannot start."""
        errors, secrets = {}, self._workspace.secrets
        for job in (job for job in jobs if job.setup):
            try:
                self._environments[job.name] = self.provide(secrets.revealed(job), build=build)[0]
            except JobError as error:
                errors[job.name] = secrets.scrub(str(error))

        async def one(job: Job) -> JobState:
            try:
                if job.name not in errors:
                    return await self._state(secrets.revealed(job))
            except JobError as error:
                errors[job.name] = secrets.scrub(str(error))
            return self._workspace.unstarted(job)

        async def every() -> list[JobState]:
            return await asyncio.gather(*map(one, jobs))

        return self.run(every()), errors

    def describe_beside(self, jobs: Sequence[Job]) -> list[JobState]:
        """Jobs that will not run, but whose evidence counts."""
        return self.describe(jobs)[0]

    async def _state(self, job: Job) -> JobState:
        host, tree = await self._host(job), self._workspace.tree
        found = await self._check(job, host)
        self._computers[job.name] = found.computer
        self._machines.setdefault(found.computer, Machine(self._chosen_workers or found.cores))
        if own := " ".join(filter(None, [*tree.built, self._environments.get(job.name)])):
            packages = hashlib.sha256(os.fsencode(found.facts.packages + own)).hexdigest()
            found = replace(found, facts=replace(found.facts, packages=packages))
        return JobState(self._workspace.secrets.concealed(job), found.facts, facts.inherited(job), found.installed)

    async def _check(self, job: Job, host: Host) -> Description:
        """Describes the job, and verifies what its settings declare."""
        found = await facts.describe(job, host, needs_pytest=self.needs_pytest)
        setup, tree = job.setup, self._workspace.tree
        if setup and (setup.is_built or setup.artifacts or setup.checks or setup.imports):
            bench = self._bench(Brief(job), host, Machine(1), lambda *_: None, Quiet())
            first = [file for file in tree.modules if looks_like_tests(file)][:1] or [""]
            # A conftest.py may need a device that only the real runs have. They check the imports again.
            with contextlib.suppress(StartError):
                async with start(bench, Request({}, first, verify=True)) as probe:
                    await probe.finish()
        return found

    def provide(self, job: Job, *, pull: bool = False, build: bool = False, again: bool = False) -> tuple[str, str]:
        """The interpreter or image that unskip keeps for a job, if any, and how it got it. `again` verifies it anew."""
        from unskip import environments
        from unskip.environments import images

        async def verify(draft: str) -> None:
            host = await self._open(job, draft, every_device=False)
            try:
                await self._check(job, host)
            finally:
                await host.close()

        workspace = self._workspace
        if job.setup and job.setup.is_built:
            environment = environments.of(job, workspace.tree, sealed=workspace.sealed)
            found, how = environments.provide(
                job, environment, workspace.root, lambda draft: self.run(verify(draft)), pull=pull or build, build=build
            )
            if again and how == "cached":
                self.run(verify(found))
            return found, how
        return (images.fetched(job.setup.image, pull=pull or build) if job.setup and job.setup.image else ""), "cached"

    async def _host(self, job: Job) -> Host:
        if job.name not in self._hosts:
            self._hosts[job.name] = await self._open(job, self._environments.get(job.name, ""), every_device=True)
        return self._hosts[job.name]

    async def _open(self, job: Job, environment: str, *, every_device: bool) -> Host:
        workspace = self._workspace
        job = replace(job, sandboxed=job.sandboxed and self._sandboxed)
        if not job.setup and not workspace.sealed:
            return Here(job, workspace.root, state_folder(workspace.root) / "cache")
        from unskip.engine import routes

        home = self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="unskip-")) if workspace.sealed else ""
        return await routes.open_host(job, environment, workspace.tree, home, every_device=every_device)

    def _bench(self, brief: Brief, host: Host, machine: Machine, record: Recorder, progress: Progress) -> Bench:
        return Bench(
            **vars(brief),
            host=host,
            tree=self._workspace.tree,
            machine=machine,
            progress=progress,
            patcher=self._workspace.patcher,
            record=lambda records: record(brief.job.name, records),
        )

    def share_machines(self) -> None:
        for machine in self._machines.values():
            machine.crowded = True

    async def carry_out(
        self, runs: Sequence[Run], briefs: Mapping[str, Brief], record: Recorder, progress: Progress
    ) -> dict[str, str | None]:
        """The jobs that did not get through, each with its error, or None where it is worth trying again."""
        benches: dict[str, Bench] = {}
        errors: dict[str, JobError] = {}
        for name in dict.fromkeys(run.job for run in runs):
            try:
                host, machine = await self._host(briefs[name].job), self._machines[self._computers[name]]
                benches[name] = self._bench(briefs[name], host, machine, record, progress)
            except JobError as error:
                errors[name] = error
        errors |= await carry_out([run for run in runs if run.job in benches], benches)
        found: dict[str, str | None] = {name: str(error) for name, error in errors.items()}
        for name in (name for name, error in errors.items() if isinstance(error, LostError) and name in self._hosts):
            await self._hosts.pop(name).close()
            self._losses[name] = self._losses.get(name, 0) + 1
            found[name] = found[name] if self._losses[name] > _MOST_LOSSES else None
        return found
