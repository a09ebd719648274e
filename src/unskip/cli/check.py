"""`unskip check`."""

import argparse
import contextlib
import sys
from dataclasses import replace

from unskip.engine import checking
from unskip.engine.workspace import Workspace
from unskip.errors import JobError
from unskip.model.changes import Review
from unskip.project import git, history
from unskip.project.state import state_folder
from unskip.report import check, data, listing


def main(arguments: argparse.Namespace) -> int:
    workspace = Workspace()
    root = workspace.root
    base = history.merge_base(root, arguments.base)
    changed = history.changed(root, base, untracked=not arguments.hook)
    before = history.contents(root, base, [file for file in changed if workspace.tree.may_hold_skips(file)])
    review, problems = checking.review(workspace, base, before)
    listing.problems(problems)
    if not arguments.hook and (state_folder(root) / "evidence.db").exists():
        review = _with_evidence(review, workspace, workspace.with_contents(before), arguments)
    if "no-new-dark" in workspace.settings.check.require and not review.jobs and not arguments.hook:
        advice = 'Run "unskip test" here, and give that of the base with --base-evidence.'
        review = replace(review, unchecked=f"`no-new-dark` needs the suite's evidence for both sides. {advice}")
    if arguments.format == "json":
        data.show(data.review(review, problems))
    elif arguments.format == "markdown":
        sys.stdout.write(check.as_markdown(review))
    elif arguments.format == "github":
        check.annotate(review, git.prefix(root))
    else:
        check.show(review)
    return 1 if review.faults else JobError.status if review.unchecked else 0


def _with_evidence(review: Review, workspace: Workspace, earlier: Workspace, arguments: argparse.Namespace) -> Review:
    from unskip.evidence.store import open_store, read_file

    given = arguments.base_evidence
    with (
        open_store(workspace.root, exclusive=False) as store,
        read_file(given) if given else contextlib.nullcontext(store) as base_store,
    ):
        if not any(suite.commit == review.base for suite in base_store.suites()):
            if given:
                print(f"warning: {given} holds no run of the suite at {review.base[:10]}.", file=sys.stderr)
            return review
        from unskip.engine import dimming

        return dimming.with_evidence(review, workspace, earlier, store, base_store)
