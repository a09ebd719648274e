"""`unskip why`."""

import argparse
import os
import re
from collections.abc import Sequence

from unskip.cli import common
from unskip.engine import darkness, explaining, running
from unskip.engine.workspace import Workspace
from unskip.errors import JobError
from unskip.evidence.store import open_store
from unskip.model.jobs import Job
from unskip.model.verdicts import Dark
from unskip.report import data, why
from unskip.report.page import Page
from unskip.report.progress import Progress
from unskip.syntax import Document


def main(arguments: argparse.Namespace) -> int:
    workspace, jobs = common.workspace_and_jobs(arguments)
    last = explaining.last_run(workspace)
    subject: str = arguments.subject
    dark: list[Dark] | None = None
    if re.fullmatch(r"[^\[]+:\d+", subject) or os.path.exists(subject):
        test, (skips, _) = "", workspace.select(workspace.targets([subject]))
    else:
        test, files, skips = explaining.skips_near(workspace, subject)
        own = arguments.python or arguments.env or arguments.pytest_args
        dark = _dark(workspace, jobs if own or isinstance(last, str) else workspace.jobs, files, test)
    judgement = explaining.on_record(workspace, last, skips, about=test)
    commits = workspace.commits([verdict.skip for verdict in judgement.verdicts])
    if arguments.format == "json":
        verdicts = [data.verdict(verdict, commits) for verdict in judgement.verdicts]
        data.show({"skips": verdicts, **(data.dark(dark, {}) if dark is not None else {})})
        return 0
    if dark is not None:
        why.show_test(subject, dark)
    for verdict in judgement.verdicts:
        source = Document.decode(workspace.tree.read(verdict.skip.file)).data.decode().replace("\r", "").split("\n")
        states = () if isinstance(last, str) else last.jobs
        why.show(verdict, source, commits.get(verdict.skip.id), states, judgement.confirmations, test)
    if not judgement.verdicts and dark is None:
        Page().line(f"{subject} holds no skip.")
    return 0


def _dark(workspace: Workspace, jobs: Sequence[Job], files: set[str], test: str) -> list[Dark]:
    states, errors = running.describe(workspace, jobs)
    found: list[Dark] = []
    if not errors:
        with open_store(workspace.root) as store, Progress() as progress:
            found, errors = darkness.find(workspace, store, sorted(files), states, progress)
    for name, error in errors.items():
        raise JobError(f'job "{name}": {error}')
    return [dark for dark in found if explaining.is_named(dark.test, test)]
