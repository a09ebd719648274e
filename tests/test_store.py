"""Evidence that any release stored opens whole. `formats/` holds a dump of a store for each format."""

import json
import sqlite3
from pathlib import Path

import msgspec
import pytest

from unskip.evidence.schema import MIGRATIONS, bring_up_to_date
from unskip.evidence.store import open_store


def contains(whole, part):
    """Whether every value that was stored is still there. A later format may add fields."""
    if isinstance(part, dict):
        return all(key in whole and contains(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(contains, whole, part))
    return whole == part


@pytest.mark.parametrize("version", range(1, len(MIGRATIONS) + 1))
def test_each_format_opens_whole(tmp_path, version):
    (tmp_path / ".unskip").mkdir()
    with sqlite3.connect(tmp_path / ".unskip/evidence.db") as database:
        database.executescript((Path(__file__).parent / f"formats/{version}.sql").read_text())
        rows = database.execute("SELECT key, kind, body FROM records ORDER BY id").fetchall()
        (last,) = database.execute("SELECT body FROM last_run").fetchone()
    assert {kind for _, kind, _ in rows} >= {"survey", "contrast", "census", "outcome", "confirmation"}
    with open_store(tmp_path) as store:
        for key in {key for key, _, _ in rows}:
            stored = [json.loads(body) for other, _, body in rows if other == key]
            assert contains(json.loads(msgspec.json.encode(store.load([key]))), stored)
        assert contains(json.loads(msgspec.json.encode(store.last_run())), json.loads(last))


def test_a_step_happens_wholly_or_not_at_all(tmp_path):
    database = sqlite3.connect(tmp_path / "store")
    bring_up_to_date(database, tmp_path)
    with database:
        database.execute("INSERT INTO states VALUES ('a', 1)")
    with pytest.raises(sqlite3.OperationalError):
        bring_up_to_date(database, tmp_path, [*MIGRATIONS, "DELETE FROM states; DROP TABLE nothing"])
    assert database.execute("PRAGMA user_version").fetchone() == (len(MIGRATIONS),)
    bring_up_to_date(database, tmp_path, [*MIGRATIONS, "ALTER TABLE states ADD note TEXT DEFAULT 'new'"])
    assert database.execute("SELECT * FROM states").fetchall() == [("a", 1, "new")]
    assert database.execute("PRAGMA user_version").fetchone() == (len(MIGRATIONS) + 1,)


def test_damage_in_the_middle_is_found_before_anything_is_written(project):
    project.tests('@pytest.mark.skip("a")\ndef test():\n    assert sys\n').report("--quick")
    path = project.root / ".unskip/evidence.db"
    damaged = path.read_bytes()[:8192] + b"\xff" * 8192 + path.read_bytes()[16384:]
    path.write_bytes(damaged)
    assert "damaged" in project.unskip("run", status=1).stderr
    assert path.read_bytes() == damaged
