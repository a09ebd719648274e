"""What runs on a worker. Every argument and result is plain data, since its Python may not be the client's."""

import os
import shutil
import sys
import tempfile
import threading
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, get_args

import msgspec
from distributed import WorkerPlugin, get_worker

from unskip.engine.fleet import Fleet
from unskip.engine.workspace import Workspace
from unskip.errors import JobError
from unskip.evidence.store import Row, encoded
from unskip.model.jobs import Job, JobState
from unskip.model.runs import Run
from unskip.probe import sandbox
from unskip.probe.agent import unpack
from unskip.project.settings import Settings
from unskip.trial.bench import Brief, Quiet

_RUNS = {kind.__name__: kind for kind in get_args(Run)}


@dataclass(frozen=True)
class Answer:
    error: str = ""
    state: JobState | None = None
    rows: tuple[Row, ...] = ()


class Checkout(WorkerPlugin):
    """The source. The scheduler hands it to each worker once, and also to one that joins later."""

    def __init__(self, archive: bytes, files: list[str]) -> None:
        self.archive = archive
        self.files = files

    def setup(self, worker: Any) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="unskip-", dir=worker.local_directory)).resolve()
        (self.folder / "source.zip").write_bytes(self.archive)
        self.archive = b""
        unpack(self.folder / "source.zip", self.folder / "checkout")
        self.threads = threading.local()
        self.fleets: list[Fleet] = []

    def teardown(self, worker: Any) -> None:
        def close() -> None:
            for fleet in self.fleets:
                fleet.close()
            shutil.rmtree(self.folder, ignore_errors=True)

        threading.Thread(target=close).start()  # This thread is the worker's event loop.

    def prepared(self, job: Job, needs_pytest: bool) -> tuple[Fleet, JobState]:
        """The fleet of this thread, with the job started."""
        own = vars(self.threads)
        if "fleet" not in own:
            workspace = Workspace(self.folder / "checkout", Settings())
            workspace.tree.files = self.files
            own.update(fleet=Fleet(workspace, 1), states={})
            self.fleets.append(own["fleet"])
        fleet: Fleet = own["fleet"]
        fleet.needs_pytest = needs_pytest
        if job.name not in own["states"]:
            if job.sandboxed and not sandbox.is_available():
                raise JobError("a worker has no sandbox (it needs Linux 6.2). To accept that, pass --no-sandbox.")
            (state,), errors = fleet.describe([self.localized(job)], build=True)
            if errors:
                raise JobError(errors[job.name])
            fleet.share_machines()
            own["states"][job.name] = state
        return fleet, own["states"][job.name]

    def localized(self, job: Job) -> Job:
        """A job that names no interpreter runs in the worker's own."""
        return replace(job, python=job.python or ("" if job.setup and job.setup.requirements else sys.executable))


def _checkout(name: str) -> Checkout:
    found: Checkout = get_worker().plugins[name]  # type: ignore[assignment, unused-ignore]
    return found


def describe(checkout: str, job: bytes, needs_pytest: bool) -> bytes:
    try:
        _, state = _checkout(checkout).prepared(msgspec.msgpack.decode(job, type=Job), needs_pytest)
    except JobError as error:
        return msgspec.msgpack.encode(Answer(f"on {os.uname().nodename}, {error}"))
    return msgspec.msgpack.encode(Answer(state=state))


def carry_out(checkout: str, kind: str, run: bytes, brief: bytes, needs_pytest: bool) -> bytes:
    """The evidence comes back whole or not at all, so a task that is run again counts once."""
    source, given, rows = _checkout(checkout), msgspec.msgpack.decode(brief, type=Brief), list[Row]()
    name = given.job.name
    try:
        fleet, state = source.prepared(given.job, needs_pytest)
        work = fleet.carry_out(
            [msgspec.msgpack.decode(run, type=_RUNS[kind])],
            {name: replace(given, job=source.localized(given.job))},
            lambda _, records: rows.extend(encoded(map(fleet.secrets.scrubbed, records))),
            Quiet(),
        )
        if error := fleet.run(work).get(name):
            raise JobError(error)
    except JobError as error:
        return msgspec.msgpack.encode(Answer(f"on {os.uname().nodename}, {error}"))
    return msgspec.msgpack.encode(Answer(state=state, rows=tuple(rows)))
