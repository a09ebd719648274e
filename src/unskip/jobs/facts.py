"""What a job is: its interpreter's facts, and the variables that it inherits."""

import hashlib
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import msgspec

from unskip.errors import JobError
from unskip.jobs.hosts import Host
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


@dataclass(frozen=True)
class Description:
    facts: Facts
    installed: tuple[str, ...]
    computer: str
    cores: int

    @classmethod
    def of(cls, event: Mapping[str, Any]) -> "Description":
        return msgspec.convert({**event, "facts": event}, cls)


async def describe(job: Job, host: Host, *, needs_pytest: bool = True) -> Description:
    process = await host.start()
    try:
        event = await process.receive(_STARTUP)
        await process.receive(_STARTUP if event["event"] == "facts" else 0)
    finally:
        await process.stop()
    advice = "mend the job" if job.setup else "name another interpreter with --python"
    if event["event"] != "facts":
        cause = error_line(process.take_output()) or "no answer"
        raise JobError(f"{job.python} is not a working Python 3.9 or later ({cause}). Check it, or {advice}.")
    found = Description.of(event)
    if found.facts.version < (3, 9):
        raise JobError(f"{job.python} is older than Python 3.9. Upgrade it, or {advice}.")
    if needs_pytest and not found.facts.pytest:
        raise JobError(f"{job.python} has no pytest. Install it there, or {advice}.")
    if needs_pytest and re.match(r"[0-6]\.", found.facts.pytest):
        raise JobError(f"{job.python} has pytest {found.facts.pytest}. Upgrade it to 7.0 or later.")
    return found


def inherited(job: Job) -> dict[str, str]:
    """A short digest of each variable that the job takes from this shell. The values are not kept."""
    return {
        name: hashlib.sha256(os.fsencode(f"{name}={value}")).hexdigest()[:6]
        for name, value in sorted(os.environ.items())
        if not (job.setup and job.setup.is_container)
        if name not in job.env and not _VOLATILE.fullmatch(name) and not SECRET_NAME.search(name)
    }
