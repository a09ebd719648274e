"""`why` on the terminal: all that is known of a skip."""

from collections import Counter
from collections.abc import Mapping, Sequence

from unskip.model.evidence import Confirmation
from unskip.model.jobs import JobState
from unskip.model.verdicts import Dark, Tally, Verdict
from unskip.model.words import confirmed, count, describe_job
from unskip.project.git import Commit
from unskip.report.dark import explain
from unskip.report.page import COLOURS, Page

_MOST_TESTS = 10
_MOST_SOURCE_LINES = 8
_MOST_DETAIL_LINES = 20


def show(
    verdict: Verdict,
    source: Sequence[str],
    commit: Commit | None,
    jobs: Sequence[JobState],
    confirmations: Mapping[str, Sequence[Confirmation]],
    test: str = "",
) -> None:
    page, skip = Page(), verdict.skip
    page.line((skip.site, "cyan"), "  ", (skip.target or "(module)", "bold"))
    for line in source[skip.line - 1 : skip.end_line][:_MOST_SOURCE_LINES]:
        page.line(("  │ ", "dim"), line)
    added = f"{commit.date} in {commit.id} by {commit.author}: {commit.subject}" if commit else ""
    facts = {"Comment": skip.comment, "Issues": ", ".join(skip.issues), "Added": added}
    for label, value in facts.items():
        if value:
            page.line((f"  {label:9}", "dim"), value)
    page.line((f"  {'Verdict':9}", "dim"), (verdict.name, COLOURS[verdict.name]), f". {verdict.why}")
    if verdict.advice:
        page.line((f"  {'Next':9}", "dim"), verdict.advice)
    for state in jobs if verdict.jobs else ():
        page.line()
        if state.job.name not in verdict.jobs:
            page.line(f"  On {describe_job(state)} it was not seen to apply.")
            continue
        page.line(f"  On {describe_job(state)}:")
        _tests(page, [tally for tally in verdict.jobs[state.job.name] if test in tally.test])
        if verdict.change:
            page.line(f"    {confirmed(confirmations[state.job.name])}")
    page.line()


def show_test(subject: str, dark: Sequence[Dark], ran: Mapping[str, Mapping[str, str]]) -> None:
    page = Page()
    for test in dark[:_MOST_TESTS]:
        page.line((test.test, "bold"), " checks nothing on any job:")
        for job, stop in test.jobs.items():
            page.line(f"  {job}: {explain(stop)}")
    if len(dark) > _MOST_TESTS:
        page.line((f"… and {len(dark) - _MOST_TESTS:,} more: see --format json.", "dim"))
    if not dark:
        page.line((subject, "bold"), " runs on at least one job.")
        for job, tests in ran.items():
            endings = Counter(tests.values()).most_common(_MOST_TESTS)
            said = "; ".join(f"{number} × " * (len(tests) > 1) + ending for ending, number in endings)
            page.line(f"  {job}: {said or 'not collected'}", clip=True)
    page.line()


def _tests(page: Page, tallies: list[Tally]) -> None:
    tallies = sorted(tallies, key=lambda tally: (not tally.failure, not tally.obstacle))
    for tally in tallies[:_MOST_TESTS]:
        notes = [
            f"passed {count(tally.passes, 'time')}" if tally.passes else "",
            f"failed: {tally.failure.message}" if tally.failure else "",
            f"did not run, because {tally.obstacle}" if tally.obstacle else "",
        ]
        page.line(f"    {tally.test}  ", ("; ".join(filter(None, notes)) or "not tried yet", "bold"))
        if tally is tallies[0] and tally.failure:
            for line in tally.failure.detail.strip("\n").splitlines()[-_MOST_DETAIL_LINES:]:
                page.line((f"      {line}", "dim"))
    if len(tallies) > _MOST_TESTS:
        page.line((f"    … and {len(tallies) - _MOST_TESTS:,} more: see --format json.", "dim"))
