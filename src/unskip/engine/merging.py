"""`merge` and `--save`: evidence on its way from one machine to another."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import get_args

from unskip.engine.workspace import Workspace
from unskip.errors import RefusedError, UnskipError
from unskip.evidence import durations, junit, keys
from unskip.evidence.store import KINDS, Command, LastRun, Row, Store, encoded, read_file, temporary_store, write_file
from unskip.model.jobs import Job, JobState, Options, Shard
from unskip.project import git

_COMMANDS: tuple[Command, ...] = get_args(Command)


@dataclass
class Merged:
    jobs: dict[Command, list[str]] = field(default_factory=dict)
    added: int = 0
    gaps: list[str] = field(default_factory=list)
    """A sentence on each split that is not whole."""


def save(store: Store, source: str, path: Path) -> None:
    """Writes all that is known of this source, and the durations."""
    with write_file(path) as file:
        for command in _COMMANDS:
            for job, times in store.durations(command).items():
                file.note_durations(command, job, times)
            if run := store.latest(command, source):
                file.remember(run, command)
                for state in run.jobs:
                    file.add(keys.own(source, state), store.rows(keys.every(source, state), KINDS[command]))


def merge(workspace: Workspace, store: Store, paths: Sequence[Path], job: str | None) -> Merged:
    """`job` names the job of the JUnit reports. Nothing is stored unless every file fits."""
    source, merged = workspace.digest, Merged()
    runs = {command: store.latest(command, source) for command in _COMMANDS}
    with temporary_store() as staged:
        for path in sorted(set(paths)):
            for command, run, rows in _read(workspace, path, job):
                before = runs[command] or replace(run, jobs=(), commit=git.head(workspace.root))
                runs[command] = _joined(before, run, path)
                merged.jobs[command] = sorted({*merged.jobs.get(command, ()), run.jobs[0].job.name})
                staged.add(keys.shared(source, run.jobs[0]), rows)
        for command, names in merged.jobs.items():
            joined = runs[command]
            assert joined
            for state in (state for state in joined.jobs if state.job.name in names):
                key, kinds = keys.shared(source, state), KINDS[command]
                known = set(store.rows([key], kinds))
                store.add(key, new := [row for row in staged.rows([key], kinds) if row not in known])
                merged.added += len(new)
            gaps = dict(_gaps(joined.shards, command))
            merged.gaps += gaps.values()
            store.remember(_with_every_job(joined, workspace) if command == "run" else joined, command)
            for state in (state for state in joined.jobs if state.job.name in set(names) - gaps.keys()):
                _note_durations(workspace, store, command, joined, state)
    return merged


def _read(workspace: Workspace, path: Path, job: str | None) -> Iterator[tuple[Command, LastRun, list[Row]]]:
    """The evidence in a file, one job at a time."""
    if not path.is_file():
        raise UnskipError(f"{path} is no file. Name files that --save wrote, or JUnit XML. Nothing was merged.")
    with open(path, "rb") as stream:
        is_evidence = stream.read(6) == b"SQLite"
    source = workspace.digest
    if not is_evidence:
        suites = junit.read(path, workspace.tree.modules)
        for suite, censuses in suites.items():
            name = job or (suite if suite in workspace.settings.jobs else path.stem)
            state = JobState(Job(name, ""), None, {}, origin="reported")
            rows = encoded(map(workspace.secrets.scrubbed, censuses.values()))
            yield "test", LastRun(source, Options(), (state,), ()), rows
        return
    with read_file(path) as file:
        runs = {command: run for command in _COMMANDS if (run := file.latest(command, source))}
        if not runs:
            raise RefusedError(_mismatch(path, file.last_run() or next(iter(file.suites()), None), workspace))
        for command, run in runs.items():
            for state in run.jobs:
                shards = tuple(shard for shard in run.shards if shard.job == state.job.name)
                if (rows := file.rows(keys.every(source, state), KINDS[command])) or shards:
                    origin = "elsewhere" if state.origin == "here" else state.origin
                    yield (
                        command,
                        replace(run, jobs=(replace(state, origin=origin, inherited={}),), shards=shards),
                        rows,
                    )


def _mismatch(path: Path, run: LastRun | None, workspace: Workspace) -> str:
    if run is None:
        return f"{path} holds no evidence. Nothing was merged."
    theirs, ours = (commit[:10] or "unknown" for commit in (run.commit, git.commit(workspace.root)))
    if theirs == ours:
        return f"{path} is from the same commit ({ours}), but its files differ. Nothing was merged."
    return f"{path} is from a different commit: {theirs}, where this checkout is at {ours}. Nothing was merged."


def _joined(before: LastRun, new: LastRun, path: Path) -> LastRun:
    (state,), states = new.jobs, {state.job.name: state for state in before.jobs}
    name, old = state.job.name, states.get(state.job.name)
    is_same = old is not None and keys.shared(new.source, old) == keys.shared(new.source, state)
    if old and not is_same and old.origin == state.origin:
        raise RefusedError(
            f'{path} ran job "{name}" with {_difference(old, state)} than the evidence before it, and results are '
            "never pooled. Nothing was merged. Make them alike, or make them two jobs."
        )
    # Unskip's own run says more than a report of the same job.
    is_weaker = old is not None and state.origin == "reported" and state.facts is None and old.facts is not None
    states[name] = old if old and (is_same or is_weaker) else state
    options = (before.options, new.options)
    return replace(
        before,
        options=replace(
            max(options, key=lambda each: (each.repeat, repr(each))),
            include=tuple(sorted({kind for each in options for kind in each.include})),
            timeout=min(each.timeout for each in options),
        ),
        jobs=tuple(states[name] for name in sorted(states)),
        skips=tuple(sorted({*before.skips, *new.skips})),
        backend=before.backend or new.backend,
        named=tuple(sorted({*before.named, *new.named})),
        shards=tuple(sorted({*before.shards, *new.shards}, key=repr)),
    )


def _difference(one: JobState, other: JobState) -> str:
    if packages := sorted(set(one.installed) ^ set(other.installed)):
        return f"other packages ({', '.join(packages[:4])})"
    return (
        "other variables or arguments"
        if (one.job.env, one.job.args) != (other.job.env, other.job.args)
        else "another Python or platform"
    )


def _with_every_job(run: LastRun, workspace: Workspace) -> LastRun:
    """A job that sent nothing still needs evidence before a skip goes."""
    states = {job.name: workspace.unstarted(job) for job in workspace.jobs}
    return replace(run, jobs=tuple((states | {state.job.name: state for state in run.jobs}).values()))


def _gaps(shards: Iterable[Shard], command: Command) -> Iterator[tuple[str, str]]:
    splits: dict[str, dict[tuple[int, str], set[int]]] = defaultdict(lambda: defaultdict(set))
    for shard in shards:
        splits[shard.job][shard.count, shard.plan].add(shard.index)
    for job, present in splits.items():
        if any(len(indexes) == count for (count, _), indexes in present.items()):
            continue
        if len(present) > 1:
            yield (
                job,
                (
                    f'The shards of `{command}` on job "{job}" were split in {len(present)} different ways, so '
                    "some work may be missing. Give each the same count, targets and durations."
                ),
            )
            continue
        (((count, _), indexes),) = present.items()
        missing = [f"{index}/{count}" for index in range(1, count + 1) if index not in indexes]
        verb = "s {} are" if len(missing) > 1 else " {} is"
        yield job, f'Shard{verb.format(", ".join(missing))} missing from `{command}` on job "{job}".'


def _note_durations(workspace: Workspace, store: Store, command: Command, run: LastRun, state: JobState) -> None:
    where = keys.every(run.source, state)
    if command == "test" and state.facts:
        store.note_durations(command, state.job.name, durations.of_suite(store.censuses(where).values()))
    elif command == "run" and not run.options.quick:
        asked = set(run.skips)
        skips = {skip.id: skip for skip in workspace.skips_in(workspace.tree.sources) if skip.id in asked}
        store.note_durations(command, state.job.name, durations.of_trials(store.evidence(where), skips))
