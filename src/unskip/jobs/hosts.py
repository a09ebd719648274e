"""A host starts the probes of one job. This one starts them here."""

import os
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

from unskip.errors import JobError
from unskip.jobs.process import Process
from unskip.jobs.secrets import Secrets
from unskip.model.jobs import Job
from unskip.probe.child import Child


class Host(Protocol):
    async def start(self, task: Sequence[str] = (), env: Mapping[str, str] = {}, workers: int = 1) -> Process:
        """`task` is a module of the probe and its arguments. With none, the probe describes its interpreter."""

    async def close(self) -> None: ...


def order(job: Job, task: Sequence[str], env: Mapping[str, str], workers: int) -> dict[str, Any]:
    return {
        "python": job.python,
        "task": task,
        "env": {**env, **job.env},
        "sandboxed": job.sandboxed,
        "writable": job.writable,
        "memory": job.memory,
        "workers": workers,
    }


def secrets_of(job: Job) -> Secrets:
    return Secrets({**os.environ, **job.env}.items())


class Here:
    def __init__(self, job: Job, root: Path, cache: Path) -> None:
        self._job = job
        self._root = root
        self._cache = cache
        self._secrets = secrets_of(job)

    async def start(self, task: Sequence[str] = (), env: Mapping[str, str] = {}, workers: int = 1) -> Process:
        python, process = self._job.python, Process(self._secrets)
        if not shutil.which(python):
            problem = "cannot be run" if os.path.exists(python) else "does not exist"
            raise JobError(f"{python} {problem}. Name the project's interpreter with --python.")
        try:
            process.link = await Child.start(
                order(self._job, task, env, workers), self._root, self._cache, process.on_data, process.on_end
            )
        except OSError as error:
            if task:
                raise
            raise JobError(f"{python} cannot be run ({error.strerror}). Name another with --python.") from None
        return process

    async def close(self) -> None:
        pass
