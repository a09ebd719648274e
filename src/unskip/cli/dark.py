"""`unskip dark`."""

import argparse
import sys

from unskip.cli import common
from unskip.engine import darkness
from unskip.engine.fleet import Fleet
from unskip.errors import JobError
from unskip.evidence.store import open_store
from unskip.project import selection
from unskip.report import dark, data, listing
from unskip.report.progress import Progress


def main(arguments: argparse.Namespace) -> int:
    workspace, jobs = common.workspace_and_jobs(arguments)
    targets = workspace.targets(arguments.targets)
    listing.problems(workspace.select(targets)[1])
    files = selection.files_under(targets, workspace.tree.modules)
    with open_store(workspace.root) as store, Fleet(workspace) as fleet, Progress() as progress:
        found = darkness.find(workspace, store, fleet, files, jobs, progress, only=arguments.job)
    errors = found.errors
    if arguments.format == "json":
        data.show(data.dark(found.tests, errors))
    elif not errors:
        dark.show(found.tests, found.jobs, everything=arguments.all)
    for name, error in errors.items():
        print(f'unskip: job "{name}" could not run, so no test can be called dark: {error}', file=sys.stderr)
    return JobError.status if errors else 0
