"""`unskip onnx`."""

import argparse
import os

from unskip.cli import common, driving
from unskip.engine import merging, roster
from unskip.errors import JobError
from unskip.evidence.store import open_store
from unskip.model.jobs import Backend, Options
from unskip.onnx import report, trying
from unskip.report.progress import Progress


def main(arguments: argparse.Namespace) -> int:
    driving.stop_like_ctrl_c()
    workspace, jobs = common.workspace_and_jobs(arguments)
    driving.agree_to_no_sandbox(arguments)
    settings, (path, colon, name) = workspace.settings, arguments.backend.partition(":")
    module = os.path.relpath(path, workspace.root) + colon + name if path.endswith(".py") else arguments.backend
    table = workspace.targets([arguments.table])[0].path if arguments.table else ""
    backend = Backend(module, arguments.device, tuple(arguments.cases), table)
    options = Options(repeat=arguments.repeat or settings.repeat, timeout=arguments.timeout or settings.timeout)
    with open_store(workspace.root) as store, driving.fleet(workspace, arguments) as fleet, Progress() as progress:
        fleet.needs_pytest = False
        last = store.latest("run", workspace.digest)
        called = roster.call(workspace, fleet, jobs, driving.chosen(jobs, arguments), last)
        study = trying.run(workspace, store, fleet, called, backend, options, progress)
        if arguments.save:
            merging.save(store, workspace.digest, arguments.save)
    report.show(study, workspace.diff(trying.patch(workspace, study, study.proven)), arguments.format)
    driving.show_errors(study.errors, said=arguments.format == "text")
    return JobError.status if study.errors else 0
