"""What is left of a test without its skip, and what exists only for the skip."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from unskip import syntax
from unskip.scan.forms import Forms
from unskip.scan.modules import Module
from unskip.scan.names import Names
from unskip.scan.site import Site
from unskip.syntax import children, field, parent, text

_CHECK = re.compile(
    r"^\s*(assert\b|(with |await |return )?[\w.]*(assert|check|verify|compare|raises|warns|allclose|expect)\w*\()",
    re.IGNORECASE | re.MULTILINE,
)
_TEXT = ("string", "concatenated_string", "binary_operator")


def companions(module: Module, site: Site, forms: Forms) -> list[Node]:
    """Statements that serve only this skip: its reason or mark in a variable, a `return` after it."""
    statement = site.construct
    if site.edits:
        return []
    if statement.type == "decorator":
        statement = parent(statement)
    elif not statement.type.endswith("_statement"):
        return []
    scope = syntax.enclosing(statement, *syntax.DEFINITIONS)
    found = list(_feeders(module, site.construct, scope, forms)) if scope else []
    siblings = children(parent(statement))
    following = siblings[siblings.index(statement) + 1 :]
    if site.form.role in ("call", "raise") and following and text(following[0]) == "return":
        found.append(following[0])
    return [*found, *site.companions]


def _feeders(module: Module, user: Node, scope: Node, forms: Forms) -> Iterator[Node]:
    pattern = "(identifier) @name"
    for name in module.document.find(pattern, user).get("name", []):
        bindings = module.scope(scope).names.get(text(name), [])
        earlier = [binding for binding in bindings if binding.node.end_byte <= user.start_byte]
        if not earlier or (value := earlier[-1].value) is None or _is_label(name):
            continue
        statement = earlier[-1].node
        if syntax.unwrapped(value).type not in _TEXT or '"' not in text(value).replace("'", '"'):
            form = forms.of(module, value)
            if form is None or form.role != "mark":
                continue
        others = [
            other
            for other in module.document.find(pattern, scope)["name"]
            if other.text == name.text and other.start_byte >= statement.end_byte and not _is_label(other)
            if not user.start_byte <= other.start_byte < user.end_byte
        ]
        if not others or any(others[0].start_byte == binding.node.start_byte for binding in bindings):
            yield statement
            yield from _feeders(module, statement, scope, forms)


def _is_label(name: Node) -> bool:
    """Whether an identifier is the `name` of `name=value`, which reads no variable."""
    return parent(name).type == "keyword_argument" and field(parent(name), "name") == name


def is_empty(function: Node, leaving: list[Node]) -> bool:
    return all(
        statement in leaving or syntax.is_docstring(statement) or text(statement) in ("pass", "...", "return")
        for statement in children(field(function, "body"))
    )


def overrides_a_test(module: Module, function: Node, names: Names) -> bool:
    owner = parent(syntax.decorated(function)).parent
    if owner is None or owner.type != "class_definition":
        return False
    return bool(names.inherited(module, owner, syntax.name_of(function)))


def has_check(source: str) -> bool:
    return bool(_CHECK.search(source))
