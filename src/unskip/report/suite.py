"""`test` on the terminal."""

from unskip.model.verdicts import Suite
from unskip.model.words import count, describe_job, duration
from unskip.report.page import Page

_MOST_DETAILED = 5
_MOST_LISTED = 50
_MOST_DETAIL_LINES = 15
_COLOURS = {"failed": "red", "passed": "green"}


def show(suite: Suite, seconds: float) -> None:
    page = Page()
    failures = [(job, *failure) for job in suite.censuses for failure in suite.failures(job).items()]
    for number, (job, test, failure) in enumerate(failures[:_MOST_LISTED]):
        where = f"{job}: " * (len(suite.censuses) > 1)
        page.line(("Failed  ", "red"), where, (f"{test}  ", "cyan"), failure.message, clip=True)
        for line in failure.detail.strip("\n").splitlines()[-_MOST_DETAIL_LINES:] if number < _MOST_DETAILED else ():
            page.line((f"    {line}", "dim"))
    if len(failures) > _MOST_LISTED:
        page.line((f"… and {count(len(failures) - _MOST_LISTED, 'more failure')}: see the JUnit report.", "dim"))
    if failures:
        page.line()
    for state in suite.jobs:
        counts = [(f"{n:,} {name}", _COLOURS.get(name, "yellow")) for name, n in suite.counts(state.job.name).items()]
        pieces = [piece for found in counts for piece in (", ", found)][1:]
        page.line(f"On {describe_job(state)}: ", *pieces or ["no tests"])
    for job, error in suite.errors.items():
        page.line((f'Job "{job}" could not run: ', "red"), error)
    part = f"Shard {suite.shard.index}/{suite.shard.count}: " if suite.shard else ""
    ending = "incomplete" if suite.errors else "failed" if suite.failed else "passed"
    page.line((f"{part}{ending}".capitalize(), "bold"), f" after {duration(seconds)}.")
