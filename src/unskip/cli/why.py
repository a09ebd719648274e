"""`unskip why`."""

import argparse
import os
import re
from collections.abc import Sequence

from unskip.cli import common
from unskip.engine import darkness, explaining
from unskip.engine.darkness import Findings
from unskip.engine.fleet import Fleet
from unskip.engine.workspace import Workspace
from unskip.errors import JobError
from unskip.evidence.store import open_store
from unskip.model.jobs import Job
from unskip.report import data, why
from unskip.report.page import Page
from unskip.report.progress import Progress
from unskip.syntax import Document


def main(arguments: argparse.Namespace) -> int:
    workspace, jobs = common.workspace_and_jobs(arguments)
    last = explaining.last_run(workspace)
    subject: str = arguments.subject
    dark: Findings | None = None
    if re.fullmatch(r"[^\[]+:\d+", subject) or os.path.exists(subject):
        test, (skips, _) = "", workspace.select(workspace.targets([subject]))
    else:
        test, files, skips = explaining.skips_near(workspace, subject)
        own = arguments.python or arguments.env or arguments.pytest_args
        dark = _dark(workspace, jobs if own or isinstance(last, str) else workspace.jobs, arguments.job, files, test)
    judgement = explaining.on_record(workspace, last, skips, about=test)
    commits = workspace.commits([verdict.skip for verdict in judgement.verdicts])
    ran = explaining.on_each_job(dark.results, test) if dark else {}
    if arguments.format == "json":
        verdicts = [data.verdict(verdict, commits) for verdict in judgement.verdicts]
        data.show({"skips": verdicts, **(data.dark(dark.tests, {}) | {"suite": ran} if dark else {})})
        return 0
    if dark is not None:
        why.show_test(subject, dark.tests, ran)
    for verdict in judgement.verdicts:
        source = Document.decode(workspace.tree.read(verdict.skip.file)).data.decode().replace("\r", "").split("\n")
        states = () if isinstance(last, str) else last.jobs
        why.show(verdict, source, commits.get(verdict.skip.id), states, judgement.confirmations, test)
    if not judgement.verdicts and dark is None:
        Page().line(f"{subject} holds no skip.")
    return 0


def _dark(workspace: Workspace, jobs: Sequence[Job], only: Sequence[str], files: set[str], test: str) -> Findings:
    with open_store(workspace.root) as store, Fleet(workspace) as fleet, Progress() as progress:
        found = darkness.find(workspace, store, fleet, sorted(files), jobs, progress, only=only, keep_results=True)
    for name, error in found.errors.items():
        raise JobError(f'job "{name}": {error}')
    found.tests = [dark for dark in found.tests if explaining.is_named(dark.test, test)]
    return found
