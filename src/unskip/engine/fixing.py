"""`fix`: the proven patch, from evidence that is still current."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from unskip.engine import dossiers
from unskip.engine.fleet import Fleet
from unskip.engine.inquiry import Inquiry
from unskip.engine.workspace import Workspace
from unskip.errors import JobError, RefusedError
from unskip.evidence import keys
from unskip.evidence.carry import carry
from unskip.evidence.store import LastRun, Store, encoded
from unskip.jobs import facts
from unskip.judge import UNCONFIRMED
from unskip.judge.hearing import UNDER_WAY
from unskip.model.jobs import JobState
from unskip.model.skips import Skip, whole_id
from unskip.model.verdicts import Judgement, Result
from unskip.patch import files
from unskip.trial.bench import Progress

_RUN = 'Run "unskip run" again.'


def current_run(workspace: Workspace, store: Store, fleet: Fleet, only_job: str = "") -> LastRun:
    """The last run, provided that nothing it rests on has changed."""
    last = store.last_run()
    if last is None:
        raise RefusedError('There is no evidence yet. Run "unskip run" first.')
    if last.source != workspace.digest:
        raise RefusedError(f"The source has changed since the last run. {_RUN}")
    workspace.jobs = [state.job for state in last.jobs]
    fleet.needs_pytest = last.backend is None
    here = [s for s in last.jobs if s.origin == "here" and s.facts and only_job in ("", s.job.name)]
    for then, now in zip(here, fleet.describe([state.job for state in here])[0], strict=True):
        if then.facts != now.facts:
            raise RefusedError(
                f'The interpreter or packages of job "{now.job.name}" changed since the last run. {_RUN}'
            )
    return last


def prove(
    workspace: Workspace,
    store: Store,
    fleet: Fleet,
    last: LastRun,
    skips: Sequence[Skip],
    progress: Progress,
    only_job: str = "",
) -> Judgement:
    """Judges the skips, and confirms their patch if no run has confirmed exactly that.

    With `only_job` the edits are not those that `run` tried, so it tries them first.
    """
    last = replace(last, options=replace(last.options, quick=False, add_passes=False))
    first = Inquiry(workspace, store, last, skips, only_job=only_job).judgement()
    open_causes = (UNCONFIRMED, *UNDER_WAY) if only_job else (UNCONFIRMED,)
    if not any(verdict.cause in open_causes for verdict in first.verdicts):
        return first
    proven = [verdict.skip for verdict in first.verdicts if verdict.change or verdict.cause in open_causes]
    inquiry = Inquiry(workspace, store, last, proven, only_job=only_job)
    needed = [state for state in last.jobs if only_job in ("", state.job.name)]
    at_hand = [state.job.name for state in needed if _is_at_hand(state, workspace, fleet, last.source)]
    fleet.run(inquiry.pursue(fleet, at_hand, progress))
    for name, error in inquiry.errors.items():
        raise JobError(f'job "{name}": {error}')
    second = inquiry.judgement()
    if any(verdict.cause in open_causes for verdict in second.verdicts) and len(at_hand) < len(needed):
        name = next((run.job for run in second.wanted if run.job not in at_hand), needed[0].job.name)
        raise RefusedError(
            f'This patch must be confirmed on job "{name}", which cannot run here as it did. Run '
            f'"unskip merge" and "unskip run --job {name} --save FILE" where it can, and merge that file.'
        )
    newer = {verdict.skip.id: verdict for verdict in second.verdicts}
    return replace(second, verdicts=tuple(newer.get(verdict.skip.id, verdict) for verdict in first.verdicts))


def _is_at_hand(state: JobState, workspace: Workspace, fleet: Fleet, source: str) -> bool:
    if state.origin != "here":
        return keys.shared(source, fleet.describe([state.job])[0][0]) == keys.shared(source, state)
    lost = {name for name, value in workspace.secrets.revealed(state.job).env.items() if "***" in value}
    changed = sorted(lost | {name for name, _ in facts.inherited(state.job).items() ^ state.inherited.items()})
    if changed and state.facts:
        raise RefusedError(
            f"This patch must be confirmed, but {', '.join(changed[:5])} differs from the last run. "
            "Set the variables as they were, and try again."
        )
    return state.facts is not None


def apply(workspace: Workspace, store: Store, last: LastRun, judgement: Judgement) -> None:
    """Writes the patch, and keeps the evidence on the skips that are left."""
    lifted = judgement.changes
    patch = workspace.patcher.lift(lifted)
    dossier = dossiers.gather(workspace, Result(judgement, last.jobs, {}), others=False)
    before = workspace.skips_in(workspace.tree.sources)
    files.write(workspace.tree, patch)
    patched = Workspace(workspace.root)
    patched.jobs = workspace.jobs
    dossiers.keep_applied(workspace, dossier, patched.digest)
    edited = {whole_id(skip.id) for skip in lifted}
    renamed = {skip.id: skip.id for skip in before if skip.file not in patch}
    for file in patch.keys() & set(patched.tree.sources):
        # Twins are numbered, so an id may change. They are matched in order, where it is clear which are left.
        old = _by_text(skip for skip in before if skip.file == file and skip.id not in edited)
        new = _by_text(patched.skips_in([file]))
        for key in old.keys() & new.keys():
            renamed |= dict(zip(old[key], new[key], strict=True)) if len(old[key]) == len(new[key]) else {}
    for state in last.jobs:
        if not store.rows([now := keys.own(patched.digest, state)]):
            store.add(now, encoded(carry(store.load(keys.every(last.source, state)), renamed)))
    left = tuple(renamed[skip] for skip in last.skips if skip in renamed)
    store.remember(replace(last, source=patched.digest, skips=left, shards=()))


def _by_text(skips: Iterable[Skip]) -> dict[tuple[str, ...], list[str]]:
    found: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for skip in skips:
        found[skip.target, skip.name, skip.condition, skip.reason].append(skip.id)
    return dict(found)
