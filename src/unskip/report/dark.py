"""`dark` on the terminal: the tests that share a cause stand together, the largest groups first."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from unskip.model.evidence import Stop
from unskip.model.verdicts import Dark
from unskip.model.words import count
from unskip.report.page import Page

_MOST_GROUPS = 5
# What pytest's own summary does not show comes first.
_HEADINGS = {
    "returns early": "Reported as passed, but they return before any check",
    "swallowed": "Reported as passed, but a decorator never calls them",
    "shadowed": "Shadowed by a later definition",
    "not collected": "Not collected",
    "deselected": "Deselected",
    "skipped": "Skipped",
    "xfailed": "Expected to fail",
}


def explain(stop: Stop) -> str:
    where = f" at {stop.file}:{stop.line}" if stop.line else ""
    return f"{stop.cause}{where}{': ' * bool(stop.detail)}{stop.detail}"


def show(tests: Sequence[Dark], jobs: Sequence[str], *, everything: bool) -> None:
    page = Page()
    order = list(_HEADINGS)
    by_cause: dict[str, list[Dark]] = defaultdict(list)
    for test in tests:
        by_cause[min((stop.cause for stop in test.jobs.values()), key=order.index)].append(test)
    for cause in filter(by_cause.__contains__, order):
        page.line((f"{_HEADINGS[cause]} ({len(by_cause[cause]):,})", "bold"))
        groups: dict[tuple[str, ...], list[Dark]] = defaultdict(list)
        for test in by_cause[cause]:
            groups[(test.file * (cause == "not collected"), *map(explain, test.jobs.values()))].append(test)
        ranked = sorted(groups.values(), key=len, reverse=True)
        for members in ranked if everything else ranked[:_MOST_GROUPS]:
            _group(page, members, len(jobs) > 1, everything)
        if len(ranked) > _MOST_GROUPS and not everything:
            page.line((f"  … and {count(sum(map(len, ranked[_MOST_GROUPS:])), 'more test')}: see --all.", "dim"))
        page.line()
    causes = Counter({cause: len(members) for cause, members in by_cause.items()})
    summary = ", ".join(f"{number:,} {cause}" for cause, number in causes.most_common())
    where = f"any of {len(jobs)} jobs" if len(jobs) > 1 else f'job "{jobs[0]}"'
    page.line(
        (count(len(tests), "test"), "bold"),
        f" check{'s' * (len(tests) == 1)} nothing on {where}",
        f": {summary}." if tests else ".",
    )


def _group(page: Page, members: Sequence[Dark], name_jobs: bool, everything: bool) -> None:
    more = f" and {len(members) - 1:,} more" if len(members) > 1 and not everything else ""
    for test in members if everything else members[:1]:
        page.line((f"  {test.test}", "cyan"), more)
    for job, stop in members[0].jobs.items():
        page.line(("      " + f"{job}: " * name_jobs + explain(stop), "dim"), clip=True)
