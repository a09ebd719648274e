"""`why`: the skips on a test, and the verdicts that the stored evidence supports."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from unskip.engine import fixing
from unskip.engine.fleet import Fleet
from unskip.engine.inquiry import Inquiry
from unskip.engine.workspace import Workspace
from unskip.errors import RefusedError, UnskipError
from unskip.evidence.store import LastRun, open_store
from unskip.judge.hearing import UNTRIED, untried_verdict
from unskip.model.evidence import Census
from unskip.model.files import looks_like_tests
from unskip.model.patterns import TestIndex
from unskip.model.skips import Skip
from unskip.model.verdicts import Judgement, Result, Verdict
from unskip.model.words import count
from unskip.project.state import state_folder


def skips_near(workspace: Workspace, subject: str) -> tuple[str, set[str], list[Skip]]:
    """The end of the test's id, the files that may hold it, and every skip that could reach those."""
    path, _, test = subject.partition("::")
    if not path.endswith(".py"):
        path, test = "", subject
    files = [workspace.targets([path])[0].path] if path else workspace.tree.modules
    name = re.escape(test.partition("[")[0].rpartition("::")[2])
    defines = re.compile(rf"\b(def|class) +{name}\b".encode())
    homes = {file for file in files if defines.search(workspace.tree.peek(file))}
    homes = set(files) if path else {file for file in homes if looks_like_tests(file)} or homes
    support = workspace.imports.test_support(homes)
    if not any(defines.search(workspace.tree.peek(file)) for file in homes | support):
        raise UnskipError(f"No test is named {subject}. Give a pytest node id, a test's name, or FILE:LINE.")
    index = TestIndex(f"{file}::{test}" for file in homes)
    lists = [file for file in workspace.tree.sources if not looks_like_tests(file)]
    entries = [s for s in workspace.skips_in(lists) if s.idiom.endswith("-entry") and index.matching(s.pattern)]
    return test, homes, [*(skip for skip in workspace.nearby(homes) if not skip.idiom.endswith("-entry")), *entries]


def last_run(workspace: Workspace) -> LastRun | str:
    """The last run, or why there is none to go by."""
    if not state_folder(workspace.root).exists():
        return UNTRIED
    with open_store(workspace.root, exclusive=False) as store, Fleet(workspace) as fleet:
        try:
            return fixing.current_run(workspace, store, fleet) if store.last_run() else UNTRIED
        except RefusedError as error:
            return str(error).partition(" Run ")[0]


def last_result(workspace: Workspace) -> Result:
    """The verdicts that the evidence supports. Nothing is tried."""
    with open_store(workspace.root, exclusive=False) as store, Fleet(workspace) as fleet:
        if store.last_run() is None:
            return Result(Judgement((), (), {}), (), {})
        last = fixing.current_run(workspace, store, fleet)
        asked = set(last.skips)
        skips = [skip for skip in workspace.skips_in(workspace.tree.sources) if skip.id in asked]
        return Result(Inquiry(workspace, store, last, skips).judgement(), last.jobs, {})


def on_record(workspace: Workspace, last: LastRun | str, skips: Sequence[Skip], about: str = "") -> Judgement:
    """With `about`, only the verdicts on that test."""
    judgement = Judgement((), (), {})
    if not isinstance(last, str):
        # A skip is stale as part of a patch, so the rest of that patch is judged too.
        asked = set(last.skips)
        together = [skip for skip in workspace.skips_in(workspace.tree.sources) if skip.id in asked]
        with open_store(workspace.root, exclusive=False) as store:
            judgement = Inquiry(workspace, store, last, together).judgement()
    known = {verdict.skip.id: verdict for verdict in judgement.verdicts}
    verdicts = [
        known.get(skip.id) or untried_verdict(skip, last if isinstance(last, str) else UNTRIED) for skip in skips
    ]
    return replace(judgement, verdicts=tuple(v for v in verdicts if not about or _concerns(v, about)))


def is_named(node_id: str, test: str) -> bool:
    return bool(re.search(rf"::{re.escape(test)}($|\[|::)", node_id))


def on_each_job(results: Mapping[str, Mapping[str, Census]], test: str) -> dict[str, dict[str, str]]:
    """What the ordinary suite made of each test by that name, on each job. A census alone knows only that it runs."""

    def said(census: Census, name: str) -> str:
        stop, failure = census.tests[name], census.failures.get(name)
        status = census.status(name) if stop or failure or name in census.seconds or not census.bodies else "runs"
        again = f" after {count(census.reruns[name], 'rerun')}" if name in census.reruns else ""
        return ": ".join(filter(None, [status + again, failure.message if failure else stop.detail if stop else ""]))

    return {
        job: {name: said(census, name) for census in by_file.values() for name in census.tests if is_named(name, test)}
        for job, by_file in results.items()
    }


def _concerns(verdict: Verdict, test: str) -> bool:
    """By the evidence where there is some, and otherwise by where the skip stands."""
    if any("::" in tally.test for tally in verdict.tallies):
        return any(is_named(tally.test, test) for tally in verdict.tallies)
    path, target = test.partition("[")[0].split("::"), verdict.skip.target.split(".")
    whole_module = not verdict.skip.target and verdict.skip.idiom != "parameter" and verdict.name != "inactive"
    in_set_up = target[0] in path and target[-1].lower().startswith("setup")
    return (
        verdict.skip.idiom.endswith("-entry")
        or whole_module
        or in_set_up
        or target[-len(path) :] == path
        or target == path[: len(target)]
    )
