"""What a job is: its interpreter's facts, and the variables that it inherits."""

import hashlib
import os
import re
from pathlib import Path

import msgspec

from unskip.errors import JobError
from unskip.jobs.process import Process
from unskip.jobs.secrets import SECRET_NAME
from unskip.model.jobs import Facts, Job
from unskip.probe.outcomes import error_line

_STARTUP = 120
# These differ from one shell or CI run to the next, and say nothing of the job.
_VOLATILE = re.compile(
    r"_|(OLD)?PWD|SHLVL|PS\d|LINES|COLUMNS|NO_COLOR|FORCE_COLOR|HOSTNAME|WINDOWID|STY|PYTEST_CURRENT_TEST"
    r"|(COLOR|I)?TERM\w*|(SSH|TMUX|XDG_SESSION|DBUS|VSCODE|KITTY|WT|GPG|DIRENV|UV|UNSKIP)\w*"
    r"|(GITHUB|GITEA|ACTIONS|RUNNER|CI|BUILD|BUILDKITE|CIRCLE|JENKINS)_\w*|INVOCATION_ID|JOURNAL_STREAM"
    r"|\w*_PID"
)


async def describe(job: Job, root: Path) -> Facts:
    process = await Process.start(job, root, "describe", {})
    try:
        event = await process.receive(_STARTUP)
        await process.receive(_STARTUP if event["event"] == "facts" else 0)
    finally:
        await process.stop()
    if event["event"] != "facts":
        cause = error_line(process.take_output()) or "no answer"
        raise JobError(f"{job.python} is not a working Python 3.9 or later ({cause}). Name one with --python.")
    facts = msgspec.convert(event, Facts)
    if facts.version < (3, 9):
        raise JobError(f"{job.python} is older than Python 3.9. Name a newer interpreter with --python.")
    if not facts.pytest:
        raise JobError(f"{job.python} has no pytest. Install it there, or name another interpreter with --python.")
    if re.match(r"[0-6]\.", facts.pytest):
        raise JobError(f"{job.python} has pytest {facts.pytest}. Upgrade it to 7.0 or later.")
    return facts


def inherited(job: Job) -> dict[str, str]:
    """A short digest of each variable that the job takes from this shell. The values are not kept."""
    return {
        name: hashlib.sha256(os.fsencode(f"{name}={value}")).hexdigest()[:6]
        for name, value in sorted(os.environ.items())
        if name not in job.env and not _VOLATILE.fullmatch(name) and not SECRET_NAME.search(name)
    }
