"""`list` on the terminal."""

import sys
from collections.abc import Mapping, Sequence

from unskip.model.skips import Problem, Skip
from unskip.model.words import count, said
from unskip.project.git import Commit
from unskip.report.page import Page


def problems(found: Sequence[Problem]) -> None:
    page = Page(sys.stderr)
    for problem in found:
        where = f"{problem.file}:{problem.line} {problem.message}"
        page.line(("warning: ", "yellow"), f"{where}, so skips there may be missed. Mend or split it, and run again.")


def show(skips: Sequence[Skip], unread: Sequence[Problem], commits: Mapping[str, Commit] | None) -> None:
    page = Page()
    for skip in skips:
        age = "" if commits is None else f"{commits[skip.id].date if skip.id in commits else 'uncommitted':12}"
        target = f"{skip.target or '(module)'}  "
        page.line((age, "dim"), (f"{skip.site}  ", "cyan"), (target, "bold"), f"{skip.name}  ", said(skip), clip=True)
    if skips:
        page.line()
    files = f" in {count(len({skip.file for skip in skips}), 'file')}" if skips else ""
    missed = f"; {count(len({problem.file for problem in unread}), 'file')} could not be read in full" if unread else ""
    page.line(f"{count(len(skips), 'skip')}{files}{missed}.")
