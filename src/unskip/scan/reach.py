"""Which files and functions a skip can affect. Going by names, it errs towards too many."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from tree_sitter import Node

from unskip import syntax
from unskip.model.files import is_conftest, looks_like_tests
from unskip.model.skips import Reach, Skip
from unskip.project.imports import Imports
from unskip.scan.modules import Modules
from unskip.syntax import children, field, text

_WORD = re.compile(r"\w+")


@dataclass(frozen=True, slots=True)
class _Unit:
    """A function, method, class or assignment."""

    name: str
    top: str
    """The name by which another module gets at it."""
    mentions: frozenset[str]
    functions: tuple[int, ...] = ()
    """The first lines of the function and of those inside it."""
    fixture: bool = False
    automatic: bool = False
    """Whether pytest calls it for every test."""


class Reacher:
    def __init__(self, modules: Modules, imports: Imports) -> None:
        self._modules = modules
        self._imports = imports
        self._units: dict[str, list[_Unit]] = {}
        self._known: dict[tuple[str, str, int], Reach] = {}

    def reach(self, skip: Skip) -> Reach:
        on_import = not skip.holder and skip.idiom in ("call", "raise", "importorskip")
        key = (skip.file, "" if on_import else skip.target, skip.holder)
        if key not in self._known:
            self._known[key] = Reach(self._importers(skip.file)) if on_import else self._spread(skip)
        return self._known[key]

    def _below(self, file: str) -> list[str]:
        """The test files that a conftest.py or a plugin serves."""
        folder = file.removesuffix("conftest.py") if is_conftest(file) else ""
        return [
            other
            for other in self._modules.tree.modules
            if other.startswith(folder) and ("test" in other.lower() or b"test" in self._modules.tree.peek(other))
        ]

    def _importers(self, file: str) -> frozenset[str]:
        files, pending = {file}, [file]
        while pending:
            current = pending.pop()
            new = set(self._below(current) if is_conftest(current) else self._imports.importers(current)) - files
            files |= new
            pending += new
        return frozenset(files)

    def _spread(self, skip: Skip) -> Reach:
        if not skip.holder and looks_like_tests(skip.file) and not self._imports.importers(skip.file):
            return Reach(frozenset([skip.file]))
        top, _, inner = skip.target.partition(".")
        holders = [unit for unit in self._units_of(skip.file) if skip.holder in unit.functions]
        called = {unit.top if unit.name.startswith("__") else unit.name for unit in holders}
        carried = {top} if top else {unit.top for unit in self._units_of(skip.file)}
        # A nested function may be handed out by the one around it.
        callers = {(skip.file, line) for unit in holders for line in unit.functions[:1] if inner}
        files: set[str] = set()
        visited: dict[str, int] = {}
        pending = [(skip.file, frozenset(carried))]
        arrived: dict[str, set[str]] = {}
        while pending:
            file, names = pending.pop()
            here = arrived.setdefault(file, set())
            here |= names
            if visited.get(file) == len(here) + len(called):
                continue
            files.add(file)
            units = self._units_of(file)
            calling = _close(units, called, lambda unit: unit.name) if skip.holder else []
            callers |= {(file, line) for unit in calling for line in unit.functions}
            here |= {unit.top for unit in calling}
            touched = [*_close(units, here, lambda unit: unit.top), *(u for u in units if u.top in here)]
            visited[file] = len(here) + len(called)
            users = self._imports.importers(file)
            if not looks_like_tests(file) and any(unit.fixture or unit.automatic for unit in touched):
                users |= set(self._below(file))
                if any(unit.automatic and unit.name == unit.top for unit in touched):
                    files |= users
            stars = self._imports.star_importers(file)
            words = [name.encode() for name in here]
            for user in users - {file}:
                source = self._modules.tree.peek(user)
                if used := frozenset(w.decode() for w in words if user in stars or _mentions(source, w)):
                    pending.append((user, used))
        return Reach(frozenset(files), frozenset(callers - {(skip.file, skip.holder)}))

    def _units_of(self, file: str) -> list[_Unit]:
        if file not in self._units:
            module = self._modules.readable(file)
            self._units[file] = list(_units(module.document, module.document.root, "")) if module else []
        return self._units[file]


def _mentions(source: bytes, word: bytes) -> bool:
    return word in source and bool(re.search(rb"\b%b\b" % re.escape(word), source))


def _close(units: list[_Unit], names: set[str], name_of: Callable[[_Unit], str]) -> list[_Unit]:
    """The units that mention the names, or mention those that do. Their names are added to `names`."""
    found: list[_Unit] = []
    rest = units
    while hit := [unit for unit in rest if not unit.mentions.isdisjoint(names)]:
        rest = [unit for unit in rest if unit.mentions.isdisjoint(names)]
        found += hit
        names.update(map(name_of, hit))
    return found


def _units(document: syntax.Document, block: Node, top: str) -> Iterator[_Unit]:
    for whole in children(block):
        node = field(whole, "definition") if whole.type == "decorated_definition" else whole
        if node.type in syntax.DEFINITIONS:
            name, body = syntax.name_of(node), field(node, "body")
            decorators = document.data[whole.start_byte : node.start_byte].decode()
            start = field(node, "name").end_byte
            end = body.start_byte if node.type == "class_definition" else node.end_byte
            words = frozenset(_WORD.findall(decorators + document.data[start:end].decode()))
            if node.type == "class_definition":
                yield _Unit(name, top or name, words)
                yield from _units(document, body, top or name)
                continue
            nested = document.find("(function_definition) @f", node)["f"] if "def" in words else [node]
            lines = tuple(syntax.first_line(syntax.decorated(function)) for function in nested)
            automatic = "autouse" in decorators or name.startswith("pytest_")
            yield _Unit(name, top or name, words, lines, "fixture" in decorators, automatic)
            for alias in re.findall(r"\bname=[\"'](\w+)", decorators):
                yield _Unit(alias, top or alias, frozenset([name]), fixture=True)
        elif node.type == "expression_statement" and node.named_children[0].type == "assignment":
            name = text(field(node.named_children[0], "left"))
            yield _Unit(name, top or name, frozenset(_WORD.findall(text(node))))
        elif node.type == "import_from_statement":
            for alias in node.children_by_field_name("name"):
                if alias.type == "aliased_import":
                    name = text(field(alias, "alias"))
                    yield _Unit(name, top or name, frozenset([syntax.name_of(alias)]))
        elif node.type.endswith(("_statement", "_clause", "block")):
            yield from _units(document, node, top)
