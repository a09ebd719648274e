"""Follows a name through imports and assignments to where it comes from."""

import re
import sys
from collections.abc import Iterable
from dataclasses import dataclass

from tree_sitter import Node

from unskip import syntax
from unskip.scan.modules import Binding, Module, Modules, Scope
from unskip.syntax import text

_NEVER_THE_PROJECT = sys.stdlib_module_names - {"test"} | {"pytest", "_pytest", "absl"}
_LONGEST_CHAIN = 12
_SMALL_FILE = 8000
_AN_EXCEPTION = re.compile(rb"skip|xfail|error|exception", re.IGNORECASE)
_MOST_SOURCE = 11 * 2**20
"""Bytes of source whose syntax trees may be kept. A tree takes twenty times as much."""


@dataclass(frozen=True, slots=True)
class Defined:
    """A name that the project binds."""

    module: Module
    binding: Binding


@dataclass(frozen=True, slots=True)
class Imported:
    """A module, or a name outside the project."""

    dotted: str
    importer: str


@dataclass(frozen=True, slots=True)
class Unparsed:
    """A function or class of the library under test. It is no way to skip, and its file is long to parse."""

    file: str
    name: str


Origin = Defined | Imported | Unparsed


class Names:
    def __init__(self, modules: Modules) -> None:
        self.modules = modules
        self._members: dict[tuple[str, str], list[Origin]] = {}

    def make_room(self) -> None:
        """Each name that was followed keeps its module's tree alive."""
        if self.modules.bytes_in_use > _MOST_SOURCE:
            self._members.clear()
            self.modules.open.cache_clear()

    def definitions(self, module: Module, node: Node) -> list[Defined | Imported]:
        """As `origins`, for a caller that reads what it finds."""
        return [found for origin in self.origins(module, node) for found in self._parsed(origin)]

    def _parsed(self, origin: Origin) -> Iterable[Defined | Imported]:
        if not isinstance(origin, Unparsed):
            return [origin]
        module = self.modules.readable(origin.file)
        bindings = module.top.names.get(origin.name, []) if module else []
        return [Defined(module, binding) for binding in bindings if module and not binding.imported]

    def origins(self, module: Module, node: Node, depth: int = 0) -> list[Origin]:
        """What a name or a dotted name may stand for: one entry for each branch that binds it."""
        if depth > _LONGEST_CHAIN:
            return []
        if node.type == "attribute":
            name = text(syntax.field(node, "attribute"))
            owners = self.origins(module, syntax.field(node, "object"), depth)
            return [origin for owner in owners for origin in self._member(owner, name, depth + 1)]
        if node.type != "identifier":
            return []
        name = text(node)
        for scope in module.scopes_around(node):
            bindings = scope.names.get(name, [])
            if scope is not module.top or len(bindings) > 1:
                bindings = _in_force(bindings, node)
            if bindings:
                return self._follow(module, bindings, depth)
        return self._starred(module, module.top, name, depth)

    def lookup(self, module: Module, dotted: str) -> list[Origin]:
        """As `origins`, for a dotted name at the top of a module."""
        first, *rest = dotted.split(".")
        origins = self._bound(module, first, 0)
        for name in rest:
            origins = [origin for owner in origins for origin in self._member(owner, name, 0)]
        return origins

    def attribute(self, module: Module, owner: Node, name: str, depth: int = 0) -> list[Origin]:
        """A name in a class, or in the first of its bases that has it."""
        own = self._follow(module, module.scope(owner).names.get(name, []), depth)
        return own or self.inherited(module, owner, name, depth)

    def inherited(self, module: Module, owner: Node, name: str, depth: int = 0) -> list[Origin]:
        bases = owner.child_by_field_name("superclasses")
        for base in syntax.children(bases) if bases and depth <= _LONGEST_CHAIN else ():
            # A base may be made by a call, as in `make_tests(Checks)`, or be generic.
            named = [base] if base.type in ("identifier", "attribute") else []
            for node in named or module.document.find("[(identifier) (attribute)] @name", base).get("name", []):
                for origin in self.origins(module, node):
                    found = [] if isinstance(origin, Imported) else self._member(origin, name, depth + 1)
                    if any(isinstance(member, Defined) for member in found):
                        return found
        return []

    def _follow(self, module: Module, bindings: list[Binding], depth: int) -> list[Origin]:
        origins: list[Origin] = []
        for binding in bindings:
            if binding.imported:
                origins += self._imported(binding.imported, module.file, depth + 1)
            else:
                origins.append(Defined(module, binding))
        return origins

    def _locate(self, dotted: str, importer: str) -> str | None:
        return None if dotted.partition(".")[0] in _NEVER_THE_PROJECT else self.modules.locate(dotted, importer)

    def _imported(self, dotted: str, importer: str, depth: int) -> list[Origin]:
        owner, _, name = dotted.rpartition(".")
        owner = owner if owner.strip(".") else dotted[: -len(name)]
        file = self._locate(owner, importer) if owner else None
        if file is None or self._locate(dotted, importer):
            return [Imported(dotted, importer)]
        return self._top(file, name, depth)

    def _top(self, file: str, name: str, depth: int) -> list[Origin]:
        if (file, name) not in self._members:
            self._members[file, name] = []  # Modules may import each other.
            source = self.modules.tree.peek(file)
            if len(source) > _SMALL_FILE and not self.modules.may_skip(file) and _defines(source, name.encode()):
                self._members[file, name] = [Unparsed(file, name)]
            elif (_may_bind(source, name.encode()) or b"import *" in source) and (
                module := self.modules.readable(file)
            ):
                self._members[file, name] = self._bound(module, name, depth)
        return self._members[file, name]

    def _bound(self, module: Module, name: str, depth: int) -> list[Origin]:
        own = self._follow(module, module.top.names.get(name, []), depth)
        return own or self._starred(module, module.top, name, depth)

    def _starred(self, module: Module, scope: Scope, name: str, depth: int) -> list[Origin]:
        origins: list[Origin] = []
        for star in scope.stars:
            file = self._locate(star, module.file)
            origins += self._top(file, name, depth) if file else [Imported(f"{star}.{name}", module.file)]
        return origins

    def _member(self, owner: Origin, name: str, depth: int) -> list[Origin]:
        if isinstance(owner, Imported):
            return self._imported(f"{owner.dotted}.{name}", owner.importer, depth)
        if isinstance(owner, Unparsed):
            return [origin for parsed in self._parsed(owner) for origin in self._member(parsed, name, depth)]
        value = owner.binding.value
        if value is None and text(owner.binding.node) in ("self", "cls"):
            value = syntax.enclosing(owner.binding.node, "class_definition")
        if value is None or depth > _LONGEST_CHAIN:
            return []
        if value.type == "class_definition":
            return self.attribute(owner.module, value, name, depth)
        aliased = self.origins(owner.module, value, depth + 1)
        return [origin for other in aliased for origin in self._member(other, name, depth + 1)]


def _defines(source: bytes, name: bytes) -> bool:
    """Whether it has a function or class of this name at the top, other than an exception."""
    if b"\ndef %b(" % name in source:
        return True
    start = max(source.find(b"\nclass %b(" % name), source.find(b"\nclass %b:" % name))
    return start >= 0 and not _AN_EXCEPTION.search(source, start, source.find(b":", start))


def _may_bind(source: bytes, name: bytes) -> bool:
    """Not if the name stands only in longer names, as an attribute, or in calls."""
    for at in syntax.places(source, name):
        before, after = source[max(at - 12, 0) : at], source[at + len(name) : at + len(name) + 1]
        is_whole = not (before[-1:].isalnum() or before.endswith((b"_", b".")) or after.isalnum() or after == b"_")
        if is_whole and (after != b"(" or before.rstrip().endswith((b"def", b"class"))):
            return True
    return False


def _in_force(bindings: list[Binding], use: Node) -> list[Binding]:
    """The bindings that can hold at a use, latest first: back to one that surely ran before it."""
    found = []
    for binding in reversed(bindings):
        if binding.node.end_byte <= use.start_byte:
            found.append(binding)
            block = syntax.parent(binding.node)
            if block.start_byte <= use.start_byte < block.end_byte:
                break
    return found or [binding for binding in bindings if binding.node.start_byte > use.start_byte]
