"""`unskip run`."""

import argparse
import signal
import sys
import time

from unskip.cli import common
from unskip.engine import running
from unskip.engine.inquiry import cores
from unskip.errors import JobError
from unskip.evidence.store import open_store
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
    workspace, jobs = common.workspace_and_jobs(arguments)
    common.agree_to_no_sandbox(arguments)
    settings = workspace.settings
    options = Options(
        repeat=arguments.repeat or settings.repeat,
        timeout=arguments.timeout or settings.timeout,
        confirm=arguments.confirm or settings.confirm,
        include=(*settings.include, *arguments.include),
        quick=arguments.quick,
        add_passes=arguments.repeat is not None,
    )
    targets = workspace.targets(arguments.targets)
    skips, problems = common.chosen(workspace, arguments)
    listing.problems(problems)
    with open_store(workspace.root) as store, Progress() as progress:
        result = running.run(
            workspace,
            store,
            skips,
            jobs,
            options,
            only=arguments.job or [job.name for job in jobs],
            named=selection.files_under(targets, workspace.tree.sources) if any(t.path for t in targets) else [],
            progress=progress,
            workers=arguments.workers or cores(),
            deadline=arguments.budget and started + arguments.budget,
        )
    diff = files.diff(workspace.tree, workspace.patcher.lift(result.judgement.changes), git.prefix(workspace.root))
    if arguments.format == "json":
        data.show(data.result(result, problems, diff))
    else:
        terminal.show(result, problems, diff, time.monotonic() - started)
    for name, error in result.errors.items() if arguments.format == "json" or not sys.stdout.isatty() else ():
        print(f'unskip: job "{name}": {error}', file=sys.stderr)
    if result.stopped == "interrupt":
        raise KeyboardInterrupt
    return JobError.status if result.errors else 0
