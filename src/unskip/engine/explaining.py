"""`why`: the skips on a test, and the verdicts that the stored evidence supports. Nothing is run."""

import re
from collections.abc import Sequence
from dataclasses import replace

from unskip.engine import fixing
from unskip.engine.inquiry import Inquiry
from unskip.engine.workspace import Workspace
from unskip.errors import RefusedError, UnskipError
from unskip.evidence.store import open_store, state_folder
from unskip.judge import kinds
from unskip.judge.hearing import held_verdict
from unskip.model.files import looks_like_tests
from unskip.model.jobs import JobState
from unskip.model.skips import Skip
from unskip.model.verdicts import Judgement, Verdict


def skips_near(workspace: Workspace, subject: str) -> tuple[str, list[Skip]]:
    """The end of the test's id, and every skip that could reach its file."""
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
    return test, workspace.nearby(homes)


def on_record(workspace: Workspace, skips: Sequence[Skip], about: str = "") -> tuple[Judgement, Sequence[JobState]]:
    """With `about`, only the verdicts on that test."""
    wanted, jobs = {skip.id for skip in skips}, tuple[JobState, ...]()
    untried = "It has not been tried yet."
    judgement = Judgement((), (), {})
    if state_folder(workspace.root).exists():
        with open_store(workspace.root, exclusive=False) as store:
            try:
                last = fixing.current_run(workspace, store)
            except RefusedError as error:
                untried = str(error).partition(" Run ")[0]
            else:
                # A skip is stale as part of a patch, so the rest of that patch is judged too.
                asked = set(last.skips)
                together = [skip for skip in workspace.skips_in(workspace.tree.modules) if skip.id in asked]
                judgement, jobs = Inquiry(workspace, store, last, together).judgement(), last.jobs
    known = {verdict.skip.id: verdict for verdict in judgement.verdicts if verdict.skip.id in wanted}
    verdicts = [known.get(skip.id) or _untried(skip, untried) for skip in skips]
    return replace(judgement, verdicts=tuple(v for v in verdicts if not about or _concerns(v, about))), jobs


def _untried(skip: Skip, why: str) -> Verdict:
    if held := kinds.held(skip, ()):
        return held_verdict(skip, held)
    return Verdict(skip, "unproven", why, f'Run "unskip run {skip.site}".', "not tried yet")


def _concerns(verdict: Verdict, test: str) -> bool:
    """By the evidence where there is some, and otherwise by where the skip stands."""
    named = re.compile(rf"::{re.escape(test)}($|\[|::)")
    if any("::" in tally.test for tally in verdict.tallies):
        return any(named.search(tally.test) for tally in verdict.tallies)
    path, target = test.partition("[")[0].split("::"), verdict.skip.target.split(".")
    whole_module = not verdict.skip.target and verdict.skip.idiom != "parameter" and verdict.name != "inactive"
    in_set_up = target[0] in path and target[-1].lower().startswith("setup")
    return whole_module or in_set_up or target[-len(path) :] == path or target == path[: len(target)]
