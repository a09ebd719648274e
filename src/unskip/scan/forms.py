"""The forms of skipping that pytest and unittest offer, under whatever name a project gives them."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Literal

from tree_sitter import Node

from unskip import syntax
from unskip.model.files import is_test_code
from unskip.scan.modules import Module
from unskip.scan.names import Defined, Imported, Names, Origin, Unparsed

_LONGEST_CHAIN = 8


@dataclass(frozen=True, slots=True)
class Form:
    role: Literal["mark", "call", "raise", "importorskip"]
    effect: Literal["skip", "xfail"] = "skip"
    conditional: Literal["", "if", "unless"] = ""
    """Whether its first argument is a condition."""
    call: tuple[Module, Node] | None = None
    """The call that gave it its arguments, which for an alias stands elsewhere."""
    idiom: str = ""
    """For the project's own forms: "wrapper", "helper" or "custom-mark"."""
    reason: str = ""
    """The reason that its definition gives."""
    guards: tuple[str, ...] = ()
    """The conditions in its definition, expanded. Its parameters are written `defined.NAME`."""
    parameters: Node | None = None
    does_more: bool = False
    is_pytest_mark: bool = False
    makes_a_row: bool = False
    """Whether its positional arguments are the values of a parameter, which it returns with the mark on."""
    folders: tuple[str, ...] = ("",)
    """Where it skips. A custom mark does so only below the conftest.py that reads it."""


_FORMS = {
    "pytest.mark.skip": Form("mark", is_pytest_mark=True),
    "pytest.mark.skipif": Form("mark", conditional="if", is_pytest_mark=True),
    "pytest.mark.xfail": Form("mark", "xfail", "if", is_pytest_mark=True),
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
# For a decorator whose definition is out of sight. A survey shows whether it really skips.
_TELLING_NAME = re.compile(r"(skip|xfail|expectedFailure|expected_failure)([A-Z_]|if|$)|(only|requires?)[A-Z_]")


class Forms:
    def __init__(self, names: Names, declared: Collection[str]) -> None:
        self.names = names
        self._declared = declared
        self.of_definition: Callable[[Module, Node], Form | None] = lambda module, definition: None
        self.of_custom_mark: Callable[[str], Form | None] = lambda name: None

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
        name = syntax.last_name(node)
        origins = self.names.origins(module, node)
        form = _BY_LAST_NAME.get(name) or self._first(origins, depth)
        if not origins and syntax.text(node).startswith("self.skip_"):  # From a base class that is out of sight.
            return replace(named_form(name), role="call", idiom="helper")
        if form is None and _TELLING_NAME.match(name) and any(map(_is_unpacked, origins)):
            return named_form(name)
        if name in self._declared:
            return replace(form, does_more=False) if form else named_form(name)
        return form

    def at_top(self, module: Module, dotted: str) -> Form | None:
        return self._first(self.names.lookup(module, dotted), 0)

    def _first(self, origins: list[Origin], depth: int) -> Form | None:
        forms = filter(None, (self._behind(origin, depth + 1) for origin in origins))
        return min(forms, key=lambda form: bool(form.idiom), default=None)

    def _behind(self, origin: Origin, depth: int) -> Form | None:
        if isinstance(origin, Unparsed):
            return None
        if isinstance(origin, Imported):
            dotted = origin.dotted
            for other, usual in _SAME_MODULES.items():
                if dotted.startswith(other):
                    dotted = usual + dotted.removeprefix(other)
            owner, _, name = dotted.rpartition(".")
            if owner == "pytest.mark" and dotted not in _FORMS:
                return self.of_custom_mark(name)
            unseen = is_test_code(owner) and owner.partition(".")[0] not in ("pytest", "unittest")
            guess = named_form(name) if unseen and _TELLING_NAME.match(name) else None
            return _FORMS.get(dotted) or _BY_LAST_NAME.get(name) or guess
        value = origin.binding.value
        if value is not None and value.type == "class_definition":
            bases = value.child_by_field_name("superclasses")
            forms = [self.of(origin.module, base, depth) for base in (syntax.children(bases) if bases else ())]
            raised = next((form for form in forms if form and form.role == "raise"), None)
            return raised or self.of_definition(origin.module, value)
        if value is not None and value.type == "function_definition":
            return self.of_definition(origin.module, value)
        if value is not None and value.type == "conditional_expression":
            return next(filter(None, (self.of(origin.module, arm, depth) for arm in syntax.children(value)[::2])), None)
        return self.of(origin.module, value, depth) if value is not None else None


def _is_unpacked(origin: Origin) -> bool:
    """As in `has_dask, requires_dask = find("dask")`, at the top of test code."""
    if not isinstance(origin, Defined) or origin.binding.value is not None or not is_test_code(origin.module.file):
        return False
    return origin.binding.node.type == "expression_statement" and not syntax.enclosing(
        origin.binding.node, *syntax.DEFINITIONS
    )


def named_form(name: str) -> Form:
    """A decorator, as far as its name describes it."""
    conditional = re.search(r"(if|unless)$", name, re.IGNORECASE)
    return Form(
        "mark",
        "xfail" if re.search(r"xfail|(expected|known)_?fail|^fails", name, re.IGNORECASE) else "skip",
        "" if not conditional else "if" if conditional[1].lower() == "if" else "unless",
        idiom="wrapper",
    )
