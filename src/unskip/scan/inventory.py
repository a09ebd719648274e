"""The tests that stand in a file, whether or not pytest collects them."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from unskip import syntax
from unskip.model.files import looks_like_tests
from unskip.model.skips import Definition
from unskip.scan import bodies
from unskip.scan.modules import Module, Scope
from unskip.syntax import field, text


def definitions(module: Module) -> Iterator[Definition]:
    yield from _in_scope(module, module.top, module.file, None)


def _in_scope(module: Module, scope: Scope, prefix: str, owner: Node | None) -> Iterator[Definition]:
    for name, bindings in scope.names.items():
        defined = [b.value for b in bindings if b.value is not None and b.value == b.node]
        for node in defined:
            later = [other for other in defined if other.start_byte > node.start_byte and _same_block(node, other)]
            if node.type == "class_definition":
                for test in _in_scope(module, module.scope(node), f"{prefix}::{name}", node):
                    yield _shadowed(test, "its class", later[-1]) if later else test
            elif name.startswith("test") and _is_a_test(module, node, owner):
                test = Definition(f"{prefix}::{name}", module.file, syntax.first_line(syntax.decorated(node)))
                yield _shadowed(test, "it", later[-1]) if later else _with_flaw(module, test, owner)


def _same_block(one: Node, other: Node) -> bool:
    return syntax.decorated(one).parent == syntax.decorated(other).parent


def _shadowed(test: Definition, what: str, by: Node) -> Definition:
    return Definition(test.id, test.file, test.line, f"a later definition shadows {what}", syntax.first_line(by))


def _with_flaw(module: Module, test: Definition, owner: Node | None) -> Definition:
    if owner is None:
        return test
    members = module.scope(owner).names
    for name, flaw in (("__init__", "its class has an __init__"), ("__test__", "its class sets __test__")):
        if name in members:
            return Definition(test.id, test.file, test.line, flaw, syntax.first_line(members[name][0].node))
    flaw = "pytest collects it neither from its class nor from a subclass"
    return Definition(test.id, test.file, test.line, flaw, syntax.first_line(owner))


def _is_a_test(module: Module, function: Node, owner: Node | None) -> bool:
    """Fixtures, templates for generated tests and library functions can be named `test…` too."""
    name, source = syntax.name_of(function), text(field(function, "body"))
    decorators = syntax.decorators_of(function)
    if re.search(r"fixture|property|abstract|contextmanager", decorators) or re.search(
        r"\breturn [^N]", source.split("def ")[0]
    ):
        return False
    if owner is None and re.search(rb"(?<!def )(?<![\w.\"':])%b\b(?!\(\))" % name.encode(), module.document.data):
        return False
    if looks_like_tests(module.file) and (owner is None or "test" in syntax.name_of(owner).lower()):
        return True
    takes = [node for node in syntax.children(field(function, "parameters")) if text(node) != "self"]
    return bodies.has_check(source) and (not takes or b"pytest" in module.document.data)
