"""The evidence file. Its format is described in docs/evidence.md."""

import contextlib
import sqlite3
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import msgspec

from unskip.errors import RefusedError
from unskip.evidence.schema import bring_up_to_date
from unskip.model.evidence import Evidence, Record
from unskip.model.jobs import JobState, Options
from unskip.project import state

_DAYS_KEPT = 14
_KINDS: dict[str, type[Record]] = {kind.__name__.lower(): kind for kind in get_args(Record)}


@dataclass(frozen=True, slots=True)
class LastRun:
    """What `fix` and `why` need in order to judge as `run` did."""

    source: str
    options: Options
    jobs: tuple[JobState, ...]
    skips: tuple[str, ...]
    """Every skip that a run has been asked about, on this source."""
    named: tuple[str, ...] = ()
    """The files that those runs were pointed at."""


class Store:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def load(self, key: str) -> list[Record]:
        rows = self._database.execute("SELECT kind, body FROM records WHERE key = ? ORDER BY id", (key,))
        return [msgspec.json.decode(body, type=_KINDS[kind]) for kind, body in rows]

    def evidence(self, key: str) -> Evidence:
        evidence = Evidence()
        for record in self.load(key):
            evidence.add(record)
        return evidence

    def add(self, key: str, records: Iterable[Record]) -> None:
        rows = [(key, type(record).__name__.lower(), msgspec.json.encode(record).decode()) for record in records]
        with self._database:
            self._database.execute("REPLACE INTO states VALUES (?, ?)", (key, int(time.time())))
            self._database.executemany("INSERT INTO records (key, kind, body) VALUES (?, ?, ?)", rows)

    def prune(self, in_use: Iterable[str]) -> None:
        """Drops the evidence that no run has used for a while."""
        now = int(time.time())
        with self._database:
            self._database.executemany("REPLACE INTO states VALUES (?, ?)", [(key, now) for key in in_use])
            old = self._database.execute(
                "SELECT key FROM states WHERE used < ?", (now - _DAYS_KEPT * 86400,)
            ).fetchall()
            self._database.executemany("DELETE FROM records WHERE key = ?", old)
            self._database.executemany("DELETE FROM states WHERE key = ?", old)

    def last_run(self) -> LastRun | None:
        row = self._database.execute("SELECT body FROM last_run").fetchone()
        return msgspec.json.decode(row[0], type=LastRun) if row else None

    def remember(self, run: LastRun) -> None:
        with self._database:
            self._database.execute("REPLACE INTO last_run VALUES (1, ?)", (msgspec.json.encode(run).decode(),))


@contextlib.contextmanager
def open_store(root: Path, *, exclusive: bool = True) -> Iterator[Store]:
    """With `exclusive`, no other command may write until it is closed."""
    path = state.prepare(root) / "evidence.db"
    try:
        with (
            state.locked(root) if exclusive else contextlib.nullcontext(),
            contextlib.closing(sqlite3.connect(path)) as database,
        ):
            bring_up_to_date(database, path)
            database.execute("PRAGMA journal_mode = WAL")
            database.execute("PRAGMA synchronous = NORMAL")
            yield Store(database)
    except sqlite3.OperationalError as error:
        raise RefusedError(f"{path} cannot be used ({error}). Check the disk, or move that file away.") from None
    except (sqlite3.DatabaseError, msgspec.DecodeError) as error:
        raise RefusedError(f"{path} is damaged ({error}). Move it away, and run again.") from None
