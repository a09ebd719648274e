"""`unskip fix`."""

import argparse
import sys
from collections.abc import Sequence

from unskip.cli import driving
from unskip.engine import fixing
from unskip.engine.fleet import Fleet
from unskip.engine.workspace import Workspace
from unskip.errors import RefusedError, UnskipError
from unskip.evidence.store import LastRun, Store, open_store
from unskip.judge import kinds
from unskip.judge.hearing import STUCK
from unskip.model.skips import Skip
from unskip.model.words import count
from unskip.patch import files
from unskip.project import state
from unskip.project.selection import Target
from unskip.report.page import Page
from unskip.report.progress import Progress


def main(arguments: argparse.Namespace) -> int:
    workspace = Workspace()
    targets = workspace.targets(arguments.targets)
    if arguments.force or arguments.keep:
        return _without_evidence(workspace, targets, arguments)
    only_job = arguments.only_job
    arguments.job = [only_job] if only_job else []
    driving.chosen(workspace.jobs, arguments)
    with open_store(workspace.root) as store, Fleet(workspace) as fleet:
        last = fixing.current_run(workspace, store, fleet, only_job)
        if last.backend:
            return _table(workspace, store, last, targets, arguments)
        named = {skip.id for target in targets if target.line for skip in workspace.select([target])[0]}
        wanted = named | set(last.skips)
        skips = [skip for skip in workspace.select(targets)[0] if skip.id in wanted]
        with Progress() as progress:
            judgement = fixing.prove(workspace, store, fleet, last, skips, progress, only_job)
        for verdict in judgement.verdicts:
            if verdict.skip.id in named and not verdict.change:
                raise RefusedError(
                    f"{verdict.skip.site} is {verdict.name}, so nothing was changed. {verdict.why.rstrip('.')}. "
                    "To lift it all the same, use --force."
                )
        stale = judgement.changes
        for verdict in (verdict for verdict in judgement.verdicts if verdict.cause == STUCK):
            print(f"{verdict.skip.site} stays. {verdict.why} {verdict.advice}", file=sys.stderr)
        if not stale:
            print('No skip is proven stale or too wide, so there is nothing to fix. See "unskip run".', file=sys.stderr)
        elif arguments.diff:
            sys.stdout.buffer.write(workspace.diff(stale))
        else:
            fixing.apply(workspace, store, last, judgement)
            _print_done(stale, "Removed or narrowed {}" if any(skip.remains for skip in stale) else "Removed {}")
    return 0


def _table(
    workspace: Workspace, store: Store, last: LastRun, targets: Sequence[Target], arguments: argparse.Namespace
) -> int:
    from unskip.onnx import report, trying

    if arguments.only_job:
        raise UnskipError("A table has no place for a job's condition, so --only-job does not go with it.")
    study = trying.on_record(workspace, store, last)
    named = [f for f in study.findings if f.is_proven and all(t.holds(study.backend.table) for t in targets)]
    proven = [f for f in named if not targets or any(t.line is None or t.line in f.entry.lines for t in targets)]
    if not proven:
        print(
            'No row is proven to be restored or widened, so there is nothing to fix. See "unskip onnx --table".',
            file=sys.stderr,
        )
    elif arguments.diff:
        sys.stdout.buffer.write(workspace.diff(trying.patch(workspace, study, proven)))
    else:
        trying.apply(workspace, store, last, trying.patch(workspace, study, proven))
        report.show_done(study, proven)
    return 0


def _without_evidence(workspace: Workspace, targets: Sequence[Target], arguments: argparse.Namespace) -> int:
    if not targets or any(target.line is None for target in targets):
        raise UnskipError(f"--{'force' if arguments.force else 'keep'} takes only FILE:LINE. Name each skip.")
    skips, _ = workspace.select(targets)
    # Where skips share a line, as in a row's list of decorators, one that is held stays.
    liftable = {(skip.file, skip.line) for skip in skips if not kinds.held(skip, ())}
    skips = [skip for skip in skips if not (kinds.held(skip, ()) and (skip.file, skip.line) in liftable)]
    for skip in (skip for skip in skips if skip.hold == "taken" and arguments.force):
        raise RefusedError(f"{skip.site} would get a name that another test has. Rename one of them first.")
    patch = workspace.patcher.lift(skips) if arguments.force else workspace.patcher.keep(skips)
    if arguments.diff:
        sys.stdout.buffer.write(workspace.diff(patch))
    else:
        with state.locked(workspace.root):
            files.write(workspace.tree, patch)
        _print_done(skips, "Removed {}, with no evidence" if arguments.force else "Marked {} to keep")
    return 0


def _print_done(skips: Sequence[Skip], summary: str) -> None:
    page = Page()
    for skip in skips:
        page.line(
            (f"{skip.site}  ", "cyan"),
            skip.target or "(module)",
            f"  (narrowed to {skip.remains})" * bool(skip.remains),
        )
    what = f"{count(len(skips), 'skip')} in {count(len({skip.file for skip in skips}), 'file')}"
    page.line((summary.format(what) + ".", "bold"))
