"""`unskip record`."""

import argparse
import sys

from unskip.engine import merging, recording
from unskip.engine.workspace import Workspace
from unskip.errors import UnskipError
from unskip.evidence.store import open_store
from unskip.model.jobs import Job
from unskip.model.words import count


def main(arguments: argparse.Namespace) -> int:
    workspace = Workspace()
    if not arguments.pytest_args:
        raise UnskipError('Give your command after --, as in "unskip record -- pytest -n 8".')
    names = [job.name for job in workspace.jobs]
    if not arguments.job and len(names) > 1:
        raise UnskipError(f"Say with --job which job the command stands for: {', '.join(names)}, or a new name.")
    name = arguments.job or names[0]
    job = next((job for job in workspace.jobs if job.name == name), Job(name, ""))
    status, tests = recording.run(workspace, job, arguments.pytest_args)
    if arguments.save:
        with open_store(workspace.root) as store:
            merging.save(store, workspace.digest, arguments.save)
    print(f'unskip: recorded {count(tests, "test")} for job "{name}".', file=sys.stderr)
    return status if status >= 0 else 128 - status
