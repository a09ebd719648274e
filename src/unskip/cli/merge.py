"""`unskip merge`."""

import argparse

from unskip.engine import merging
from unskip.engine.workspace import Workspace
from unskip.errors import JobError
from unskip.evidence.store import open_store
from unskip.model.words import count
from unskip.report.page import Page


def main(arguments: argparse.Namespace) -> int:
    workspace, page = Workspace(), Page()
    with open_store(workspace.root) as store:
        merged = merging.merge(workspace, store, arguments.files, arguments.reported)
        if arguments.save:
            merging.save(store, workspace.digest, arguments.save)
    page.line(f"Merged {count(len(set(arguments.files)), 'file')}, with {count(merged.added, 'new record')}.")
    advice = {
        "run": 'Trials on {}. Finish them with "unskip run", or see them with "unskip report".',
        "test": 'The suite on {}. See what runs nowhere with "unskip dark".',
    }
    for command, jobs in merged.jobs.items():
        page.line(advice[command].format(", ".join(f'"{job}"' for job in jobs)))
    for gap in merged.gaps:
        page.line((gap, "red"))
    return JobError.status if merged.gaps else 0
