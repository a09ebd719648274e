"""Cuts a run into tasks, each with only the skips that it needs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from unskip.model.runs import AloneRun, ConfirmRun, Repeat, RepeatRun, Run, SearchRun, SurveyRun
from unskip.trial.bench import Brief, chunks

_PER_THREAD = 2
"""Tasks for each thread. Each pays for an interpreter and its imports, but a long one holds all others up."""
_LONGEST_PASS = 60.0


def cut(run: Run, threads: int) -> Sequence[Run]:
    if isinstance(run, SurveyRun):
        return [replace(run, asked={f: run.asked[f] for f in some}) for some in chunks(sorted(run.asked), threads)]
    if isinstance(run, SearchRun):
        return [replace(run, cases=run.cases[start::threads]) for start in range(min(threads, len(run.cases)))]
    if isinstance(run, AloneRun):
        trials = sorted(run.trials, key=lambda trial: trial.file)
        return [replace(run, trials=tuple(some)) for some in chunks(trials, _PER_THREAD * threads)]
    if isinstance(run, RepeatRun):
        return [replace(run, repeats=some) for some in _passes(run.repeats, threads) if some]
    return [run]


def _passes(repeats: Sequence[Repeat], threads: int) -> Iterator[tuple[Repeat, ...]]:
    # Two workers may share a machine, so a test that must take turns with itself stays in one task.
    yield from (tuple(some) for some in chunks([repeat for repeat in repeats if repeat.shares], threads))
    free = [repeat for repeat in repeats if not repeat.shares]
    most = max((repeat.passes for repeat in free), default=0)
    if any(repeat.awaits_first_trace for repeat in free):
        most = min(most, threads)
    groups = min(threads // (most or 1), int(sum(repeat.seconds for repeat in free) / _LONGEST_PASS)) + 1
    for number in range(most):
        due = [replace(r, passes=1, traced=r.traced * (number < r.traced)) for r in free if number < r.passes]
        yield from (tuple(due[start::groups]) for start in range(groups))


def trimmed(brief: Brief, run: Run) -> Brief:
    if isinstance(run, AloneRun | RepeatRun | ConfirmRun):
        if isinstance(run, ConfirmRun):
            needed = set(run.question.lifted)
        else:
            trials = run.trials if isinstance(run, AloneRun) else [repeat.trial for repeat in run.repeats]
            needed = {skip for trial in trials for skip in trial.lifted}
        return replace(brief, skips={skip: brief.skips[skip] for skip in needed}, reaches={}, liftable=frozenset())
    if isinstance(run, SurveyRun):
        reaches = {skip: reach for skip, reach in brief.reaches.items() if not reach.files.isdisjoint(run.asked)}
        skips = {skip: brief.skips[skip] for skip in reaches}
        return replace(brief, skips=skips, reaches=reaches, liftable=brief.liftable & reaches.keys())
    return brief
