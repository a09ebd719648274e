"""`unskip list`."""

import argparse

from unskip.cli import common
from unskip.report import listing


def main(arguments: argparse.Namespace) -> int:
    workspace, _ = common.workspace_and_jobs(arguments)
    skips, problems = common.chosen(workspace, arguments)
    commits = workspace.commits(skips) if arguments.age else None
    if commits:
        skips.sort(key=lambda skip: commits[skip.id].date if skip.id in commits else "9999")
    listing.problems(problems)
    if arguments.format == "json":
        from unskip.report import data

        data.show(data.listing(skips, problems, commits))
    else:
        listing.show(skips, problems, commits)
    return 0
