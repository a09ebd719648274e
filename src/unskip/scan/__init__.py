"""Source to skips. Nothing of the project is imported."""

import re
import sys
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field

from unskip.model.files import LIST_NAME, is_conftest, is_test_code, looks_like_tests
from unskip.model.skips import Problem, Skip
from unskip.scan import attributes, calls, commented, entries, listfiles, marks, renamed, returns, rows
from unskip.scan.describe import describe
from unskip.scan.forms import Forms
from unskip.scan.hooks import Hooks
from unskip.scan.modules import Module, Modules
from unskip.scan.names import Names
from unskip.scan.site import Site
from unskip.scan.wrappers import Wrappers
from unskip.syntax import DEEPEST, compiled

IDIOMS = (rows.find, marks.find, calls.find, returns.find, commented.find, renamed.find, entries.find, attributes.find)
"""Each yields the sites of one family. Where two claim the same expression, the first has it."""
_HINTS = (b"pytest", b"unittest", b"SkipTest", b"skipTest", b"absltest", b"def test")
_OF_TESTS = re.compile(rb"def test|pytest|unittest|skip|xfail|assert", re.IGNORECASE)


@dataclass
class Scan:
    skips: list[Skip] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)


class Scanner:
    def __init__(self, modules: Modules, decorators: Collection[str] = ()) -> None:
        self.modules = modules
        self.names = Names(modules)
        self.forms = Forms(self.names, {name.rpartition(".")[2] for name in decorators})
        self._wrappers = Wrappers(self.forms)
        self._hooks = Hooks(
            self.forms, lambda module: [*marks.find(module, self.forms), *calls.find(module, self.forms)]
        )
        self.forms.of_definition = self._wrappers.form
        self.forms.of_custom_mark = self._hooks.custom_mark

    def scan(self, file: str) -> Scan:
        found = Scan()
        try:
            found.skips += sorted(self._skips(file, found.problems), key=lambda skip: skip.line)
        except (OSError, SyntaxError, UnicodeError) as error:
            found.problems.append(Problem(file, 1, f"cannot be read ({error})"))
        except RecursionError:
            found.problems.append(Problem(file, 1, f"is nested deeper than the limit of {DEEPEST} levels"))
        if found.problems and not found.skips and self._is_sample(file):
            return Scan()
        return found

    def _is_sample(self, file: str) -> bool:
        """Suites keep broken Python on purpose, as data. With no word of a test or a skip in it, nothing is missed."""
        is_module = file.endswith(".py") and not (looks_like_tests(file) or is_conftest(file) or LIST_NAME.search(file))
        source = self.modules.tree.peek(file) if is_module else b""
        return bool(source) and not _OF_TESTS.search(source.replace(b"\0", b""))

    def _skips(self, file: str, problems: list[Problem]) -> Iterable[Skip]:
        if not file.endswith(".py"):
            return listfiles.find(file, self.names)
        source = self.modules.tree.read(file)
        if not (is_test_code(file) or LIST_NAME.search(file) or any(hint in source for hint in _HINTS)):
            return ()
        self.names.make_room()
        module = self.modules.visit(file)
        found = [skip for skip, _ in self.described(module)]
        if module.document.unread:
            problems += _syntax_problems(module)
        return found

    def described(self, module: Module) -> Iterator[tuple[Skip, Site]]:
        sites: dict[int, Site] = {}
        for site in (site for find in IDIOMS for site in find(module, self.forms)):
            is_valid = module.file.startswith(site.form.folders) and module.document.is_whole(site.construct)
            if is_valid and site.use.id not in sites and not self._is_shared(module, site):
                sites[site.use.id] = site
        return describe(module, list(sites.values()), self.forms)

    def _is_shared(self, module: Module, site: Site) -> bool:
        """Whether it only carries out skips that stand elsewhere."""
        return self._wrappers.owns(module, site.construct) or self._hooks.is_machinery(module, site)


def _syntax_problems(module: Module) -> list[Problem]:
    if isinstance(error := compiled(module.document.encode()), SyntaxError):
        python = "Python {}.{}".format(*sys.version_info)  # The project's may be newer.
        return [Problem(module.file, error.lineno or 1, f"has a syntax error for {python} ({error.msg})")]
    # Valid Python that the parser misreads matters only where it could hide a skip.
    data = module.document.data
    return [
        Problem(module.file, data.count(b"\n", 0, start) + 1, "holds a form that unskip's parser misreads")
        for start, end in module.document.unread
        if re.search(rb"skip|xfail|@", data[start:end], re.IGNORECASE)
    ]
