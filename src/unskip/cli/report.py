"""`unskip report`."""

import argparse
import contextlib
import sys
from collections.abc import Callable
from functools import partial

from unskip.engine import dossiers, explaining, fixing
from unskip.engine.fleet import Fleet
from unskip.engine.workspace import Workspace
from unskip.evidence.store import open_store
from unskip.model.verdicts import Result
from unskip.report import data, html, markdown, terminal


def main(arguments: argparse.Namespace) -> int:
    workspace = Workspace()
    show = _of_onnx(workspace) or partial(_of_skips, workspace, explaining.last_result(workspace))
    path = arguments.output
    by_suffix = {".html": "html", ".htm": "html", ".json": "json", ".txt": "text"}.get(path.suffix) if path else None
    form = arguments.format or by_suffix or "markdown"
    if not path:
        show(form)
        return 0
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "w", encoding="utf-8", errors="backslashreplace") as stream, contextlib.redirect_stdout(stream):
        show(form)
    print(f"Wrote {path}.", file=sys.stderr)
    return 0


def _of_onnx(workspace: Workspace) -> Callable[[str], None] | None:
    with open_store(workspace.root, exclusive=False) as store, Fleet(workspace) as fleet:
        if not (last := store.last_run()) or not last.backend:
            return None
        from unskip.onnx import report, trying

        study = trying.on_record(workspace, store, fixing.current_run(workspace, store, fleet))
    return partial(report.show, study, workspace.diff(trying.patch(workspace, study, study.proven)))


def _of_skips(workspace: Workspace, result: Result, form: str) -> None:
    if form == "json":
        data.show(data.result(result, (), workspace.diff(result.judgement.changes)))
    elif form == "text":
        terminal.show(result, (), workspace.diff(result.judgement.changes), None)
    else:
        dossier = dossiers.with_applied(workspace, dossiers.gather(workspace, result, dated=form == "html"))
        sys.stdout.write(html.render(dossier) if form == "html" else markdown.render(dossier))
