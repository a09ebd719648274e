"""Tests that were renamed so that pytest passes them by. A helper that something calls is not one."""

import re
from collections.abc import Iterator
from dataclasses import replace

from tree_sitter import Node

from unskip import syntax
from unskip.model.files import looks_like_tests
from unskip.scan import bodies
from unskip.scan.forms import Forms
from unskip.scan.modules import Module
from unskip.scan.site import PLAIN, Site, edit_of
from unskip.syntax import children, field, text

_NOT_A_TEST = re.compile(rb"\n[ \t]*(?:def (?!test|__)|class (?=\w+Test))(\w+)")
_OFF = r"(?:_*(?:x+|no|not|dont|do_not|disabled?|skip(?:ped)?|broken|failing|todo|fixme|old|off|ignored?)_*|_+)"
_PREFIXED = re.compile(rf"{_OFF}(?=test)", re.IGNORECASE)
_HAS_A_ROLE = re.compile(
    r"_|(async)?(set|tear)_?(up|down)|pytest_|main|run|check|verify|assert|bench|time|demo|debug|plot|gen|load|get|make|create",
    re.IGNORECASE,
)


def find(module: Module, forms: Forms) -> Iterator[Site]:
    data = module.document.data
    for hint in _NOT_A_TEST.finditer(b"\n" + data) if looks_like_tests(module.file) else ():
        name = hint[1].decode()
        prefix = _PREFIXED.match(name)
        if (not prefix and _HAS_A_ROLE.match(name)) or data.find(hint[1]) + 1 != hint.start(1) or _is_named(data, hint):
            continue
        node = module.document.root.descendant_for_byte_range(hint.start(1) - 1, hint.end(1) - 1)
        if node is None or node.type != "identifier":
            continue
        definition = syntax.parent(node)
        owner = syntax.parent(syntax.decorated(definition)).parent
        if owner is not None and (owner.type != "class_definition" or not (prefix or "def test" in text(owner))):
            continue
        if _is_a_test(definition, bool(prefix)) and not _is_used(module, definition, owner, forms):
            new = name[prefix.end() :] if prefix else f"test_{name}"
            site = Site("renamed", PLAIN, node, node, edits=(edit_of(node, new),), name=name, family="source")
            taken = new in (module.scope(owner) if owner else module.top).names
            yield replace(site, pattern=f"::{new}", hold="taken" if taken else "")


def _is_named(data: bytes, definition: re.Match[bytes]) -> bool:
    """Whether the file speaks of a name again after defining it."""
    return data.find(definition[1], definition.end(1)) >= 0


def _is_a_test(definition: Node, prefixed: bool) -> bool:
    source, decorators = text(field(definition, "body")), syntax.decorators_of(definition)
    if definition.type == "class_definition":
        return (
            prefixed
            and "def test" in source
            and not re.search("Base|Mixin|Common|Abstract", syntax.name_of(definition))
        )
    takes = [text(node) for node in children(field(definition, "parameters")) if "default" not in node.type]
    if not bodies.has_check(source) or re.search(r"fixture|property|staticmethod|classmethod", decorators):
        return False
    if prefixed and not syntax.name_of(definition).startswith("_test"):
        return True
    return (
        (takes in ([], ["self"]) or "parametrize" in decorators)
        and not re.search(r"\b(return \S|yield\b)", source)
        and (prefixed or not decorators)
    )


def _is_used(module: Module, definition: Node, owner: Node | None, forms: Forms) -> bool:
    name, tree = syntax.name_of(definition), forms.names.modules.tree
    if owner is not None and forms.names.inherited(module, owner, name):
        return True
    word = name.encode()
    others = (tree.peek(file) for file in tree.modules if file != module.file)
    return any(word in source and re.search(rb"(?<!def )(?<!\w)%b\b" % word, source) for source in others)
