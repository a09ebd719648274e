"""Skips in conftest.py's hooks that only carry out what a custom mark or a list says."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace

from tree_sitter import Node

from unskip import syntax
from unskip.model.files import is_conftest
from unskip.scan import conditions, reasons
from unskip.scan.forms import Form, Forms
from unskip.scan.modules import Module
from unskip.scan.site import Site
from unskip.syntax import field, text

_MARK = re.compile(
    r"""(?:get_closest_marker|iter_markers|get_marker|keywords \.? ?get)\W+(?:name\W+)?["'](\w+)["']"""
    r"""|["'](\w+)["'] in [\w. ]*(?:keywords|markers|marks)\b"""
)
_BY_LIST = re.compile(r"(nodeid|\bname|originalname|fspath|\bpath)\b")
_LOOKS_UP = re.compile(r"\bin\b|\b(get|match|search|fullmatch|fnmatch\w*|startswith|endswith) \(|== argument")
_LITERAL_CASE = re.compile(r"""["'] (not )?in\b|(==|with \(|match \(|search \() ?["']""")
_SWITCH = re.compile(r"getoption|getvalue|\.option\.|environ|getenv")
_PER_TEST = re.compile(r"pytest_(collection_modifyitems|itemcollected|runtest_\w+)")


class Hooks:
    def __init__(self, forms: Forms, find_sites: Callable[[Module], Iterable[Site]]) -> None:
        self._forms = forms
        self._find_sites = find_sites
        self._marks: dict[str, dict[str, Form]] = {}

    def custom_mark(self, name: str) -> Form | None:
        """`pytest.mark.NAME`, if some conftest.py turns it into a skip. A survey shows where it does."""
        modules = self._forms.names.modules
        for file in filter(is_conftest, modules.tree.modules) if not self._marks else ():
            self._marks[file] = {}
            source = modules.tree.peek(file).decode(errors="replace")
            if (_PER_TEST.search(source) or "autouse" in source) and (module := modules.readable(file)):
                sites = list(self._find_sites(module))
                self._marks[file] = {mark: self._form(module, s) for s in sites for mark in self._marks_of(module, s)}
        readers = [file for file, marks in self._marks.items() if name in marks]
        folders = tuple(file.removesuffix("conftest.py") for file in readers)
        return replace(self._marks[readers[0]][name], folders=folders) if readers else None

    def is_machinery(self, module: Module, site: Site) -> bool:
        tests = self._tests(module, site)
        by_list = any(
            _BY_LIST.search(test) and _LOOKS_UP.search(test) and not _LITERAL_CASE.search(test) for test in tests
        )
        return by_list or bool(self._marks_of(module, site))

    def _tests(self, module: Module, site: Site) -> list[str]:
        """What a hook or an automatic fixture asks about the test before it skips it."""
        function = syntax.enclosing(site.construct, "function_definition")
        if function is None:
            return []
        if not _PER_TEST.match(syntax.name_of(function)) and "autouse" not in text(syntax.decorated(function)):
            return []
        loops = [field(n, "right") for n in syntax.ancestors(site.construct) if n.type == "for_statement"]
        asked = [clause.node for clause in conditions.guards(module, site.construct) if not clause.negated]
        return [conditions.expand(module, node, self._forms.names) for node in (*loops, *asked)]

    def _marks_of(self, module: Module, site: Site) -> list[str]:
        positive = [test for test in self._tests(module, site) if not re.match(r"not\b", test)]
        return [called or named for test in positive for called, named in _MARK.findall(test)]

    def _form(self, module: Module, site: Site) -> Form:
        names = self._forms.names
        own = [conditions.expanded([clause], names) for clause in conditions.clauses(module, site)]
        guards = [guard for guard in (*own, *conditions.inner_guards(site.form, names)) if not _MARK.search(guard)]
        function = syntax.enclosing(site.construct, "function_definition")
        assert function is not None
        if _SWITCH.search(" ".join(own)) or _returns_on_a_switch(function, site.construct):
            guards.append("not config.getoption('its switch')")
        shared = tuple(guard.replace("argument.", "defined.") for guard in guards)
        reason = reasons.reason(site.form, names)
        return Form("mark", site.form.effect, idiom="custom-mark", reason=reason, guards=shared)


def _returns_on_a_switch(function: Node, skip: Node) -> bool:
    before = [node for node in syntax.children(field(function, "body")) if node.end_byte <= skip.start_byte]
    return any(node.type == "if_statement" and _SWITCH.search(text(node)) and "return" in text(node) for node in before)
