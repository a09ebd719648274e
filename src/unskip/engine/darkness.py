"""`dark`: the tests that check nothing on any job."""

import asyncio
from collections.abc import Sequence

from unskip.engine.inquiry import Inquiry, cores
from unskip.engine.workspace import Workspace
from unskip.evidence.store import LastRun, Store
from unskip.judge.dark import dark
from unskip.model.jobs import JobState, Options
from unskip.model.verdicts import Dark
from unskip.scan import inventory
from unskip.trial.bench import Progress


def find(
    workspace: Workspace, store: Store, files: Sequence[str], jobs: Sequence[JobState], progress: Progress
) -> tuple[list[Dark], dict[str, str]]:
    """The dark tests of these files, and the jobs that could not run. Those jobs might run any test."""
    tests = workspace.test_files(files)
    # A test of a base class runs wherever a subclass does.
    counted = sorted(
        {*tests, *workspace.test_files({user for file in tests for user in workspace.imports.importers(file)})}
    )
    run = LastRun(workspace.digest, Options(timeout=workspace.settings.timeout), tuple(jobs), ())
    inquiry = Inquiry(workspace, store, run, workspace.nearby(set(counted)))
    censuses = asyncio.run(inquiry.count(counted, progress, cores()))
    if inquiry.errors:
        return [], inquiry.errors
    modules = filter(None, map(workspace.scanner.modules.readable, tests))
    definitions = [definition for module in modules for definition in inventory.definitions(module)]
    found = dark(censuses, definitions, workspace.skips_in(workspace.tree.sources))
    return [test for test in found if test.file in set(tests)], {}
