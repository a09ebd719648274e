"""`fix`: the proven patch, from evidence that is still current."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from unskip.engine import running
from unskip.engine.inquiry import Inquiry, cores, evidence_key
from unskip.engine.workspace import Workspace
from unskip.errors import JobError, RefusedError
from unskip.evidence.carry import carry
from unskip.evidence.store import LastRun, Store
from unskip.jobs import facts
from unskip.judge import UNCONFIRMED
from unskip.model.skips import Skip
from unskip.model.verdicts import Judgement
from unskip.patch import files
from unskip.trial.bench import Progress

_RUN = 'Run "unskip run" again.'


def current_run(workspace: Workspace, store: Store) -> LastRun:
    """The last run, provided that nothing it rests on has changed."""
    last = store.last_run()
    if last is None:
        raise RefusedError('There is no evidence yet. Run "unskip run" first.')
    if last.source != workspace.digest:
        raise RefusedError(f"The source has changed since the last run. {_RUN}")
    workspace.jobs = [state.job for state in last.jobs]
    states, _ = running.describe(workspace, workspace.jobs)
    for then, now in zip(last.jobs, states, strict=True):
        if then.facts != now.facts:
            raise RefusedError(
                f'The interpreter or packages of job "{now.job.name}" changed since the last run. {_RUN}'
            )
    return last


def prove(workspace: Workspace, store: Store, last: LastRun, skips: Sequence[Skip], progress: Progress) -> Judgement:
    """Judges the skips, and confirms their patch if no run has confirmed exactly that."""
    last = replace(last, options=replace(last.options, quick=False))
    first = Inquiry(workspace, store, last, skips).judgement()
    if not any(verdict.cause == UNCONFIRMED for verdict in first.verdicts):
        return first
    for state in last.jobs:
        lost = {name for name, value in workspace.secrets.revealed(state.job).env.items() if "***" in value}
        if changed := sorted(lost | {name for name, _ in facts.inherited(state.job).items() ^ state.inherited.items()}):
            raise RefusedError(
                f"This patch must be confirmed, but {', '.join(changed[:5])} differs from the last run. "
                "Set the variables as they were, and try again."
            )
    proven = [v.skip for v in first.verdicts if v.change or v.cause == UNCONFIRMED]
    inquiry = Inquiry(workspace, store, last, proven)
    asyncio.run(inquiry.pursue([state.job.name for state in last.jobs], progress, cores()))
    for name, error in inquiry.errors.items():
        raise JobError(f'job "{name}": {error}')
    second = inquiry.judgement()
    newer = {verdict.skip.id: verdict for verdict in second.verdicts}
    return replace(second, verdicts=tuple(newer.get(verdict.skip.id, verdict) for verdict in first.verdicts))


def apply(workspace: Workspace, store: Store, last: LastRun, lifted: Sequence[Skip]) -> None:
    """Writes the patch, and keeps the evidence on the skips that are left."""
    patch = workspace.patcher.lift(lifted)
    before = workspace.skips_in(workspace.tree.sources)
    files.write(workspace.tree, patch)
    patched = Workspace(workspace.root)
    patched.jobs = workspace.jobs
    edited = {skip.id.partition("~")[0] for skip in lifted}
    renamed = {skip.id: skip.id for skip in before if skip.file not in patch}
    for file in patch.keys() & set(patched.tree.sources):
        # Twins are numbered, so an id may change. They are matched in order, where it is clear which are left.
        old = _by_text(skip for skip in before if skip.file == file and skip.id not in edited)
        new = _by_text(patched.skips_in([file]))
        for key in old.keys() & new.keys():
            renamed |= dict(zip(old[key], new[key], strict=True)) if len(old[key]) == len(new[key]) else {}
    for state in last.jobs:
        if not store.load(now := evidence_key(patched.digest, state)):
            store.add(now, carry(store.load(evidence_key(last.source, state)), renamed))
    left = tuple(renamed[skip] for skip in last.skips if skip in renamed)
    store.remember(replace(last, source=patched.digest, skips=left))


def _by_text(skips: Iterable[Skip]) -> dict[tuple[str, ...], list[str]]:
    found: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for skip in skips:
        found[skip.target, skip.name, skip.condition, skip.reason].append(skip.id)
    return dict(found)
