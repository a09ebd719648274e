"""Does one task, in a process that has no token."""

import os
import time
from dataclasses import replace
from pathlib import Path

import msgspec

from unskip.engine import dossiers, roster, running, testing
from unskip.engine.fleet import Fleet
from unskip.engine.running import Errand
from unskip.engine.workspace import Workspace
from unskip.errors import UnskipError
from unskip.evidence.store import open_store
from unskip.forge.tasks import Result, Task
from unskip.jobs import matrix
from unskip.model.jobs import Options
from unskip.probe import sandbox
from unskip.project import selection
from unskip.project.selection import Filter
from unskip.project.settings import Settings
from unskip.report.progress import Progress

_MOST_FAILURES = 200
_TIMEOUT = 600


def do(task: Task, settings: Settings, root: Path, server_home: Path | None) -> Result:
    """With `server_home` the code is sealed off, and a relative `python` is from that folder and not the checkout."""
    started = time.monotonic()
    try:
        workspace = Workspace(
            root, msgspec.structs.replace(settings, writable=()) if server_home else settings, sealed=bool(server_home)
        )
        jobs = matrix.jobs(server_home or root, workspace.settings, None, {}, ())
        workspace.jobs = [replace(job, sandboxed=sandbox.is_available()) for job in jobs]
        result = _test(task, workspace) if task.kind == "test" else _try(task, workspace, everywhere=bool(server_home))
    except UnskipError as error:
        result = Result(error=str(error))
    return msgspec.structs.replace(result, seconds=time.monotonic() - started)


def _test(task: Task, workspace: Workspace) -> Result:
    jobs = [job for job in workspace.jobs if job.name == task.job]
    with open_store(workspace.root) as store, Fleet(workspace, sandboxed=False) as fleet, Progress() as progress:
        called = roster.call(workspace, fleet, jobs, [task.job], None)
        suite = testing.run(
            workspace, store, fleet, called, progress, named=None, timeout=_TIMEOUT, shard=None, known={}
        )
    facts = called.states[0].facts
    if error := suite.errors.get(task.job):
        return Result(error=error, machine=facts.machine if facts else "")
    failures = [(test, why.message) for test, why in suite.failures(task.job).items()][:_MOST_FAILURES]
    return Result(machine=facts.machine if facts else "", counts=dict(suite.counts(task.job)), failures=failures)


def _try(task: Task, workspace: Workspace, *, everywhere: bool) -> Result:
    """A job of another CI system, or of another runner, stays untried, and so do the skips that apply on it."""
    settings = workspace.settings
    own = [
        name
        for name, job in settings.matrix.items()
        if not (job.workflow or job.trigger) and (everywhere or job.runs_on == task.runs_on)
    ]
    for path in (path for path in task.paths if os.path.isabs(path) or ".." in Path(path).parts):
        raise UnskipError(f"{path} is outside the project. Name a path from its root.")
    options = Options(
        repeat=settings.repeat,
        timeout=settings.timeout,
        confirm="suite" if task.kind == "propose" else settings.confirm,
        include=settings.include,
    )
    targets = workspace.targets(task.paths)
    named = selection.files_under(targets, workspace.tree.sources) if targets else []
    with open_store(workspace.root) as store, Fleet(workspace) as fleet, Progress() as progress:
        called = roster.call(workspace, fleet, [job for job in workspace.jobs if job.name in own], own, None)
        absent = (workspace.unstarted(job) for job in workspace.jobs if job.name not in own)
        called = replace(called, states=(*called.states, *absent))
        skips = list(filter(Filter(issues=[task.issue] if task.issue else ()).admits, workspace.select(targets)[0]))
        errand = Errand(skips, options, named, time.monotonic() + 60 * settings.bot.budget_minutes)
        result = running.run(workspace, store, fleet, called, errand, progress)
    machines = dict.fromkeys(state.facts.machine for state in result.jobs if state.facts)
    return Result(machine=", ".join(machines), dossier=dossiers.gather(workspace, result))
