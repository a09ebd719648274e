"""`unskip run`."""

import argparse
import os
import signal
import sys
import time

from unskip.engine import running
from unskip.engine.inquiry import cores
from unskip.engine.workspace import Workspace
from unskip.errors import JobError, UnskipError
from unskip.evidence.store import open_store
from unskip.jobs import matrix
from unskip.model.jobs import Options
from unskip.patch import files
from unskip.project import git, selection
from unskip.report import data, listing, terminal
from unskip.report.progress import Progress


def main(arguments: argparse.Namespace) -> int:
    started = time.monotonic()
    # CI cancels a step with SIGTERM. That should keep the evidence and end the tests, as Ctrl-C does.
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    signal.signal(signal.SIGINT, signal.default_int_handler)
    workspace = Workspace()
    settings = workspace.settings
    pytest_args = [_from_root(word, workspace) for word in arguments.pytest_args]
    jobs = matrix.jobs(workspace.root, settings, arguments.python, dict(arguments.env), pytest_args)
    names = [job.name for job in jobs]
    for name in set(arguments.job) - set(names):
        raise UnskipError(f'There is no job "{name}". Choose from {", ".join(names)}, or add it to the settings.')
    options = Options(
        repeat=arguments.repeat or settings.repeat,
        timeout=arguments.timeout or settings.timeout,
        confirm=arguments.confirm or settings.confirm,
        include=(*settings.include, *arguments.include),
        quick=arguments.quick,
        add_passes=arguments.repeat is not None,
    )
    targets = workspace.targets(arguments.targets)
    skips, problems = workspace.select(targets)
    listing.problems(problems)
    with open_store(workspace.root) as store, Progress() as progress:
        result = running.run(
            workspace,
            store,
            skips,
            jobs,
            options,
            only=arguments.job or names,
            named=selection.files_under(targets, workspace.tree.modules) if any(t.path for t in targets) else [],
            progress=progress,
            workers=arguments.workers or cores(),
            deadline=arguments.budget and started + arguments.budget,
        )
    diff = files.diff(workspace.tree, workspace.patcher.lift(result.judgement.stale), git.prefix(workspace.root))
    if arguments.format == "json":
        data.show(data.result(result, problems, diff))
    else:
        terminal.show(result, problems, diff, time.monotonic() - started)
    for name, error in result.errors.items() if arguments.format == "json" or not sys.stdout.isatty() else ():
        print(f'unskip: job "{name}": {error}', file=sys.stderr)
    if result.stopped == "interrupt":
        raise KeyboardInterrupt
    return JobError.status if result.errors else 0


def _from_root(word: str, workspace: Workspace) -> str:
    """pytest runs in the root, so a path that the user gave from a folder below it is rewritten."""
    path, separator, node = word.partition("::")
    if os.path.exists(path) and not os.path.isabs(path) and os.getcwd() != str(workspace.root):
        return os.path.relpath(path, workspace.root) + separator + node
    return word
