"""The forms of skipping that pytest and unittest offer, under whatever name a project gives them."""

from dataclasses import dataclass, replace
from typing import Literal

from tree_sitter import Node

from unskip import syntax
from unskip.scan.modules import Module
from unskip.scan.names import Imported, Names, Origin

_LONGEST_CHAIN = 8


@dataclass(frozen=True, slots=True)
class Form:
    role: Literal["mark", "call", "raise", "importorskip"]
    effect: Literal["skip", "xfail"] = "skip"
    conditional: Literal["", "if", "unless"] = ""
    """Whether its first argument is a condition."""
    call: tuple[Module, Node] | None = None
    """The call that gave it its arguments, which for an alias stands elsewhere."""


_FORMS = {
    "pytest.mark.skip": Form("mark"),
    "pytest.mark.skipif": Form("mark", conditional="if"),
    "pytest.mark.xfail": Form("mark", "xfail", "if"),
    "pytest.skip": Form("call"),
    "pytest.xfail": Form("call", "xfail"),
    "pytest.importorskip": Form("importorskip"),
    "pytest.Skipped": Form("raise"),
    "pytest.XFailed": Form("raise", "xfail"),
    "pytest.skip.Exception": Form("raise"),
    "pytest.xfail.Exception": Form("raise", "xfail"),
    "unittest.skip": Form("mark"),
    "unittest.skipIf": Form("mark", conditional="if"),
    "unittest.skipUnless": Form("mark", conditional="unless"),
    "unittest.expectedFailure": Form("mark", "xfail"),
}
_SAME_MODULES = {
    "_pytest.outcomes.": "pytest.",
    "py.test.": "pytest.",
    "unittest.case.": "unittest.",
    "unittest2.": "unittest.",
    "absl.testing.absltest.": "unittest.",
}
# These mean the same on any object, and in any library that hands them on.
_BY_LAST_NAME = {"skipTest": Form("call"), "SkipTest": Form("raise")}


class Forms:
    def __init__(self, names: Names) -> None:
        self.names = names

    def of(self, module: Module, node: Node, depth: int = 0) -> Form | None:
        """The form that an expression names or applies, if any."""
        node = syntax.unwrapped(node)
        if depth > _LONGEST_CHAIN or node.type not in ("call", "attribute", "identifier"):
            return None
        if node.type == "call":
            function = syntax.field(node, "function")
            if function.type == "attribute" and syntax.last_name(function) == "with_args":
                function = syntax.field(function, "object")
            form = self.of(module, function, depth + 1)
            if form is None or (form.call and form.role != "mark"):
                return None
            return form if form.call else replace(form, call=(module, node))
        return _BY_LAST_NAME.get(syntax.last_name(node)) or self._first(self.names.origins(module, node), depth)

    def at_top(self, module: Module, dotted: str) -> Form | None:
        return self._first(self.names.lookup(module, dotted), 0)

    def _first(self, origins: list[Origin], depth: int) -> Form | None:
        return next(filter(None, (self._behind(origin, depth + 1) for origin in origins)), None)

    def _behind(self, origin: Origin, depth: int) -> Form | None:
        if isinstance(origin, Imported):
            dotted = origin.dotted
            for other, usual in _SAME_MODULES.items():
                if dotted.startswith(other):
                    dotted = usual + dotted.removeprefix(other)
            return _FORMS.get(dotted) or _BY_LAST_NAME.get(dotted.rpartition(".")[2])
        value = origin.binding.value
        if value is not None and value.type == "class_definition":
            bases = value.child_by_field_name("superclasses")
            forms = [self.of(origin.module, base, depth) for base in (syntax.children(bases) if bases else ())]
            return next((form for form in forms if form and form.role == "raise"), None)
        return self.of(origin.module, value, depth) if value is not None else None
