"""Reads an enable table in onnx-mlir's form, and the rows that are commented out of it. Nothing is imported."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from tree_sitter import Node

from unskip import syntax
from unskip.model.skips import Span
from unskip.scan.reasons import KEEP
from unskip.syntax import Document, children, field, text

KEYS = {"STATIC_SHAPE": "static", "DYNAMIC_SHAPE": "dynamic", "CONSTANT_INPUT": "constant"}
_ENTRY = re.compile(r"""#+\s*["']test_\w+["']\s*:""")
_ROW = re.compile(rf"#+\s*(?:\w+\.)?({'|'.join(KEYS)})\s*:")


@dataclass(frozen=True)
class Row:
    kind: str
    variant: str
    line: int
    span: Span
    """The pair, or the comments that hold it. In an entry that is commented out, it is within `Entry.bare`."""
    key: str
    is_commented: bool


@dataclass(frozen=True)
class Entry:
    name: str
    lines: range
    span: Span
    rows: tuple[Row, ...]
    bare: str = ""
    """If it is commented out, its text without the comment signs, in braces."""
    keep: bool = False

    def case(self, device: str) -> str:
        return self.name.removesuffix(f"_{device.lower()}").removesuffix("_cpu")


def read(document: Document) -> list[Entry]:
    found: list[Entry] = []
    for table in document.find("(dictionary) @it").get("it", []):
        found += filter(None, (_entry(document, pair) for pair in children(table) if pair.type == "pair"))
        for comments, bare in _commented(document, table, _ENTRY):
            inner, span = Document(bare.encode()), _span(comments[0], comments[-1])
            pairs = inner.find("(module (expression_statement (dictionary (pair) @it)))")["it"]
            if len(pairs) == 1 and (entry := _entry(inner, pairs[0])):
                first = syntax.first_line(comments[0])
                rows = tuple(replace(row, line=first + row.line - 2) for row in entry.rows)
                found.append(Entry(entry.name, range(first, first + len(comments)), span, rows, bare, entry.keep))
    return sorted(found, key=lambda entry: entry.span)


def _entry(document: Document, pair: Node) -> Entry | None:
    name, value = text(field(pair, "key")).strip("\"'"), field(pair, "value")
    if not re.fullmatch(r"test_\w+", name) or value.type != "dictionary":
        return None
    rows = [_row(text(row), row, row, is_commented=False) for row in children(value) if row.type == "pair"]
    rows += [_row(bare[1:-1], some[0], some[-1], is_commented=True) for some, bare in _commented(document, value, _ROW)]
    whole = document.data[pair.start_byte : document.next_line(pair.end_byte)].decode()
    lines = range(syntax.first_line(pair), syntax.last_line(pair) + 1)
    found = tuple(sorted(filter(None, rows), key=lambda row: row.span))
    return Entry(name, lines, pair.byte_range, found, keep=bool(KEEP.search(whole))) if found else None


def _row(source: str, first: Node, last: Node, *, is_commented: bool) -> Row | None:
    try:
        pair = ast.parse(f"{{{source}\n}}", mode="eval").body
        if not isinstance(pair, ast.Dict) or len(pair.keys) != 1 or pair.keys[0] is None:
            return None
        key = ast.unparse(pair.keys[0])
        if not (kind := KEYS.get(key.rpartition(".")[2])):
            return None
        variant = _variant(kind, ast.literal_eval(pair.values[0]) if kind != "static" else {})
    except (SyntaxError, ValueError, TypeError, AttributeError):
        return None
    return Row(kind, variant, syntax.first_line(first), _span(first, last), key, is_commented)


def _span(first: Node, last: Node) -> Span:
    """The parser counts a carriage return as a part of a comment."""
    return first.start_byte, last.end_byte - text(last).endswith("\r")


def _variant(kind: str, value: dict[int, set[int]]) -> str:
    def listed(numbers: set[int] | dict[int, set[int]]) -> str:
        return ",".join(str(int(number)) for number in sorted(numbers))

    return (
        "|".join(f"{int(n)}:{listed(some)}" for n, some in sorted(value.items()))
        if kind == "dynamic"
        else listed(value)
    )


def _commented(document: Document, dictionary: Node, start: re.Pattern[str]) -> Iterator[tuple[list[Node], str]]:
    """Each run of comments that is a pair of this dictionary, and its text in braces."""
    comments = [node for node in dictionary.children if node.type == "comment" and document.starts_line(node)]
    for at in (at for at, comment in enumerate(comments) if start.match(text(comment))):
        sign = len(re.findall(r"#+\s*", text(comments[at]))[0])
        lines: list[str] = []
        for comment in comments[at : at + 40]:
            if syntax.first_line(comment) != syntax.first_line(comments[at]) + len(lines):
                break
            lines.append(re.sub(rf"^#[# ]{{0,{sign - 1}}}", "", text(comment).rstrip()))
            bare = "{\n" + "\n".join(lines) + "\n}"
            if not Document(bare.encode()).has_error:
                yield comments[at : at + len(lines)], bare
                break
