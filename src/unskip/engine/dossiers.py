"""Gathers a dossier: the verdicts, each with its source, its part of the patch and its failure."""

import difflib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

from unskip.engine.workspace import Workspace
from unskip.judge.hearing import untried_verdict
from unskip.model.dossier import Dossier, Entry, JobNote
from unskip.model.skips import Skip, whole_id
from unskip.model.verdicts import Result, Verdict
from unskip.model.words import confirmed, describe_place, said
from unskip.project import memo
from unskip.syntax import Document

_LINES_AFTER = 6
_LONGEST_SOURCE = 1200
_LONGEST_FAILURE = 1500


def gather(workspace: Workspace, result: Result, *, dated: bool = False, others: bool = True) -> Dossier:
    judgement, asked = result.judgement, {verdict.skip.id for verdict in result.judgement.verdicts}
    rest = [
        untried_verdict(s) for s in workspace.skips_in(workspace.tree.sources if others else ()) if s.id not in asked
    ]
    commits = workspace.commits([verdict.skip for verdict in (*judgement.verdicts, *rest)]) if dated else {}
    hunks = dict(_hunks(workspace, judgement.verdicts))

    @cache
    def lines(file: str) -> list[str]:
        return _lines(workspace.tree.read(file))

    def entry(verdict: Verdict) -> Entry:
        skip = verdict.skip
        passes = {
            job: [t.passes for t in tallies if t.passes and not t.failure] for job, tallies in verdict.jobs.items()
        }
        failures = (
            f"{job}: {tally.test}\n{tally.failure.detail[-_LONGEST_FAILURE:] or tally.failure.message}"
            for job, tallies in verdict.jobs.items()
            for tally in tallies
            if tally.failure
        )
        return Entry(
            skip.file,
            skip.line,
            skip.target or skip.pattern,
            skip.name,
            said(skip),
            skip.issues,
            verdict.name,
            verdict.why,
            verdict.advice,
            verdict.grid,
            verdict.spread,
            verdict.change.remains if verdict.change else "",
            len({tally.test for tally in verdict.freed}),
            {job: min(some) for job, some in passes.items() if some and verdict.change},
            "\n".join(lines(skip.file)[skip.line - 1 : skip.end_line + _LINES_AFTER]).rstrip()[:_LONGEST_SOURCE],
            hunks.get(skip.id, ""),
            next(failures, ""),
            commits[skip.id].date if skip.id in commits else "",
        )

    jobs = [
        JobNote(
            name := state.job.name,
            describe_place(state),
            confirmed(judgement.confirmations.get(name, ())) if judgement.changes else "",
            result.errors.get(name, ""),
        )
        for state in result.jobs
    ]
    entries, diff = list(map(entry, judgement.verdicts)), workspace.diff(judgement.changes)
    return Dossier(workspace.root.name, entries, list(map(entry, rest)), jobs, diff, stopped=bool(result.stopped))


def _lines(content: bytes) -> list[str]:
    return Document.decode(content).data.decode().replace("\r", "").split("\n")


def _hunks(workspace: Workspace, verdicts: Sequence[Verdict]) -> Iterator[tuple[str, str]]:
    """Each file is patched once, and each hunk goes to the skips that it holds, or else to the nearest."""
    by_file: dict[str, list[Skip]] = defaultdict(list)
    for verdict in verdicts:
        by_file[verdict.skip.file] += [verdict.change] if verdict.change else []
    for file, skips in ((file, skips) for file, skips in by_file.items() if skips):
        old, new = _lines(workspace.tree.read(file)), _lines(workspace.patcher.lift(skips)[file] or b"")
        texts = defaultdict(list)
        for group in difflib.SequenceMatcher(None, old, new).get_grouped_opcodes(2):
            shown = []
            for kind, start, end, first, last in group:
                shown += [(" " if kind == "equal" else "-") + line for line in old[start:end]]
                shown += ["+" + line for line in new[first:last]] if kind != "equal" else []
            inside = [skip for skip in skips if group[0][1] < skip.line <= group[-1][2]]
            for skip in inside or [min(skips, key=lambda skip: abs(skip.line - group[0][1]))]:
                texts[whole_id(skip.id)].append("\n".join(shown))
        yield from ((skip, "\n…\n".join(parts)) for skip, parts in texts.items())


def keep_applied(workspace: Workspace, dossier: Dossier, patched: str) -> None:
    """After a `fix` its skips are gone from the source, and a report must still tell of them."""
    proven = replace(dossier, entries=[entry for entry in dossier.entries if entry.is_proven], others=[], applied=True)
    memo.save(workspace.root, "applied", (patched, with_applied(workspace, proven)))


def with_applied(workspace: Workspace, dossier: Dossier) -> Dossier:
    source, applied = memo.load(workspace.root, "applied", tuple[str, Dossier]) or ("", dossier)
    if source != workspace.digest:
        return dossier
    entries = [*applied.entries, *dossier.entries]
    return replace(
        dossier,
        entries=entries,
        jobs=applied.jobs,
        diff=applied.diff + dossier.diff,
        applied=dossier.applied or not dossier.diff,
    )
