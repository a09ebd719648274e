"""`--format json`. The fields are described in docs/json.md."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from unskip.judge import kinds
from unskip.model.changes import Review
from unskip.model.skips import Problem, Skip
from unskip.model.verdicts import Dark, Result, Suite, Tally, Verdict
from unskip.project.git import Commit

Json = dict[str, Any]
_OF_A_SKIP = ("id", "file", "line", "end_line", "idiom", "name", "effect", "target", "reason", "comment", "condition")


def show(document: Json) -> None:
    print(json.dumps(document, indent=1))


def skip(found: Skip, commits: Mapping[str, Commit] | None = None) -> Json:
    fields = {name: getattr(found, name) for name in _OF_A_SKIP}
    fields |= {"issues": found.issues, "held": kinds.held(found, ()) or None}
    if commits is not None:
        fields["commit"] = asdict(commits[found.id]) if found.id in commits else None
    return fields


def _tally(tally: Tally) -> Json:
    failure = tally.failure
    return {
        "id": tally.test,
        "passes": tally.passes,
        "failure": failure and {"status": failure.status, "message": failure.message, "detail": failure.detail},
        "obstacle": tally.obstacle or None,
    }


def verdict(found: Verdict, commits: Mapping[str, Commit] | None = None) -> Json:
    return skip(found.skip, commits) | {
        "verdict": found.name,
        "why": found.why,
        "advice": found.advice,
        "cause": found.cause,
        "passing": found.passing,
        "failing": found.failing,
        "grid": found.grid,
        "spread": found.spread or None,
        "narrowed_to": (found.change and found.change.remains) or None,
        "jobs": {job: list(map(_tally, tallies)) for job, tallies in found.jobs.items()},
    }


def dark(tests: Sequence[Dark], errors: Mapping[str, str]) -> Json:
    found = [{"id": t.test, "file": t.file, "jobs": {job: asdict(stop) for job, stop in t.jobs.items()}} for t in tests]
    return {"tests": found, "errors": errors}


def suite(found: Suite) -> Json:
    jobs = [
        {
            "name": state.job.name,
            "facts": state.facts and asdict(state.facts),
            "counts": found.counts(state.job.name),
            "failures": [{"id": test, **asdict(why)} for test, why in found.failures(state.job.name).items()],
        }
        for state in found.jobs
    ]
    return {"jobs": jobs, "errors": found.errors}


def review(found: Review, problems: Sequence[Problem]) -> Json:
    changes = [
        skip(change.skip)
        | {"change": change.kind, "before": change.before and skip(change.before), "fault": change.fault or None}
        for change in found.changes
    ]
    tests = [
        {
            "id": t.test,
            "file": t.file,
            "jobs": {job: asdict(stop) for job, stop in t.jobs.items()},
            "dark": t.is_dark,
            "fault": t.fault or None,
        }
        for t in found.dimmed
    ]
    rest = {"base": found.base, "faults": found.faults, "jobs": found.jobs, "unchecked": found.unchecked or None}
    return {"skips": changes, "tests": tests, **rest, "problems": list(map(asdict, problems))}


def listing(skips: Sequence[Skip], problems: Sequence[Problem], commits: Mapping[str, Commit] | None) -> Json:
    return {"skips": [skip(found, commits) for found in skips], "problems": list(map(asdict, problems))}


def result(found: Result, problems: Sequence[Problem], diff: bytes) -> Json:
    judgement = found.judgement
    jobs = [
        {
            "name": state.job.name,
            "python": state.job.python,
            "facts": state.facts and asdict(state.facts),
            "error": found.errors.get(state.job.name),
            "confirmed": [
                {"extent": run.question.scope.extent, "ran": run.ran, "total": run.total, "complete": run.complete}
                for run in judgement.confirmations.get(state.job.name, ())
            ],
        }
        for state in found.jobs
    ]
    return {
        "skips": list(map(verdict, judgement.verdicts)),
        "counts": Counter(each.name for each in judgement.verdicts),
        "jobs": jobs,
        "diff": diff.decode(errors="replace"),
        "problems": list(map(asdict, problems)),
        "stopped": found.stopped or None,
    }
