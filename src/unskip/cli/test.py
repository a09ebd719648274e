"""`unskip test`."""

import argparse
import time

from unskip.cli import common, driving
from unskip.engine import merging, roster, testing
from unskip.engine.fleet import Fleet
from unskip.errors import JobError
from unskip.evidence import junit
from unskip.evidence.store import open_store
from unskip.model.jobs import Shard
from unskip.project import selection
from unskip.project.state import state_folder
from unskip.report import data, suite
from unskip.report.progress import Progress


def main(arguments: argparse.Namespace) -> int:
    started = time.monotonic()
    driving.stop_like_ctrl_c()
    workspace, jobs = common.workspace_and_jobs(arguments)
    targets, names = workspace.targets(arguments.targets), driving.chosen(jobs, arguments)
    files = selection.files_under(targets, workspace.tree.modules)
    with (
        open_store(workspace.root) as store,
        Fleet(workspace, arguments.workers, sandboxed=False) as fleet,
        Progress() as progress,
    ):
        result = testing.run(
            workspace,
            store,
            fleet,
            roster.call(workspace, fleet, [job for job in jobs if job.name in names], names, None),
            progress,
            named=files if any(target.path for target in targets) else None,
            timeout=arguments.timeout,
            shard=arguments.shard and Shard(*arguments.shard),
            known=driving.durations(store, "test", arguments),
        )
        if arguments.save:
            merging.save(store, workspace.digest, arguments.save)
    report = arguments.junit_xml or state_folder(workspace.root) / "junit.xml"
    junit.write(report, {job: by_file.values() for job, by_file in result.censuses.items()})
    if arguments.format == "json":
        data.show(data.suite(result))
    else:
        suite.show(result, time.monotonic() - started)
    driving.show_errors(result.errors, said=arguments.format == "text")
    return JobError.status if result.errors else int(result.failed)
