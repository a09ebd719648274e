"""`unskip dark`."""

import argparse
import sys

from unskip.cli import common
from unskip.engine import darkness, running
from unskip.errors import JobError
from unskip.evidence.store import open_store
from unskip.model.verdicts import Dark
from unskip.project import selection
from unskip.report import dark, data, listing
from unskip.report.progress import Progress


def main(arguments: argparse.Namespace) -> int:
    workspace, jobs = common.workspace_and_jobs(arguments)
    targets = workspace.targets(arguments.targets)
    listing.problems(workspace.select(targets)[1])
    states, errors = running.describe(workspace, [job for job in jobs if job.name in (arguments.job or [job.name])])
    tests: list[Dark] = []
    if not errors:
        with open_store(workspace.root) as store, Progress() as progress:
            files = selection.files_under(targets, workspace.tree.modules)
            tests, errors = darkness.find(workspace, store, files, states, progress)
    if arguments.format == "json":
        data.show(data.dark(tests, errors))
    elif not errors:
        dark.show(tests, [state.job.name for state in states], everything=arguments.all)
    for name, error in errors.items():
        print(f'unskip: job "{name}" could not run, so no test can be called dark: {error}', file=sys.stderr)
    return JobError.status if errors else 0
