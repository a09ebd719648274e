"""The evidence file. Its format is described in docs/evidence.md."""

import contextlib
import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import msgspec
from filelock import FileLock, Timeout

from unskip.errors import RefusedError
from unskip.model.evidence import Evidence, Record
from unskip.model.jobs import JobState, Options

FORMAT = 1
_KINDS: dict[str, type[Record]] = {kind.__name__.lower(): kind for kind in get_args(Record)}
_SCHEMA = f"""
BEGIN;
CREATE TABLE records (id INTEGER PRIMARY KEY, key TEXT NOT NULL, kind TEXT NOT NULL, body TEXT NOT NULL);
CREATE INDEX records_by_key ON records (key);
CREATE TABLE last_run (id INTEGER PRIMARY KEY CHECK (id = 1), body TEXT NOT NULL);
PRAGMA user_version = {FORMAT};
COMMIT;
"""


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


def state_folder(root: Path) -> Path:
    return root / ".unskip"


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
            self._database.executemany("INSERT INTO records (key, kind, body) VALUES (?, ?, ?)", rows)

    def last_run(self) -> LastRun | None:
        row = self._database.execute("SELECT body FROM last_run").fetchone()
        return msgspec.json.decode(row[0], type=LastRun) if row else None

    def remember(self, run: LastRun) -> None:
        with self._database:
            self._database.execute("REPLACE INTO last_run VALUES (1, ?)", (msgspec.json.encode(run).decode(),))


@contextlib.contextmanager
def open_store(root: Path, *, exclusive: bool = True) -> Iterator[Store]:
    """With `exclusive`, no other command may write until it is closed."""
    folder = state_folder(root)
    folder.mkdir(exist_ok=True)
    if not (folder / ".gitignore").exists():
        (folder / ".gitignore").write_text("*\n")
    path = folder / "evidence.db"
    try:
        with (
            FileLock(folder / "lock", timeout=0) if exclusive else contextlib.nullcontext(),
            contextlib.closing(sqlite3.connect(path)) as database,
        ):
            (found,) = database.execute("PRAGMA user_version").fetchone()
            if found > FORMAT:
                raise RefusedError(f"{path} was written by a newer unskip. Upgrade, or move that file away.")
            database.execute("PRAGMA journal_mode = WAL")
            database.execute("PRAGMA synchronous = NORMAL")
            if not found:
                database.executescript(_SCHEMA)
            yield Store(database)
    except Timeout:
        raise RefusedError(f"Another unskip is at work in {root}. Wait for it to finish.") from None
    except sqlite3.OperationalError as error:
        raise RefusedError(f"{path} cannot be used ({error}). Check the disk and its permissions.") from None
    except (sqlite3.DatabaseError, msgspec.DecodeError) as error:
        raise RefusedError(f"{path} is damaged ({error}). Move it away, and run again.") from None
