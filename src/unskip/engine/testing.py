"""`test`: the ordinary suite on each job, with every skip in place."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from unskip.engine import roster
from unskip.engine.fleet import Fleet
from unskip.engine.ledger import Ledger
from unskip.engine.roster import Roster
from unskip.engine.workspace import Workspace
from unskip.evidence import durations, keys
from unskip.evidence.store import LastRun, Store
from unskip.model import shares
from unskip.model.evidence import Census, Record
from unskip.model.jobs import JobState, Options, Shard
from unskip.model.runs import SuiteRun
from unskip.model.shares import Durations
from unskip.model.skips import Reach, Skip
from unskip.model.verdicts import Suite
from unskip.project import git
from unskip.scan import returns
from unskip.trial import results
from unskip.trial.bench import Brief, Progress


def early_returns(workspace: Workspace, files: Sequence[str]) -> tuple[dict[str, Skip], dict[str, Reach]]:
    hinted = (file for file in workspace.with_support(set(files)) if returns.EXIT.search(workspace.tree.peek(file)))
    skips = {skip.id: skip for skip in workspace.skips_in(hinted) if results.is_exit(skip)}
    return skips, workspace.reaches(skips.values())


def remember(workspace: Workspace, store: Store, states: Sequence[JobState], shard: Shard | None = None) -> None:
    """Adds these jobs to those whose suite is on record for this source."""
    last = store.latest("test", workspace.digest)
    every = {state.job.name: state for state in (*(last.jobs if last else ()), *states)}
    shards = roster.shards_after(last, [state.job.name for state in states], shard)
    run = LastRun(workspace.digest, Options(), tuple(every.values()), (), (), git.head(workspace.root), shards)
    store.remember(run, "test")
    store.prune(key for state in run.jobs for key in keys.every(run.source, state))


def run(
    workspace: Workspace,
    store: Store,
    fleet: Fleet,
    jobs: Roster,
    progress: Progress,
    *,
    named: Sequence[str] | None,
    timeout: float,
    shard: Shard | None,
    known: Mapping[str, Durations],
) -> Suite:
    """`named` holds the files that the user pointed at. None stands for the whole suite."""
    tree, states = workspace.tree, [state for state in jobs.states if state.job.name in jobs.at_hand]
    candidates = tree.modules if named is None else named
    scripts = {state.job.name: set(tree.matching(state.job.scripts)) & set(candidates) for state in states}
    files = sorted({*workspace.test_files(candidates), *(file for some in scripts.values() for file in some)})
    sizes = {file: {"*": float(len(tree.peek(file)) + 1)} for file in files}
    work = shares.expected(sizes, shares.summed(known.values()))
    every, plan = shares.split(work, shard.count if shard else 1)
    portions = every[shard.index - 1 if shard else 0]
    suite = Suite(
        states, {state.job.name: {} for state in states}, dict(jobs.errors), shard and replace(shard, plan=plan)
    )

    def on_new(job: str, census: Record) -> None:
        assert isinstance(census, Census)
        suite.censuses[job][census.file] = census

    def wanted(job: str) -> SuiteRun:
        left = [portion for portion in portions if portion.file not in suite.censuses[job]]
        return SuiteRun(
            job,
            tuple(portion for portion in left if portion.file not in scripts[job]),
            tuple(portion.file for portion in left if portion.file in scripts[job]),
            others=named is None and (shard is None or shard.index == 1),
            known=(*files, *suite.censuses[job]),
        )

    ledger = Ledger(workspace, store, states, on_new)
    for state in states if named is None and shard is None else ():
        store.forget_censuses(keys.every(workspace.digest, state))
    skips, reaches = early_returns(workspace, [portion.file for portion in portions])
    brief = Brief(workspace.jobs[0], skips, reaches, named=named or (), timeout=timeout, seed=0)
    briefs = {state.job.name: replace(brief, job=workspace.secrets.revealed(state.job)) for state in states}
    pending = list(briefs)
    while pending:
        broken = fleet.run(fleet.carry_out(list(map(wanted, pending)), briefs, ledger.record, progress))
        suite.errors |= {job: error for job, error in broken.items() if error}
        pending = [job for job, error in broken.items() if not error]
    remember(workspace, store, [state for state in states if state.job.name not in suite.errors], suite.shard)
    for job in suite.censuses.keys() - suite.errors.keys() if shard is None else ():
        store.note_durations("test", job, durations.of_suite(suite.censuses[job].values()))
    return suite
