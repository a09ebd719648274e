"""`run`: try the skips, and judge them."""

import asyncio
import shutil
from collections.abc import Sequence
from typing import Literal

from unskip.engine.inquiry import Inquiry
from unskip.engine.workspace import Workspace
from unskip.errors import JobError
from unskip.evidence.store import LastRun, Store
from unskip.jobs import facts
from unskip.model.jobs import Job, JobState, Options
from unskip.model.skips import Skip
from unskip.model.verdicts import Result
from unskip.project.state import state_folder
from unskip.trial.bench import Progress


def describe(workspace: Workspace, jobs: Sequence[Job]) -> tuple[list[JobState], dict[str, str]]:
    """Each job as it is now, with its secrets concealed, and the errors of those that cannot start."""
    errors, secrets = {}, workspace.secrets

    async def one(job: Job) -> JobState:
        try:
            found = await facts.describe(secrets.revealed(job), workspace.root)
            return JobState(secrets.concealed(job), found, facts.inherited(job))
        except JobError as error:
            errors[job.name] = str(error)
            return JobState(secrets.concealed(job), None, {})

    async def every() -> list[JobState]:
        return await asyncio.gather(*map(one, jobs))

    return asyncio.run(every()), errors


def run(
    workspace: Workspace,
    store: Store,
    selected: Sequence[Skip],
    jobs: Sequence[Job],
    options: Options,
    *,
    only: Sequence[str],
    named: Sequence[str],
    progress: Progress,
    workers: int,
    deadline: float | None,
) -> Result:
    states, errors = describe(workspace, jobs)
    last = store.last_run()
    asked, files = {skip.id for skip in selected}, set(named)
    if last and last.source == workspace.digest:
        asked, files = asked | set(last.skips), files | set(last.named)
    else:
        shutil.rmtree(state_folder(workspace.root) / "cache" / "edited", ignore_errors=True)
    this = LastRun(workspace.digest, options, tuple(states), tuple(sorted(asked)), tuple(sorted(files)))
    store.remember(this)

    inquiry = Inquiry(workspace, store, this, selected)
    store.prune(inquiry.keys)
    inquiry.errors |= {name: error for name, error in errors.items() if name in only}
    stopped: Literal["", "budget", "interrupt"]
    try:
        stopped = "" if asyncio.run(inquiry.pursue(only, progress, workers, deadline)) else "budget"
    except KeyboardInterrupt:
        stopped = "interrupt"
    return Result(inquiry.judgement(), states, inquiry.errors, stopped)
