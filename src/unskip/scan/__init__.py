"""Source to skips. Nothing of the project is imported."""

import ast
import re
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field

from unskip import syntax
from unskip.model.files import looks_like_tests
from unskip.model.skips import Problem, Skip
from unskip.scan import calls, marks
from unskip.scan.describe import describe
from unskip.scan.forms import Forms
from unskip.scan.modules import Module, Modules
from unskip.scan.names import Names

IDIOMS = (marks.find, calls.find)
_HINT = re.compile(rb"pytest|unittest|Skip|skipTest|absltest|def test")


@dataclass
class Scan:
    skips: list[Skip] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)


def scan(modules: Modules, files: Iterable[str]) -> Scan:
    forms = Forms(Names(modules))
    found = Scan()
    for file in files:
        try:
            if not _HINT.search(modules.tree.read(file)) and not looks_like_tests(file):
                continue
            module = modules.open(file)
        except (OSError, SyntaxError, UnicodeError) as error:
            found.problems.append(Problem(file, 1, f"cannot be read ({error})"))
            continue
        if module.document.root.has_error:
            found.problems += _syntax_problems(module)
        sites = [site for find in IDIOMS for site in find(module, forms) if not site.construct.has_error]
        found.skips += describe(module, sites, forms)
    return found


def _syntax_problems(module: Module) -> list[Problem]:
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(module.document.encode())
    except (SyntaxError, ValueError) as error:
        line, message = getattr(error, "lineno", None) or 1, getattr(error, "msg", error)
        return [Problem(module.file, line, f"has a syntax error ({message})")]
    # Valid Python that the parser misreads matters only where it could hide a skip.
    regions = module.document.find("(ERROR) @region").get("region", [])
    return [
        Problem(module.file, syntax.first_line(region), "holds a form that unskip's parser misreads")
        for region in regions
        if re.search("skip|xfail|@", syntax.text(region), re.IGNORECASE)
    ]
