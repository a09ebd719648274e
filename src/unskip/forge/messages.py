"""What the bot writes."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime

from unskip.forge.tasks import Result, Task
from unskip.model.words import count, duration
from unskip.report import markdown, markup
from unskip.report.markup import code

NOT_ALLOWED = "Only the author of this pull request and people with write access can command me."


def needs_a_word(bot: str) -> str:
    return f"This is a first contribution, so nothing runs until a maintainer says `@{bot} ok to test`."


def commands(bot: str, jobs: Sequence[str]) -> str:
    rows = [
        [code(f"@{bot} run ci [{', '.join(jobs[:2])}]"), "runs those jobs on the head commit, as does `/test JOB`"],
        [code(f"@{bot} run ci [all]"), f"runs every job, as does {code(f'@{bot} test this please')}"],
        [code(f"@{bot} unskip [PATH…]"), "tries the skips, and answers with the evidence and the patch"],
    ]
    return f"Supported jobs: {names(jobs)}\n\n{markup.table(['Command', 'What it does'], rows)}"


def names(jobs: Sequence[str]) -> str:
    return markup.listed(list(map(code, jobs)), 60)


def triggered(started: Sequence[str], unknown: Sequence[str], supported: Sequence[str], sha: str) -> str:
    parts = [f"Triggered {names(started)} on {sha[:10]}."] if started else []
    if unknown:
        parts.append(f"Unknown job{'s' * (len(unknown) > 1)}: {names(unknown)}. Supported jobs: {names(supported)}.")
    return "\n\n".join(parts)


def _head(task: Task, machine: str) -> str:
    what = f"Job {code(task.job)}" if task.kind == "test" else "Trying skips:"
    # With a # before it, a forge would take the number for an issue.
    return f"{what} build {task.build} ({code(machine or task.machine)}, {task.sha[:10]})"


def started(task: Task, machine: str = "") -> str:
    return f"{_head(task, machine)} started at {datetime.fromtimestamp(task.started, UTC):%Y-%m-%d %H:%M} UTC"


def ending(result: Result) -> str:
    how = "could not run, and failed" if result.error else "failed" if result.failed else "passed"
    return f"{how} after {duration(result.seconds)}"


def finished(task: Task, result: Result) -> str:
    if result.dossier is not None:
        return f"{started(task, result.machine)}.\n\n{markdown.render(result.dossier, with_patch=True)}"
    counts = ", ".join(
        f"{number:,} {name}" for name, number in result.counts.items() if re.fullmatch("[a-z ]{1,20}", name)
    )
    rows = ([code(test), code(message)] for test, message in result.failures)
    return markup.document(
        f"{started(task, result.machine)}, and **{ending(result)}**{': ' * bool(counts)}{counts[:300]}.",
        code(result.error) if len(result.error) < 160 else markup.block(result.error[:2000]),
        markup.table(["Failing test", "Error"], rows) if result.failures else "",
    )


def title(result: Result) -> str:
    tests = sum(entry.tests for entry in result.dossier.entries) if result.dossier else 0
    return f"Turn {count(tests, 'test')} back on" if tests else "Remove skips that no longer apply"
