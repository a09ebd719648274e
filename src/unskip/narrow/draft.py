"""A narrowing as edits, and the small pieces that edits are written with."""

from dataclasses import dataclass

from tree_sitter import Node

from unskip import syntax
from unskip.model.skips import Edit, Skip
from unskip.scan.modules import Module

MOST_PIECES = 10
"""More marks, values or entries than this would be uglier than the skip that they replace."""


@dataclass(frozen=True)
class Draft:
    edits: tuple[Edit, ...]
    remains: str
    """What is left, in a few words."""
    goes: Skip | None = None
    """The skip with only the part of its condition that is taken out, where that differs."""
    imports: tuple[str, ...] = ()


def insert(at: int, text: str) -> Edit:
    return Edit((at, at), "text", text)


def indent_of(module: Module, node: Node) -> str:
    line = module.document.data[module.document.line_start(node.start_byte) : node.start_byte].decode()
    return line[: len(line) - len(line.lstrip(" \t"))]


def moved(module: Module, node: Node, indent: str) -> str:
    """A node's text, with its later lines set for another indentation."""
    return syntax.text(node).replace("\n" + indent_of(module, node), "\n" + indent)


def step_of(module: Module) -> str:
    return "\t" if b"\n\t" in module.document.data else "  " if b":\n  def " in module.document.data else "    "


def quoted(module: Module, source: str) -> str:
    """Literals with the kind of quotes that the file has more of."""
    data = module.document.data
    wanted, other = ("'", '"') if data.count(b"'") > data.count(b'"') - 3 * data.count(b'"""') else ('"', "'")
    return source if wanted in source or "\\" in source else source.replace(other, wanted)


def under(module: Module, statement: Node, condition: str) -> Edit:
    """A statement put behind a guard."""
    inner = indent_of(module, statement) + step_of(module)
    return Edit(statement.byte_range, statement.type, f"if {condition}:\n{inner}{moved(module, statement, inner)}")
