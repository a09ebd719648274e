"""The format of the evidence file, as the steps that build it. docs/evidence.md describes it."""

import sqlite3
from collections.abc import Sequence
from pathlib import Path

from unskip.errors import RefusedError

MIGRATIONS = (
    """
    CREATE TABLE states (key TEXT PRIMARY KEY, used INTEGER NOT NULL);
    CREATE TABLE records (id INTEGER PRIMARY KEY, key TEXT NOT NULL, kind TEXT NOT NULL, body TEXT NOT NULL);
    CREATE INDEX records_by_key ON records (key);
    CREATE TABLE last_run (id INTEGER PRIMARY KEY CHECK (id = 1), body TEXT NOT NULL);
    """,
    """
    CREATE TABLE suites (source TEXT PRIMARY KEY, used INTEGER NOT NULL, body TEXT NOT NULL);
    CREATE TABLE durations (command TEXT NOT NULL, job TEXT NOT NULL, body TEXT NOT NULL, PRIMARY KEY (command, job));
    DROP INDEX records_by_key;
    CREATE INDEX records_by_key ON records (key, kind);
    """,
)
"""Step N takes a file of format N to format N + 1. A released step never changes."""


def bring_up_to_date(database: sqlite3.Connection, path: Path, steps: Sequence[str] = MIGRATIONS) -> None:
    """Writes nothing to a file that it refuses. A step happens wholly or not at all."""
    (found,) = database.execute("PRAGMA user_version").fetchone()
    if found > len(steps):
        raise RefusedError(f"{path} was written by a newer unskip. Upgrade, or move that file away.")
    (health,) = database.execute("PRAGMA quick_check(1)").fetchone()
    if health != "ok":
        raise sqlite3.DatabaseError(health.splitlines()[-1])
    if not found and database.execute("SELECT 1 FROM sqlite_master").fetchone():
        raise sqlite3.DatabaseError("it is another program's database")
    for version, step in enumerate(steps[found:], found + 1):
        with database:
            database.executescript(f"BEGIN; {step}; PRAGMA user_version = {version};")
