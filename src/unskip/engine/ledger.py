"""Stores new evidence as it comes, with its secrets taken out."""

import shutil
from collections.abc import Callable, Iterable, Sequence
from tempfile import gettempdir

from unskip.engine.workspace import Workspace
from unskip.errors import JobError
from unskip.evidence import keys
from unskip.evidence.store import Store, encoded
from unskip.model.evidence import Record
from unskip.model.jobs import JobState

_FULL = "No space left on device"


class Ledger:
    def __init__(
        self, workspace: Workspace, store: Store, jobs: Iterable[JobState], on_new: Callable[[str, Record], None]
    ) -> None:
        self.stored = 0
        self._workspace = workspace
        self._store = store
        self._keys = {state.job.name: keys.own(workspace.digest, state) for state in jobs}
        self._on_new = on_new

    def record(self, job: str, records: Sequence[Record]) -> None:
        records = list(map(self._workspace.secrets.scrubbed, records))
        rows, folders = encoded(records), (self._workspace.root, gettempdir())
        if any(_FULL in body for _, body in rows) and any(shutil.disk_usage(path).free < 2**24 for path in folders):
            raise JobError("The disk is full, so what the tests show means nothing. Free some space.")
        self._store.add(self._keys[job], rows)
        self.stored += len(rows)
        for new in records:
            self._on_new(job, new)
