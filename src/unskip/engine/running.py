"""`run`: try the skips, and judge them."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from unskip.engine import roster
from unskip.engine.fleet import Fleet
from unskip.engine.inquiry import Inquiry
from unskip.engine.roster import Roster
from unskip.engine.workspace import Workspace
from unskip.evidence import durations, keys
from unskip.evidence.store import LastRun, Store
from unskip.model import shares
from unskip.model.jobs import Options, Shard
from unskip.model.shares import Durations
from unskip.model.skips import Skip
from unskip.model.verdicts import Result
from unskip.project import git
from unskip.project.state import state_folder
from unskip.trial.bench import Progress


@dataclass(frozen=True)
class Errand:
    skips: Sequence[Skip]
    options: Options
    named: Sequence[str] = ()
    """The files that the user pointed at."""
    deadline: float | None = None
    shard: Shard | None = None


def share_of(errand: Errand, shard: Shard, known: Mapping[str, Durations]) -> Errand:
    sizes = shares.summed({skip.file: {shares.name_of_skip(skip): 1}} for skip in errand.skips)
    work = shares.expected(sizes, shares.summed(known.values()))
    portions, plan = shares.split(work, shard.count)
    own = {portion.file: portion for portion in portions[shard.index - 1]}
    skips = [skip for skip in errand.skips if skip.file in own and own[skip.file].holds(shares.name_of_skip(skip))]
    return replace(errand, skips=skips, shard=replace(shard, plan=plan))


def run(workspace: Workspace, store: Store, fleet: Fleet, jobs: Roster, errand: Errand, progress: Progress) -> Result:
    last = store.latest("run", workspace.digest)
    asked, files = {skip.id for skip in errand.skips}, set(errand.named)
    if last:
        asked, files = asked | set(last.skips), files | set(last.named)
    else:
        shutil.rmtree(state_folder(workspace.root) / "cache" / "edited", ignore_errors=True)
    this = LastRun(
        workspace.digest,
        errand.options,
        jobs.states,
        tuple(sorted(asked)),
        tuple(sorted(files)),
        last.commit if last else git.commit(workspace.root),
        last.shards if last else (),
    )
    store.remember(this)
    store.prune(key for state in jobs.states for key in keys.every(this.source, state))

    inquiry = Inquiry(workspace, store, this, errand.skips, confirms=errand.shard is None)
    merged = {state.job.name for state in jobs.states if state.facts}
    inquiry.errors |= {name: error for name, error in jobs.errors.items() if name not in merged}
    stopped: Literal["", "budget", "interrupt"]
    try:
        stopped = "" if fleet.run(inquiry.pursue(fleet, jobs.at_hand, progress, errand.deadline)) else "budget"
    except KeyboardInterrupt:
        stopped = "interrupt"
    judgement = inquiry.judgement()
    errors = inquiry.errors | {run.job: jobs.errors[run.job] for run in judgement.wanted if run.job in jobs.errors}
    done = [name for name in jobs.at_hand if name not in errors and stopped != "interrupt"]
    store.remember(replace(this, shards=roster.shards_after(last, done, errand.shard)))
    # A shard's own times would make the next split differ from one machine to another.
    for name in done if not (errand.shard or stopped or errand.options.quick) and inquiry.is_news else ():
        store.note_durations("run", name, durations.of_trials(inquiry.evidence[name], {s.id: s for s in errand.skips}))
    return Result(judgement, jobs.states, errors, stopped, errand.shard)
