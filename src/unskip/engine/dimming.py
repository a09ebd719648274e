"""The part of `check` that needs evidence: the tests that stopped running on a job."""

from collections import defaultdict
from dataclasses import replace

from unskip.engine import checking, darkness
from unskip.engine.workspace import Workspace
from unskip.evidence import keys
from unskip.evidence.store import Store
from unskip.judge import changes
from unskip.model.changes import Dimmed, Review
from unskip.model.evidence import Stop
from unskip.trial.bench import Quiet


def with_evidence(review: Review, workspace: Workspace, earlier: Workspace, store: Store, base_store: Store) -> Review:
    base = next((suite for suite in base_store.suites() if suite.commit == review.base), None)
    head = store.latest("test", workspace.digest)
    now = {state.job.name: state for state in head.jobs} if head else {}
    then = {state.job.name: state for state in base.jobs if state.job.name in now} if base else {}
    if not base or not then:
        return review
    has, had = checking.lookup(workspace), checking.lookup(earlier)

    def place(test: str) -> tuple[str, str]:
        file, _, name = test.partition("[")[0].partition("::")
        return file, name.replace("::", ".")

    stops: dict[tuple[str, str], dict[str, Stop]] = defaultdict(dict)
    known: set[str] = set()
    for job, state in then.items():
        before = base_store.censuses(keys.every(base.source, state))
        after = store.censuses(keys.every(workspace.digest, now[job]))
        for test, file, stop in changes.stopped(before, after, lambda test: has(*place(test))):
            stops[test, file][job] = stop
        # A test of a file that has gone is known by the rest of its id, as it may have moved.
        for file, census in before.items():
            known.update(test if has(file, "") else test.partition("::")[2] for test in census.tests)
    dark = darkness.find(workspace, store, None, workspace.tree.modules, (), Quiet()).tests
    for each in dark:
        if known.isdisjoint((each.test, each.test.partition("::")[2])) and not had(*place(each.test)):
            stops[each.test, each.file] = each.jobs
    ids, require = {test.test for test in dark}, workspace.settings.check.require
    dimmed = [changes.judged(Dimmed(*key, jobs, key[0] in ids), require) for key, jobs in sorted(stops.items())]
    return replace(review, dimmed=dimmed, jobs=list(then))
