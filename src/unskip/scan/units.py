"""A module as a list of definitions, each with the names that it mentions."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from tree_sitter import Node

from unskip import syntax
from unskip.syntax import Document, children, field, text

# Comments and prose are passed over. A string that is one word may name a fixture.
_TOKEN = re.compile(
    r"""["'](\w+)["']|\"\"\".*?\"\"\"|'''.*?'''|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|\#[^\n]*|(\.?[^\W\d]\w*)""",
    re.DOTALL,
)


@dataclass(frozen=True, slots=True)
class Unit:
    """A function, a method, the head of a class, or a simple statement."""

    name: str
    top: str
    """The name by which another module gets at it."""
    mentions: frozenset[str]
    """An attribute has its dot."""
    lines: range
    functions: tuple[int, ...] = ()
    """The first lines of the function and of those inside it."""
    fixture: bool = False
    automatic: bool = False
    """Whether pytest calls it for every test."""


def mentions(source: str) -> frozenset[str]:
    return frozenset(quoted or word for quoted, word in _TOKEN.findall(source))


def units(document: Document, block: Node, top: str = "") -> Iterator[Unit]:
    for whole in children(block):
        node = field(whole, "definition") if whole.type == "decorated_definition" else whole
        lines = range(syntax.first_line(whole), syntax.last_line(whole) + 1)
        if node.type in syntax.DEFINITIONS:
            name, body = syntax.name_of(node), field(node, "body")
            decorators = document.data[whole.start_byte : node.start_byte].decode(errors="replace")
            end = body.start_byte if node.type == "class_definition" else node.end_byte
            words = mentions(decorators + document.data[field(node, "name").end_byte : end].decode(errors="replace"))
            if node.type == "class_definition":
                yield Unit(name, top or name, words, lines)
                yield from units(document, body, top or name)
                continue
            nested = document.find("(function_definition) @f", node)["f"] if "def" in words else [node]
            functions = tuple(syntax.first_line(syntax.decorated(function)) for function in nested)
            automatic = "autouse" in decorators or name.startswith("pytest_")
            yield Unit(name, top or name, words, lines, functions, "fixture" in decorators, automatic)
            for alias in re.findall(r"\bname=[\"'](\w+)", decorators):
                yield Unit(alias, top or alias, frozenset([name]), lines, fixture=True)
        elif node.type == "expression_statement":
            # `cases = …` and `cases.append(…)` both feed `cases`.
            if name_first := re.match(r"(?!__)\w+(?=\s*[.:=+\[])", text(node)):
                yield Unit(name_first[0], top or name_first[0], mentions(text(node)), lines)
        elif node.type == "import_from_statement":
            for renamed in node.children_by_field_name("name"):
                if renamed.type == "aliased_import":
                    name = text(field(renamed, "alias"))
                    yield Unit(name, top or name, frozenset([syntax.name_of(renamed)]), lines)
        elif node.type.endswith(("_statement", "_clause", "block")):
            yield from units(document, node, top)
