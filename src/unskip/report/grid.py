"""The grid of skips by jobs on the terminal, for the skips whose jobs have something to tell apart."""

from collections.abc import Sequence

from unskip.model.verdicts import Cell, Verdict
from unskip.report.page import Page

SIGNS: dict[Cell, tuple[str, str, str]] = {
    "passes": ("✓", "green", "passes"),
    "mixed": ("±", "yellow", "some tests fail"),
    "fails": ("✗", "red", "fails"),
    "flaky": ("~", "magenta", "flaky"),
    "stopped": ("-", "dim", "did not run"),
    "untried": ("?", "yellow", "not tried"),
    "held": ("#", "blue", "held"),
    "inactive": ("·", "dim", "does not apply"),
}
SPREADS = {"gap": "a gap on some jobs", "rot": "fails on every job tried", "": ""}
_MOST_ROWS = 10


def show(page: Page, verdicts: Sequence[Verdict], jobs: Sequence[str]) -> None:
    tried = [verdict for verdict in verdicts if verdict.name not in ("held", "inactive")]
    groups = [[verdict for verdict in tried if verdict.spread == spread] for spread in SPREADS]
    if len(jobs) < 2 or not tried:
        return
    rows = [verdict for group in groups for verdict in group[:_MOST_ROWS]]
    width = max(len(verdict.skip.site) for verdict in rows)
    page.line((f"{'By job':{width + 4}}" + "  ".join(jobs), "bold"))
    for group in groups:
        for verdict in group[:_MOST_ROWS]:
            cells = [(f"{SIGNS[verdict.grid[job]][0]:^{len(job)}}  ", SIGNS[verdict.grid[job]][1]) for job in jobs]
            note = ": ".join(filter(None, [verdict.name, SPREADS[verdict.spread]]))
            page.line((f"  {verdict.skip.site:{width}}  ", "cyan"), *cells, note)
        if len(group) > _MOST_ROWS:
            page.line((f'  … and {len(group) - _MOST_ROWS:,} more like these: see "unskip report".', "dim"))
    used = {cell for verdict in rows for cell in verdict.grid.values()}
    page.line(
        ("  " + "   ".join(f"{sign} {meaning}" for cell, (sign, _, meaning) in SIGNS.items() if cell in used), "dim")
    )
    page.line()
