"""The state of each job for one command: as it is here, or as it was on the machine that its evidence is from."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from unskip.engine.fleet import Fleet
from unskip.engine.workspace import Workspace
from unskip.evidence.store import LastRun
from unskip.model.jobs import Job, JobState, Shard


@dataclass(frozen=True)
class Roster:
    states: tuple[JobState, ...]
    at_hand: list[str]
    errors: dict[str, str]
    """The chosen jobs that cannot start here. One may have evidence from elsewhere all the same."""


def call(
    workspace: Workspace, fleet: Fleet, jobs: Sequence[Job], chosen: Collection[str], last: LastRun | None
) -> Roster:
    """Only a chosen job is built or reached over a network, unless it has evidence to check."""
    before = {state.job.name: state for state in last.jobs} if last else {}
    merged = {name: state for name, state in before.items() if state.origin != "here"}
    own, errors = fleet.describe([job for job in jobs if job.name in chosen], build=True)
    others = [job for job in jobs if job.name not in chosen and job.name not in merged]
    others = [job for job in others if not job.setup or (job.name in before and before[job.name].facts)]
    found = {state.job.name: state for state in (*own, *fleet.describe_beside(others)) if state.facts}
    states = (found.get(job.name) or merged.get(job.name) or workspace.unstarted(job) for job in jobs)
    return Roster(tuple(states), [name for name in chosen if name not in errors], errors)


def shards_after(last: LastRun | None, jobs: Collection[str], shard: Shard | None) -> tuple[Shard, ...]:
    """A new split, or a run of the whole, takes the place of an old one."""
    fitting = (shard.count, shard.plan) if shard else None
    kept = [old for old in (last.shards if last else ()) if old.job not in jobs or (old.count, old.plan) == fitting]
    return tuple(dict.fromkeys([*kept, *(replace(shard, job=job) for job in jobs if shard)]))
