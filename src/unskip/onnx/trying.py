"""The loop for ONNX: ask the judge what is still wanted, run it, store it."""

import os
from collections.abc import Sequence
from dataclasses import replace

from unskip.engine.fleet import Fleet
from unskip.engine.ledger import Ledger
from unskip.engine.roster import Roster
from unskip.engine.workspace import Workspace
from unskip.errors import UnskipError
from unskip.evidence import keys
from unskip.evidence.store import LastRun, Store, encoded
from unskip.model.evidence import Catalog, Evidence, Outcome
from unskip.model.jobs import Backend, Options
from unskip.model.runs import CatalogRun, Run
from unskip.onnx import editing, table
from unskip.onnx.judging import Finding, Judge, Study
from unskip.onnx.table import Entry
from unskip.patch import Patch, files
from unskip.project import git
from unskip.syntax import Document
from unskip.trial.bench import Brief, Progress


def entries(workspace: Workspace, backend: Backend) -> list[Entry]:
    if not backend.table:
        return []
    try:
        document = Document.decode(workspace.tree.read(backend.table))
    except (OSError, SyntaxError, UnicodeError) as error:
        raise UnskipError(f"{backend.table} cannot be read ({error}). Mend it, and run again.") from None
    if not (found := table.read(document)):
        flaw = "has a syntax error" if document.unread else 'holds no entry like `"test_abs_cpu": {STATIC_SHAPE: {}}`'
        raise UnskipError(f"{backend.table} {flaw}. Name the file with the table.")
    return found


def _evidence(store: Store, run: LastRun) -> dict[str, Evidence]:
    return {state.job.name: store.evidence(keys.every(run.source, state)) for state in run.jobs}


def on_record(workspace: Workspace, store: Store, last: LastRun) -> Study:
    assert last.backend
    judge = Judge(last.backend, _evidence(store, last), last.options.repeat, last.options.timeout)
    return judge.study(entries(workspace, last.backend))


def run(
    workspace: Workspace,
    store: Store,
    fleet: Fleet,
    jobs: Roster,
    backend: Backend,
    options: Options,
    progress: Progress,
) -> Study:
    rows, source = entries(workspace, backend), workspace.digest
    last = store.latest("run", source) or LastRun(source, options, (), (), commit=git.commit(workspace.root))
    this = replace(last, options=options, jobs=jobs.states, backend=backend)
    store.remember(this)
    store.prune(key for state in jobs.states for key in keys.every(source, state))
    evidence, errors = _evidence(store, this), dict(jobs.errors)
    ledger = Ledger(workspace, store, this.jobs, lambda job, new: evidence[job].add(new))
    brief = Brief(workspace.jobs[0], timeout=options.timeout, session=os.urandom(4).hex(), backend=backend)
    briefs = {state.job.name: replace(brief, job=workspace.secrets.revealed(state.job)) for state in jobs.states}

    # The backend may have changed where no digest of the checkout sees it, so each job is asked first.
    wanted: list[Run] = [CatalogRun(job) for job in jobs.at_hand]
    while True:
        before = ledger.stored
        broken = fleet.run(fleet.carry_out(wanted, briefs, ledger.record, progress))
        errors |= {job: error for job, error in broken.items() if error}
        for job in (run.job for run in wanted if isinstance(run, CatalogRun) and run.job in errors):
            evidence[job].catalog = None
        study = Judge(backend, evidence, options.repeat, options.timeout).study(rows)
        runs = [run for run in study.wanted if run.job in jobs.at_hand and run.job not in errors]
        wanted = [run for run in runs if type(run) is type(runs[0])]
        if not wanted or (ledger.stored == before and not broken):
            return replace(study, errors=errors)


def patch(workspace: Workspace, study: Study, findings: Sequence[Finding]) -> Patch:
    if not findings:
        return {}
    document = Document.decode(workspace.tree.read(study.backend.table))
    wanted = {(finding.entry, finding.row): finding.variant for finding in findings}
    return {study.backend.table: editing.edit(document, study.entries, wanted).encode()}


def apply(workspace: Workspace, store: Store, last: LastRun, contents: Patch) -> None:
    """A table only says which variants to run, so what is known of them still holds."""
    files.write(workspace.tree, contents)
    patched = Workspace(workspace.root).digest
    for state in last.jobs:
        records = store.load(keys.every(last.source, state))
        kept = (r for r in records if isinstance(r, Catalog) or (isinstance(r, Outcome) and not r.lifted))
        store.add(keys.own(patched, state), encoded(kept))
    store.remember(replace(last, source=patched, skips=(), shards=()))
