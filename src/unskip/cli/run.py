"""`unskip run`."""

import argparse
import time

from unskip.cli import common, driving
from unskip.engine import merging, roster, running
from unskip.engine.running import Errand
from unskip.errors import JobError
from unskip.evidence.store import open_store
from unskip.model.jobs import Options, Shard
from unskip.project import selection
from unskip.report import data, listing, terminal
from unskip.report.progress import Progress


def main(arguments: argparse.Namespace) -> int:
    started = time.monotonic()
    driving.stop_like_ctrl_c()
    workspace, jobs = common.workspace_and_jobs(arguments)
    driving.agree_to_no_sandbox(arguments)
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
    files = selection.files_under(targets, workspace.tree.sources)
    with open_store(workspace.root) as store, driving.fleet(workspace, arguments) as fleet, Progress() as progress:
        # An environment may define decorators, so it is built before the scan.
        called = roster.call(
            workspace, fleet, jobs, driving.chosen(jobs, arguments), store.latest("run", workspace.digest)
        )
        skips, problems = common.chosen(workspace, arguments)
        listing.problems(problems)
        named = files if any(target.path for target in targets) else []
        errand = Errand(skips, options, named, arguments.budget and started + arguments.budget)
        if arguments.shard:
            errand = running.share_of(errand, Shard(*arguments.shard), driving.durations(store, "run", arguments))
        result = running.run(workspace, store, fleet, called, errand, progress)
        if arguments.save:
            merging.save(store, workspace.digest, arguments.save)
    diff = workspace.diff(result.judgement.changes)
    if arguments.format == "json":
        data.show(data.result(result, problems, diff))
    else:
        terminal.show(result, problems, diff, time.monotonic() - started)
    driving.show_errors(result.errors, said=arguments.format == "text")
    if result.stopped == "interrupt":
        raise KeyboardInterrupt
    return JobError.status if result.errors else 0
