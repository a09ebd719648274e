"""`record`: the same evidence as `test` gives, from a team's own pytest command."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from unskip import probe
from unskip.engine import testing
from unskip.engine.ledger import Ledger
from unskip.engine.workspace import Workspace
from unskip.errors import JobError, UnskipError
from unskip.evidence import durations
from unskip.evidence.store import open_store
from unskip.jobs.facts import Description
from unskip.model.evidence import Census, State
from unskip.model.jobs import Job, JobState
from unskip.model.skips import Skip
from unskip.trial import results
from unskip.trial.results import Tested


@dataclass
class _Session:
    """What one pytest process saw. Under pytest-xdist the workers collect, and another process has the results."""

    facts: dict[str, object]
    states: dict[str, tuple[State, str]]
    tested: dict[str, Tested]
    files: dict[str, list[str]] = field(default_factory=dict)
    bodies: list[tuple[str, int]] = field(default_factory=list)
    tests: list[str] = field(default_factory=list)


def run(workspace: Workspace, job: Job, command: Sequence[str]) -> tuple[int, int]:
    """The command's exit status, and how many tests were recorded."""
    with tempfile.TemporaryDirectory(prefix="unskip-") as name:
        folder = Path(name)
        shutil.copytree(Path(probe.__file__).parent, folder / "path/_unskip_probe")
        env = {**os.environ, **job.env}
        env |= {
            "UNSKIP_RECORD": name,
            "UNSKIP_RECORD_ROOT": str(workspace.root),
            "PYTHONPATH": os.pathsep.join(filter(None, [env.get("PYTHONPATH"), str(folder / "path")])),
            "PYTEST_PLUGINS": ",".join(filter(None, [env.get("PYTEST_PLUGINS"), "_unskip_probe.recording"])),
        }
        try:
            process = subprocess.Popen(command, env=env)
        except OSError as error:
            raise UnskipError(f"{command[0]} cannot be run ({error.strerror}). Give your pytest command.") from None
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # The terminal sends it to the command too.
        signal.signal(signal.SIGTERM, lambda *_: process.terminate())
        _ = workspace.digest  # Before the tests can change a file.
        skips, reaches = testing.early_returns(workspace, workspace.test_files(workspace.tree.modules))
        (folder / "draft").write_text(json.dumps(results.exits(skips.values(), reaches)))
        (folder / "draft").rename(folder / "exits")
        status = process.wait()
        texts = (workspace.secrets.conceal(path.read_text()) for path in sorted(folder.glob("*.json")))
        sessions = [msgspec.convert(json.loads(text), _Session) for text in texts]
    if not sessions:
        if status:
            return status, 0
        raise JobError("no pytest session was recorded. Pass on PYTEST_PLUGINS, PYTHONPATH and UNSKIP_* to pytest.")
    found = Description.of(sessions[0].facts)
    state = JobState(workspace.secrets.concealed(job), found.facts, {}, found.installed, "reported")
    censuses = list(_censuses(sessions, skips, workspace))
    with open_store(workspace.root) as store:
        testing.remember(workspace, store, [state])
        Ledger(workspace, store, [state], lambda *_: None).record(job.name, censuses)
        store.note_durations("test", job.name, durations.of_suite(censuses))
    return status, sum(len(census.seconds) for census in censuses)


def _censuses(sessions: Sequence[_Session], skips: dict[str, Skip], workspace: Workspace) -> Iterator[Census]:
    files: dict[str, dict[str, None]] = {file: {} for session in sessions for file in session.states}
    for session in sessions:
        for file, tests in session.files.items():
            files.setdefault(file, {}).update(dict.fromkeys(tests))
    tested = {name: test for session in sessions for name, test in session.tested.items()}
    states = {file: state for session in sessions for file, state in session.states.items()}
    selected = {test for session in sessions for test in session.tests}
    bodies = results.bodies_by_file({body for session in sessions for body in session.bodies}, files)
    for file, names in files.items():
        yield results.census(
            file,
            states.get(file, ("collected", "")),
            {name: tested[name] for name in names if name in tested},
            deselected=[name for name in names if name not in selected],
            pending=[name for name in names if name in selected and name not in tested],
            bodies=bodies[file],
            importing=0,
            skips=skips,
            tree=workspace.tree,
        )
