"""What the commands that run tests share."""

import argparse
import os
import signal
import sys
from collections.abc import Mapping, Sequence

from unskip.cli.extras import needing
from unskip.engine.fleet import Fleet
from unskip.engine.workspace import Workspace
from unskip.errors import UnskipError
from unskip.evidence.store import Command, Store, read_file
from unskip.model.jobs import Job
from unskip.model.shares import Durations
from unskip.probe import sandbox


def stop_like_ctrl_c() -> None:
    """CI cancels a step with SIGTERM. That should keep the evidence and end the tests, as Ctrl-C does."""
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    signal.signal(signal.SIGINT, signal.default_int_handler)


def agree_to_no_sandbox(arguments: argparse.Namespace) -> None:
    if sandbox.is_available() or arguments.no_sandbox or sandbox.is_throw_away():
        return
    risk = (
        "There is no sandbox here (it needs Landlock, in Linux 6.2 or later), so a lifted test could change your files."
    )
    if sys.stdin.isatty() and sys.stderr.isatty():
        print(risk, "Run all the same? [y/N] ", end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip().lower() in ("y", "yes"):
            return
    raise UnskipError(f"{risk} Nothing was run. To accept that, pass --no-sandbox.")


def chosen(jobs: Sequence[Job], arguments: argparse.Namespace) -> list[str]:
    names = [job.name for job in jobs]
    for name in sorted(set(arguments.job) - set(names)):
        raise UnskipError(f'There is no job "{name}". Choose from {", ".join(names)}, or add it to the settings.')
    return [name for name in names if name in (arguments.job or names)]


def fleet(workspace: Workspace, arguments: argparse.Namespace) -> Fleet:
    if not arguments.scheduler:
        return Fleet(workspace, arguments.workers)
    with needing("cluster", "--scheduler"):
        from unskip.cluster.client import Cluster
    return Cluster(workspace, arguments.scheduler)


def durations(store: Store, command: Command, arguments: argparse.Namespace) -> dict[str, Durations]:
    if arguments.durations:
        with read_file(arguments.durations) as file:
            known = file.durations(command)
    else:
        known = store.durations(command)
    return {job: times for job, times in known.items() if job in arguments.job} or known


def show_errors(errors: Mapping[str, str], *, said: bool) -> None:
    """On stderr, unless the report has `said` them in the same place."""
    try:
        said = said and os.path.sameopenfile(sys.stdout.fileno(), sys.stderr.fileno())
    except OSError:
        said = False
    for name, error in errors.items() if not said else ():
        print(f'unskip: job "{name}": {error}', file=sys.stderr)
