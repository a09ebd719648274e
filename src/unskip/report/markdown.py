"""A dossier for a pull request's body or a comment."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from unskip.model.dossier import Dossier, Entry
from unskip.model.words import count
from unskip.project.selection import issue_number
from unskip.report import markup
from unskip.report.grid import SIGNS
from unskip.report.markup import code
from unskip.report.page import COLOURS

_CONFIDENCE = 0.95
_ADDRESS = re.compile(r"https?://[\w.:-]+/[\w./#%-]+")


def rate_allowed(passes: int) -> str:
    """The highest failure rate at which this many passes in a row still come up one time in twenty."""
    return f"{1 - (1 - _CONFIDENCE) ** (1 / passes):.{0 if passes < 100 else 1}%}"


def render(dossier: Dossier, *, with_patch: bool = False) -> str:
    proven = [entry for entry in dossier.entries if entry.is_proven]
    stay = [entry for entry in dossier.entries if entry.verdict in ("needed", "flaky", "unproven")]
    counts = Counter[str](entry.verdict for entry in dossier.entries)
    summary = ", ".join(f"{counts[name]:,} {name}" for name in COLOURS if counts[name])
    patch = markup.block(dossier.diff.decode(errors="replace"), "diff") if with_patch and proven else ""
    return markup.document(
        *(_proven(proven, dossier) if proven else ["## No skip is proven stale"]),
        *(f"Job {code(job.name)} could not run: {code(job.error)}" for job in dossier.jobs if job.error),
        "The time ran out before every skip was tried." if dossier.stopped else "",
        f"Of {count(len(dossier.entries), 'skip')}: {summary}." if summary else "No skip was tried.",
        patch and markup.folded("The patch, for <code>git apply</code>", patch),
        markup.folded("Those that stay", _staying(stay, dossier)) if stay else "",
    )


def _proven(proven: Sequence[Entry], dossier: Dossier) -> Iterator[str]:
    yield f"## Turn {count(sum(entry.tests for entry in proven), 'test')} back on"
    rows = (
        [
            code(entry.site),
            code(entry.target),
            code(entry.said),
            f"narrowed to {code(entry.remains)}" if entry.remains else "removed",
            ", ".join(f"{code(job)} ×{passes}" for job, passes in entry.passes.items()) or code(entry.why),
        ]
        for entry in proven
    )
    yield markup.table(["Skip", "On", "Said", "Edit", "Passes"], rows)
    if fewest := min((passes for entry in proven for passes in entry.passes.values() if passes > 0), default=0):
        yield (
            f"Each test passed at least {count(fewest, 'time')} on each of its jobs, each in a fresh interpreter. "
            f"That still allows a failure rate of up to {rate_allowed(fewest)}, at {_CONFIDENCE:.0%} confidence."
        )
    plain = re.compile(r"[^\w\s.,()-]")
    yield "\n".join(f"- {code(job.name)} {code(job.where)}: {plain.sub('', job.confirmed)}" for job in dossier.jobs)
    yield "\n".join(list(_issues(proven, [*dossier.entries, *dossier.others]))[: markup.MOST_ROWS])


def _issues(proven: Sequence[Entry], every: Sequence[Entry]) -> Iterator[str]:
    """An issue is closed only if no skip that is left cites it."""
    left = defaultdict(list)
    for entry in (entry for entry in every if entry.verdict != "stale"):
        for number in {issue_number(issue) for issue in entry.issues}:
            left[number].append(code(entry.site))
    cited = {issue_number(issue): issue for entry in proven for issue in entry.issues}
    for number, issue in cited.items():
        is_own = re.fullmatch(r"(#|gh-?|issue ?#?)\d+", issue, re.IGNORECASE)
        name = f"#{number}" if is_own else f"<{issue}>" if _ADDRESS.fullmatch(issue) else code(issue)
        if left[number]:
            yield f"- {name} is still cited by {markup.listed(list(dict.fromkeys(left[number])))}, so it stays open."
        else:
            yield f"- Closes {name}" if is_own else f"- No skip cites {name} any more. It can be closed."


def _staying(entries: Sequence[Entry], dossier: Dossier) -> str:
    jobs = [job.name for job in dossier.jobs] if len(dossier.jobs) > 1 else []
    rows = (
        [code(entry.site), entry.verdict, *(SIGNS[entry.grid.get(job, "untried")][2] for job in jobs), code(entry.why)]
        for entry in entries
    )
    return markup.table(["Skip", "Verdict", *map(code, jobs), "Why"], rows)
