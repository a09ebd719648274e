"""The evidence file. Its format is described in docs/evidence.md."""

import contextlib
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

import msgspec

from unskip.errors import RefusedError, UnskipError
from unskip.evidence.schema import bring_up_to_date
from unskip.model.evidence import Census, Evidence, Record
from unskip.model.jobs import Backend, JobState, Options, Shard
from unskip.model.shares import Durations
from unskip.project import state

Command = Literal["run", "test"]
Row = tuple[str, str]
"""A record as it is stored: its kind and its JSON."""
_DAYS_KEPT = 14
_DECODERS = {kind.__name__.lower(): msgspec.json.Decoder(kind) for kind in get_args(Record)}
KINDS: dict[Command, tuple[str, ...]] = {"run": tuple(_DECODERS.keys() - {"census"}), "test": ("census",)}
EVERY_KIND = tuple(_DECODERS)


@dataclass(frozen=True, slots=True)
class LastRun:
    """What `fix` and `why` need in order to judge as `run` did. For the ordinary suite, it names the jobs."""

    source: str
    options: Options
    jobs: tuple[JobState, ...]
    skips: tuple[str, ...]
    """Every skip that a run has been asked about, on this source."""
    named: tuple[str, ...] = ()
    """The files that those runs were pointed at."""
    commit: str = ""
    shards: tuple[Shard, ...] = ()
    """The shards whose evidence is here."""
    backend: Backend | None = None
    """Set if the last run was of `unskip onnx`."""


def encoded(records: Iterable[Record]) -> list[Row]:
    return [(type(record).__name__.lower(), msgspec.json.encode(record).decode()) for record in records]


def decoded(rows: Iterable[Row]) -> Iterator[Record]:
    return (_DECODERS[kind].decode(body) for kind, body in rows)


class Store:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def rows(self, keys: Sequence[str], kinds: Sequence[str] = EVERY_KIND) -> list[Row]:
        """Evidence that has been to another machine and back is here twice, and must count once, as the later."""
        places = [", ".join("?" * len(some)) for some in (keys, kinds)]
        query = "SELECT kind, body FROM records WHERE key IN ({}) AND kind IN ({}) ORDER BY id DESC".format(*places)
        return list(dict.fromkeys(self._database.execute(query, (*keys, *kinds))))[::-1]

    def load(self, keys: Sequence[str], kinds: Sequence[str] = EVERY_KIND) -> list[Record]:
        return list(decoded(self.rows(keys, kinds)))

    def evidence(self, keys: Sequence[str]) -> Evidence:
        evidence = Evidence()
        for record in self.load(keys, KINDS["run"]):
            evidence.add(record)
        return evidence

    def censuses(self, keys: Sequence[str]) -> dict[str, Census]:
        found: dict[str, Census] = {}
        for census in self.load(keys, KINDS["test"]):
            assert isinstance(census, Census)
            found[census.file] = found[census.file].joined(census) if census.file in found else census
        return found

    def add(self, key: str, rows: Iterable[Row]) -> None:
        with self._database:
            self._database.execute("REPLACE INTO states VALUES (?, ?)", (key, int(time.time())))
            self._database.executemany(
                "INSERT INTO records (key, kind, body) VALUES (?, ?, ?)", ((key, *r) for r in rows)
            )

    def forget_censuses(self, keys: Sequence[str]) -> None:
        with self._database:
            self._database.executemany("DELETE FROM records WHERE key = ? AND kind = 'census'", ((k,) for k in keys))

    def prune(self, in_use: Iterable[str]) -> None:
        """Drops the evidence that no run has used for a while."""
        now = int(time.time())
        with self._database:
            self._database.executemany("REPLACE INTO states VALUES (?, ?)", [(key, now) for key in in_use])
            limit = (now - _DAYS_KEPT * 86400,)
            old = self._database.execute("SELECT key FROM states WHERE used < ?", limit).fetchall()
            self._database.executemany("DELETE FROM records WHERE key = ?", old)
            self._database.executemany("DELETE FROM states WHERE key = ?", old)
            self._database.execute("DELETE FROM suites WHERE used < ?", limit)

    def last_run(self) -> LastRun | None:
        row = self._database.execute("SELECT body FROM last_run").fetchone()
        return msgspec.json.decode(row[0], type=LastRun) if row else None

    def suites(self) -> list[LastRun]:
        """Runs of the ordinary suite, one for each source, newest first."""
        rows = self._database.execute("SELECT body FROM suites ORDER BY used DESC, rowid DESC")
        return [msgspec.json.decode(body, type=LastRun) for (body,) in rows]

    def latest(self, command: Command, source: str) -> LastRun | None:
        runs = self.suites() if command == "test" else filter(None, [self.last_run()])
        return next((run for run in runs if run.source == source), None)

    def remember(self, run: LastRun, command: Command = "run") -> None:
        body = msgspec.json.encode(run).decode()
        with self._database:
            if command == "run":
                self._database.execute("REPLACE INTO last_run VALUES (1, ?)", (body,))
            else:
                self._database.execute("REPLACE INTO suites VALUES (?, ?, ?)", (run.source, int(time.time()), body))

    def durations(self, command: Command) -> dict[str, Durations]:
        """By job."""
        rows = self._database.execute("SELECT job, body FROM durations WHERE command = ? ORDER BY job", (command,))
        return {job: msgspec.json.decode(body, type=Durations) for job, body in rows}

    def note_durations(self, command: Command, job: str, durations: Durations) -> None:
        body = msgspec.json.encode(self.durations(command).get(job, {}) | durations).decode()
        with self._database:
            self._database.execute("REPLACE INTO durations VALUES (?, ?, ?)", (command, job, body))


@contextlib.contextmanager
def _connected(path: Path, target: str, advice: str) -> Iterator[sqlite3.Connection]:
    try:
        with contextlib.closing(sqlite3.connect(target)) as database:
            yield database
    except sqlite3.OperationalError as error:
        raise RefusedError(f"{path} cannot be used ({error}). Check the disk, or move that file away.") from None
    except (sqlite3.DatabaseError, msgspec.DecodeError) as error:
        raise RefusedError(f"{path} is damaged ({error}). {advice}") from None


@contextlib.contextmanager
def open_store(root: Path, *, exclusive: bool = True) -> Iterator[Store]:
    """With `exclusive`, no other command may write until it is closed."""
    path = state.prepare(root) / "evidence.db"
    with (
        state.locked(root) if exclusive else contextlib.nullcontext(),
        _connected(path, str(path), "Move it away, and run again.") as database,
    ):
        bring_up_to_date(database, path)
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("PRAGMA synchronous = NORMAL")
        yield Store(database)


@contextlib.contextmanager
def read_file(path: Path) -> Iterator[Store]:
    """Another machine's evidence. It is migrated in a temporary copy, and stays as it is."""
    if not path.is_file():
        raise UnskipError(f"{path} does not exist. Name a file that --save wrote.")
    with _connected(path, "", "Name a file that --save wrote.") as copy:
        with contextlib.closing(sqlite3.connect(path)) as original:
            original.backup(copy)
        bring_up_to_date(copy, path)
        yield Store(copy)


@contextlib.contextmanager
def temporary_store() -> Iterator[Store]:
    with _connected(Path("A temporary file"), "", "Run again.") as database:
        bring_up_to_date(database, Path())
        yield Store(database)


@contextlib.contextmanager
def write_file(path: Path) -> Iterator[Store]:
    """The file appears whole, or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.draft")
    draft.unlink(missing_ok=True)
    try:
        with _connected(path, str(draft), "Run again.") as database:
            bring_up_to_date(database, path)
            yield Store(database)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
