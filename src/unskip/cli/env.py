"""`unskip env`."""

import argparse
import time
from collections.abc import Sequence
from datetime import UTC, datetime

from unskip import environments
from unskip.cli import common, driving
from unskip.engine.fleet import Fleet
from unskip.engine.workspace import Workspace
from unskip.errors import JobError, UnskipError
from unskip.model.jobs import Job
from unskip.report import data
from unskip.report.data import Json
from unskip.report.page import Page


def main(arguments: argparse.Namespace) -> int:
    driving.stop_like_ctrl_c()
    workspace, jobs = common.workspace_and_jobs(arguments)
    names = driving.chosen(jobs, arguments)
    built = [job for job in jobs if job.setup and job.setup.is_built]
    errors: dict[str, str] = {}
    if arguments.action in ("list", "prune"):
        rows = _stock(workspace, built, prune=arguments.action == "prune")
    else:
        chosen = _buildable([job for job in (jobs if arguments.job else built) if job.name in names], arguments)
        rows = _provide(workspace, chosen, arguments.action, errors)
    if arguments.format == "json":
        data.show({"environments": rows, "errors": errors})
    else:
        for row in rows:
            Page().line(
                (f"{row['job']}  ", "bold"), (f"{row['key']}  ", "cyan"), row["state"], ("  " + row["note"], "dim")
            )
        if not rows and not errors:
            Page().line("Nothing to prune." if arguments.action == "prune" else "No environment is built or declared.")
    driving.show_errors(errors, said=False)
    return JobError.status if errors else 0


def _buildable(jobs: Sequence[Job], arguments: argparse.Namespace) -> list[Job]:
    key = "requirements` or `recipe" if arguments.action == "build" else "registry"
    able = [job for job in jobs if job.setup and (job.setup.is_built if key != "registry" else job.setup.registry)]
    for job in (job for job in jobs if job not in able and arguments.job):
        raise UnskipError(f'Job "{job.name}" has no `{key}`, so there is nothing to {arguments.action}. Add that.')
    if not able:
        raise UnskipError(f"No job has `{key}`, so there is nothing to {arguments.action}. See docs/environments.md.")
    return able


def _provide(workspace: Workspace, jobs: Sequence[Job], action: str, errors: dict[str, str]) -> list[Json]:
    rows = []
    with Fleet(workspace) as fleet:
        for job in jobs:
            started = time.monotonic()
            try:
                environment = environments.of(job, workspace.tree)
                _, how = fleet.provide(job, pull=action == "pull", build=action != "pull", again=action == "push")
                if action == "push":
                    environment.push()
                note = f"verified, {time.monotonic() - started:.1f} s"
                rows.append(
                    {
                        "job": job.name,
                        "key": environment.key,
                        "state": "pushed" if action == "push" else how,
                        "note": note,
                    }
                )
            except JobError as error:
                errors[job.name] = workspace.secrets.scrub(str(error))
    return rows


def _stock(workspace: Workspace, jobs: Sequence[Job], *, prune: bool) -> list[Json]:
    current = {job.name: environments.of(job, workspace.tree) for job in jobs}
    stamps = {stamp.key: stamp for stamp in environments.stamps(workspace.root)}
    rows = []

    def row(job: str, key: str, state: str) -> Json:
        used = datetime.fromtimestamp(stamps[key].used, UTC).date() if key in stamps else None
        return {"job": job, "key": key, "state": state, "note": f"last used {used}" if used else ""}

    for name, environment in current.items() if not prune else ():
        rows.append(row(name, environment.key, "current" if environment.found() else "not built"))
    for key in sorted(stamps.keys() - {environment.key for environment in current.values()}):
        if prune:
            environments.remove(workspace.root, stamps[key])
        rows.append(row(stamps[key].job, key, "deleted" if prune else "old"))
    if prune:
        environments.remove_drafts(workspace.root)
    return rows
