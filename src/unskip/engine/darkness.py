"""`dark`: the tests that check nothing on any job."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from unskip.engine.fleet import Fleet
from unskip.engine.ledger import Ledger
from unskip.engine.workspace import Workspace
from unskip.errors import UnskipError
from unskip.evidence import keys
from unskip.evidence.store import Store
from unskip.judge.dark import Darkness
from unskip.model.evidence import Census, Record
from unskip.model.jobs import Job, JobState
from unskip.model.runs import CensusRun
from unskip.model.verdicts import Dark
from unskip.model.words import count
from unskip.trial.bench import Brief, Progress


@dataclass
class Findings:
    tests: list[Dark] = field(default_factory=list)
    jobs: list[str] = field(default_factory=list)
    errors: dict[str, str] = field(default_factory=dict)
    """The jobs that could not run. They might run any test, so with one of these nothing is called dark."""
    results: dict[str, dict[str, Census]] = field(default_factory=dict)
    """By job and file, where they were asked for."""


def find(
    workspace: Workspace,
    store: Store,
    fleet: Fleet | None,
    files: Sequence[str],
    jobs: Sequence[Job],
    progress: Progress,
    *,
    only: Collection[str] = (),
    keep_results: bool = False,
) -> Findings:
    """Goes by the suite's runs on record, and takes a census where there is none. With no fleet, nothing runs."""
    tests = workspace.test_files(files)
    # A test of a base class runs wherever a subclass does.
    users = (
        {user for file in tests for user in workspace.imports.importers(file)}
        if len(files) < len(workspace.tree.modules)
        else set()
    )
    counted = sorted({*tests, *workspace.test_files(users)})
    suite = store.latest("test", workspace.digest)
    recorded = {s.job.name: s for s in (suite.jobs if suite else ()) if s.origin != "here" or fleet is None}
    own = {job.name: job for job in jobs}
    names = [name for name in {**own, **recorded} if name in (only or [name])]
    for name in sorted(set(only) - set(names)):
        raise UnskipError(f'There is no job "{name}". Choose from {", ".join({**own, **recorded})}.')
    found, darkness = Findings(), Darkness()
    for name in names:
        state = recorded.get(name)
        censuses = store.censuses(keys.every(workspace.digest, state)) if state else {}
        missing = [file for file in counted if file not in censuses or censuses[file].pending]
        if state is None or (missing and state.origin != "reported" and fleet):
            state, error = _describe(fleet, own.get(name), state, workspace.digest)
            if state is None:
                # A project with no jobs in its settings may be known by its reports alone.
                if workspace.settings.jobs or name in recorded or not recorded or only:
                    lacks = (
                        f"its evidence lacks {count(len(missing), 'file')}, as if a shard were missing; "
                        if censuses
                        else ""
                    )
                    found.errors[name] = lacks + error
                continue
            assert fleet
            censuses = store.censuses(keys.every(workspace.digest, state))
            if error := _count(workspace, store, fleet, state, counted, censuses, progress):
                found.errors[name] = error
        found.jobs.append(name)
        darkness.add(name, censuses)
        if keep_results:
            found.results[name] = {file: censuses[file] for file in tests if file in censuses}
    if not found.errors:
        wanted = set(tests)
        definitions = workspace.definitions(tests)
        every = darkness.tests(definitions, workspace.skips_in(workspace.tree.sources))
        found.tests = [test for test in every if test.file in wanted]
    return found


def _describe(
    fleet: Fleet | None, job: Job | None, merged: JobState | None, source: str
) -> tuple[JobState | None, str]:
    if fleet is None or job is None:
        return None, 'it has no evidence. Run "unskip test" on it.'
    (state,), errors = fleet.describe([job], build=merged is None)
    if merged and not errors and keys.shared(source, state) != keys.shared(source, merged):
        return None, "it has other packages here than where it ran. Merge the rest."
    return (None, errors[job.name]) if errors else (state, "")


def _count(
    workspace: Workspace,
    store: Store,
    fleet: Fleet,
    state: JobState,
    files: Sequence[str],
    censuses: dict[str, Census],
    progress: Progress,
) -> str:
    """Fills in `censuses`. Returns why the job could not run, if so."""

    def on_new(_: str, census: Record) -> None:
        assert isinstance(census, Census)
        censuses[census.file] = censuses[census.file].joined(census) if census.file in censuses else census

    name = state.job.name
    while missing := tuple(file for file in files if file not in censuses or censuses[file].pending):
        skips, reaches = workspace.around(workspace.nearby(set(missing)))
        known = {skip.id: skip for skip in workspace.skips_in(workspace.tree.sources)} | skips
        brief = Brief(workspace.secrets.revealed(state.job), known, reaches, timeout=workspace.settings.timeout)
        ledger = Ledger(workspace, store, [state], on_new)
        broken = fleet.run(fleet.carry_out([CensusRun(name, missing)], {name: brief}, ledger.record, progress))
        if broken.get(name, "") is not None:
            return broken.get(name) or ""
    return ""
