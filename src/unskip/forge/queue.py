"""The server's deliveries and tasks, on disk, so that accepted work survives a restart."""

import sqlite3
import threading
import time
from pathlib import Path
from typing import Any

import msgspec

from unskip.forge.tasks import Task

_SCHEMA = """
CREATE TABLE IF NOT EXISTS deliveries (
    number INTEGER PRIMARY KEY, id TEXT UNIQUE, digest TEXT UNIQUE, event TEXT, body BLOB, due REAL, attempts INTEGER
);
CREATE TABLE IF NOT EXISTS tasks (build INTEGER PRIMARY KEY AUTOINCREMENT, body BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS repositories (name TEXT PRIMARY KEY, proposed REAL NOT NULL);
"""
_DAYS_REMEMBERED = 30


class Queue:
    def __init__(self, path: Path) -> None:
        self._database = sqlite3.connect(path, check_same_thread=False, isolation_level=None)
        self._lock = threading.Lock()
        self._database.executescript(_SCHEMA)

    def _do(self, query: str, *values: object) -> list[Any]:
        with self._lock:
            return self._database.execute(query, values).fetchall()

    def accept(self, delivery: str | None, digest: str, event: str, body: bytes) -> bool:
        """False for a repeat. The id is not signed, so the same body under a new one is a repeat too."""
        self._do("DELETE FROM deliveries WHERE body IS NULL AND due < ?", time.time() - _DAYS_REMEMBERED * 86400)
        query = "INSERT OR IGNORE INTO deliveries VALUES (NULL, ?, ?, ?, ?, ?, 0) RETURNING number"
        return bool(self._do(query, delivery, digest, event, body, time.time()))

    def next_delivery(self) -> tuple[int, str, bytes, int] | None:
        query = (
            "SELECT number, event, body, attempts FROM deliveries WHERE body IS NOT NULL AND due <= ? ORDER BY number"
        )
        return next(iter(self._do(query + " LIMIT 1", time.time())), None)

    def settle(self, number: int) -> None:
        self._do("UPDATE deliveries SET body = NULL WHERE number = ?", number)

    def postpone(self, number: int, seconds: float) -> None:
        self._do(
            "UPDATE deliveries SET due = ?, attempts = attempts + 1 WHERE number = ?", time.time() + seconds, number
        )

    def add(self, task: Task) -> None:
        self._do("INSERT INTO tasks VALUES (NULL, ?)", msgspec.json.encode(task))

    def tasks(self) -> list[Task]:
        rows = self._do("SELECT build, body FROM tasks ORDER BY build")
        return [msgspec.structs.replace(msgspec.json.decode(body, type=Task), build=build) for build, body in rows]

    def remove(self, task: Task) -> None:
        self._do("DELETE FROM tasks WHERE build = ?", task.build)

    def meet(self, repository: str) -> None:
        self._do("INSERT OR IGNORE INTO repositories VALUES (?, 0)", repository)

    def proposed(self) -> dict[str, float]:
        """When each repository that has sent a delivery last had its patch proposed."""
        return dict(self._do("SELECT name, proposed FROM repositories"))

    def note_proposal(self, repository: str) -> None:
        self._do("UPDATE repositories SET proposed = ? WHERE name = ?", time.time(), repository)
