"""Phrases that every form of report shares."""

from collections.abc import Sequence

from unskip.model.evidence import Confirmation
from unskip.model.jobs import JobState
from unskip.model.skips import Skip


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def describe_place(state: JobState) -> str:
    facts = state.facts
    where = (
        f"{facts.implementation} {'.'.join(map(str, facts.version))}, {facts.platform} {facts.machine}" if facts else ""
    )
    notes = [where, *state.job.env, " ".join(state.job.args)]
    return ", ".join(filter(None, notes)) or "not started"


def describe_job(state: JobState) -> str:
    return f'job "{state.job.name}" ({describe_place(state)})'


def confirmed(runs: Sequence[Confirmation]) -> str:
    """How much of the suite the patch was confirmed on."""
    names = {
        "tests": "the lifted tests",
        "class": "the affected classes",
        "file": "the affected files",
        "suite": "the whole suite",
    }
    if not any(run.complete for run in runs):
        return "Its edits change nothing here."
    whole = [run for run in runs if run.complete][-1]
    wider = [run for run in runs[runs.index(whole) + 1 :] if not run.complete]
    parts = [f"{names[whole.question.scope.extent]} ({count(whole.ran, 'test')})"]
    for run in wider:
        where = names[run.question.scope.extent].replace("whole ", "")
        parts.append(f"the first {run.ran:,} of {run.total:,} tests of {where}" if run.total else f"none of {where}")
    text = f"Confirmed in the usual order on {', and on '.join(parts)}."
    return text if whole.question.scope.extent == "suite" else f"{text} For all of it, run with --confirm suite."


def duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds < 100 else f"{seconds // 60:.0f} min {seconds % 60:.0f} s"


def said(skip: Skip) -> str:
    """A skip in its author's words."""
    words = f'"{skip.reason}"' if skip.reason else f"# {skip.comment}" if skip.comment else ""
    return "  ".join(filter(None, [f"if {skip.condition}" if skip.condition else "", words]))
