"""The project's modules, and the names that each scope binds."""

import os
import posixpath
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache
from weakref import WeakValueDictionary, finalize

from tree_sitter import Node

from unskip import syntax
from unskip.model.files import is_test_code
from unskip.project.imports import module_name
from unskip.project.tree import Tree
from unskip.syntax import Document, children, text

_COMPOUND = ("_statement", "_clause", "block")
_OF_SKIPS = (b"SkipTest", b"skipTest", b"pytest", b"unittest")
_WORTH_KEEPING = 2 * 2**20
_PARSED_AT_ONCE = 256
"""Following one name through `import *` can take a hundred files."""


@dataclass(frozen=True, slots=True)
class Binding:
    """One place that gives a name a value."""

    node: Node
    value: Node | None = None
    """The expression assigned, or the function or class defined."""
    imported: str = ""
    """The dotted name imported, with leading dots if relative."""


@dataclass
class Scope:
    names: dict[str, list[Binding]] = field(default_factory=lambda: defaultdict(list))
    stars: list[str] = field(default_factory=list)

    def read(self, block: Node) -> None:
        for node in block.named_children:
            if node.type == "decorated_definition":
                node = syntax.field(node, "definition")
            if node.type in syntax.DEFINITIONS:
                self.names[syntax.name_of(node)].append(Binding(node, node))
            elif node.type == "expression_statement":
                self._assign(node, node.named_children[0])
            elif node.type in ("import_statement", "import_from_statement"):
                self._import(node)
            elif node.type.endswith(_COMPOUND):
                if node.type == "for_statement":
                    self._bind_unknown(node, syntax.field(node, "left"))
                self.read(node)

    def _assign(self, statement: Node, node: Node) -> None:
        if node.type == "augmented_assignment":
            self._bind_unknown(statement, syntax.field(node, "left"))
        elif node.type == "assignment" and (value := node.child_by_field_name("right")):
            self._assign(statement, value)
            left = syntax.field(node, "left")
            while value.type == "assignment" and (further := value.child_by_field_name("right")):
                value = further
            if left.type == "identifier":
                self.names[text(left)].append(Binding(statement, value))
            else:
                self._bind_unknown(statement, left)

    def _bind_unknown(self, statement: Node, target: Node) -> None:
        if target.type == "identifier":
            self.names[text(target)].append(Binding(statement))
        elif target.type.endswith(("pattern", "pattern_list")):
            for part in children(target):
                self._bind_unknown(statement, part)

    def _import(self, statement: Node) -> None:
        origin = "".join(text(statement.child_by_field_name("module_name")).split())
        if statement.named_children[-1].type == "wildcard_import":
            self.stars.append(origin)
        prefix = origin + "." if origin.strip(".") else origin
        for name in statement.children_by_field_name("name"):
            if name.type == "aliased_import":
                bound, dotted = text(syntax.field(name, "alias")), syntax.name_of(name)
            else:
                bound = dotted = text(name).partition(".")[0]
            self.names[bound].append(Binding(statement, imported=prefix + dotted))


class Module:
    def __init__(self, file: str, document: Document) -> None:
        self.file = file
        self.document = document
        self._scopes: dict[int, Scope] = {}

    @cached_property
    def top(self) -> Scope:
        scope = Scope()
        scope.read(self.document.root)
        return scope

    def scope(self, definition: Node) -> Scope:
        if definition.id not in self._scopes:
            scope = self._scopes[definition.id] = Scope()
            parameters = definition.child_by_field_name("parameters")
            for parameter in children(parameters) if parameters else ():
                name = parameter
                while name.named_children:
                    name = name.named_children[0]
                scope.names[text(name)].append(Binding(parameter))
            scope.read(syntax.field(definition, "body"))
        return self._scopes[definition.id]

    def scopes_around(self, node: Node) -> Iterator[Scope]:
        """The scopes in which Python would look a name up, innermost first."""
        innermost = True
        for above in syntax.ancestors(node):
            if above.type in syntax.DEFINITIONS and syntax.field(above, "body").start_byte <= node.start_byte:
                if innermost or above.type == "function_definition":
                    yield self.scope(above)
                innermost = False
        yield self.top


class Modules:
    """Finds modules by their dotted names, without knowing `sys.path`."""

    def __init__(self, tree: Tree, installed: Sequence[str] = ()) -> None:
        """`installed` holds the jobs' site-packages folders. A module there goes by its absolute path."""
        self.tree = tree
        self._installed = installed
        self._located: dict[tuple[str, str], str | None] = {}
        self._by_name: dict[str, list[str]] = defaultdict(list)
        for file in tree.modules:
            self._by_name[module_name(file)].append(file)
        self._files = set(tree.modules)
        self.bytes_in_use = 0
        self._in_use: WeakValueDictionary[str, Module] = WeakValueDictionary()
        self.open = lru_cache(_PARSED_AT_ONCE)(self._open)
        self.may_skip = cache(self._may_skip)

    def _may_skip(self, file: str) -> bool:
        """Whether a function in this file could be a way to skip."""
        return is_test_code(file) or any(word in self.tree.peek(file) for word in _OF_SKIPS)

    def visit(self, file: str) -> Module:
        """As `open`, for one file of many. Parsing is faster in memory that the last tree has just freed."""
        return self.open(file) if self.bytes_in_use < _WORTH_KEEPING else self._open(file)

    def _open(self, file: str) -> Module:
        """Raises OSError, SyntaxError or UnicodeError if the file cannot be read."""
        if (module := self._in_use.get(file)) is None:
            module = self._in_use[file] = Module(file, Document.decode(self.tree.read(file)))
            self._count(len(module.document.data))
            finalize(module, self._count, -len(module.document.data)).atexit = False
        return module

    def _count(self, size: int) -> None:
        self.bytes_in_use += size

    def readable(self, file: str) -> Module | None:
        try:
            return self.open(file)
        except (OSError, SyntaxError, UnicodeError):
            return None

    def locate(self, dotted: str, importer: str) -> str | None:
        key = (dotted, posixpath.dirname(importer))
        if key not in self._located:
            self._located[key] = self._in_project(dotted, importer) or self._in_installed(dotted)
        return self._located[key]

    def _in_installed(self, dotted: str) -> str | None:
        """Only what supports tests is worth reading."""
        stems = [posixpath.join(folder, dotted.replace(".", "/")) for folder in self._installed]
        options = (stem + end for stem in stems for end in (".py", "/__init__.py"))
        return next(filter(os.path.isfile, options), None) if is_test_code(dotted) and dotted[0] != "." else None

    def _in_project(self, dotted: str, importer: str) -> str | None:
        path = dotted.lstrip(".").replace(".", "/")
        if level := len(dotted) - len(dotted.lstrip(".")):
            base = posixpath.normpath(posixpath.join(importer, *[".."] * level, path))
            options = (f"{base}.py", posixpath.normpath(f"{base}/__init__.py"))
            return next(
                (file for file in options if file in self._files or (os.path.isabs(file) and os.path.isfile(file))),
                None,
            )
        found = []
        for file in self._by_name.get(dotted.rpartition(".")[2], ()):
            stem = "/" + file.removesuffix(".py").removesuffix("/__init__")
            if stem.endswith("/" + path):
                base = stem[1 : -len(path)]
                # A folder that is a package is on the path only for the scripts in it.
                if f"{base}__init__.py" not in self._files or base == importer[: importer.rfind("/") + 1]:
                    found.append(file)
        return max(found, key=lambda file: len(posixpath.commonprefix([file, importer])), default=None)
