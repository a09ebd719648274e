"""Python source as a syntax tree with byte ranges."""

import ast
import io
import re
import tokenize
import warnings
from collections.abc import Iterator
from functools import cache, cached_property

import tree_sitter_python
from tree_sitter import Language, Node, Parser, Query, QueryCursor

from unskip.model.skips import Span

LANGUAGE = Language(tree_sitter_python.language())
DEFINITIONS = ("function_definition", "class_definition")
DEEPEST = 200
"""Levels of the syntax tree above a skip. Finding a node's parent takes longer the deeper it is."""
_REPAIRS = 6
_REACH = 200
"""Bytes on each side of a word in which a hint is looked for."""
SEQUENCES = ("list", "tuple", "set")


@cache
def _query(pattern: str) -> Query:
    return Query(LANGUAGE, pattern)


def compiled(source: str | bytes) -> ast.Module | SyntaxError:
    """What Python's own parser makes of it."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except SyntaxError as error:
        return error
    except (ValueError, RecursionError, MemoryError) as error:
        return SyntaxError(str(error))


def places(data: bytes, word: bytes) -> Iterator[int]:
    at = -1
    while (at := data.find(word, at + 1)) >= 0:
        yield at


class Document:
    """One file's text, held as UTF-8 whatever it was saved in."""

    def __init__(self, data: bytes, encoding: str = "utf-8") -> None:
        self.data = data
        self.encoding = encoding
        self.unread: list[Span] = []
        self._places: dict[bytes, list[int]] = {}

    @classmethod
    def decode(cls, saved: bytes) -> "Document":
        """Raises SyntaxError or UnicodeError where Python could not read the file either."""
        encoding, _ = tokenize.detect_encoding(io.BytesIO(saved).readline)
        return cls(saved.decode(encoding).encode(), encoding)

    def encode(self) -> bytes:
        return self.data.decode().encode(self.encoding)

    @cached_property
    def root(self) -> Node:
        """A well-formed tree. Statements that do not parse are blanked out of it, and noted in `unread`."""
        data = bytearray(self.data)
        for attempt in range(_REPAIRS):
            root = Parser(LANGUAGE).parse(bytes(data)).root_node
            if not root.has_error:
                return root
            for node in _broken(root, finely=attempt < _REPAIRS // 2):
                self.unread.append(node.byte_range)
                blank = re.sub(rb"[^\r\n]", b" ", data[slice(*node.byte_range)])
                data[slice(*node.byte_range)] = blank if node.start_point[1] == 0 else b"0" + blank[1:]
        self.unread.append((0, len(data)))
        return Parser(LANGUAGE).parse(re.sub(rb"[^\r\n]", b" ", data)).root_node

    @property
    def has_error(self) -> bool:
        return Parser(LANGUAGE).parse(self.data).root_node.has_error

    def is_whole(self, node: Node) -> bool:
        """Whether no part of the function or statement around a node was left unread. An edit there could be wrong."""
        around = (enclosing(node, "decorated_definition", "function_definition") or node) if self.unread else node
        return not any(start < around.end_byte and around.start_byte < end for start, end in self.unread)

    def find(self, pattern: str, within: Node | None = None) -> dict[str, list[Node]]:
        """The captures of a tree-sitter query, each in the order of the source."""
        captures = QueryCursor(_query(pattern)).captures(within or self.root)
        return {name: sorted(nodes, key=lambda node: node.start_byte) for name, nodes in captures.items()}

    def search(self, pattern: re.Pattern[bytes], *words: bytes) -> Iterator[re.Match[bytes]]:
        """The matches of a pattern that always holds one of these words. Finding a word is many times faster."""
        windows: list[list[int]] = []
        for at in sorted(at for word in words for at in self._places_of(word)):
            if not windows or at - _REACH > windows[-1][1]:
                windows.append([self.line_start(max(at - _REACH, 0)), 0])
                windows[-1][0] = max(windows[-1][0], windows[-2][1] if len(windows) > 1 else 0)
            windows[-1][1] = self.next_line(at + _REACH)
        return (match for start, end in windows for match in pattern.finditer(self.data, start, end))

    def _places_of(self, word: bytes) -> list[int]:
        if word not in self._places:
            self._places[word] = list(places(self.data, word))
        return self._places[word]

    def node_at(self, span: Span, kind: str) -> Node:
        smallest = self.root.descendant_for_byte_range(*span)
        assert smallest is not None
        return next(node for node in (smallest, *ancestors(smallest)) if node.type == kind)

    @property
    def newline(self) -> bytes:
        """The line end for new lines: that of the first line."""
        return b"\r\n" if self.data.partition(b"\n")[0].endswith(b"\r") else b"\n"

    def line_start(self, offset: int) -> int:
        return self.data.rfind(b"\n", 0, offset) + 1

    def next_line(self, offset: int) -> int:
        return self.data.find(b"\n", offset) + 1 or len(self.data)

    def starts_line(self, node: Node) -> bool:
        return not self.data[self.line_start(node.start_byte) : node.start_byte].strip()

    def rest_of_line(self, offset: int) -> bytes:
        return self.data[offset : self.next_line(offset)].strip()

    def is_comment(self, offset: int) -> bool:
        node = self.root.descendant_for_byte_range(offset, offset + 1)
        return node is not None and node.type == "comment"

    def comment_above(self, node: Node) -> Span:
        """The comment lines that touch the top of a node, at its indentation. Empty if there are none."""
        start = end = self.line_start(node.start_byte)
        indent = self.data[end : node.start_byte]
        while start and not indent.strip():
            above = self.line_start(start - 1)
            if not self.data.startswith(indent + b"#", above) or not self.is_comment(above + len(indent)):
                break
            start = above
        return start, end


def _broken(node: Node, *, finely: bool) -> Iterator[Node]:
    """The statements that hold an error: the innermost ones, or those at the top."""
    for statement in (child for child in node.children if child.has_error and child.end_byte > child.start_byte):
        inner = statement.child_by_field_name("definition") or statement
        body = inner.child_by_field_name("body") if inner.type in DEFINITIONS and finely else None
        yield from _broken(body, finely=finely) if body is not None and body.has_error else [statement]


def text(node: Node | None) -> str:
    return "" if node is None else (node.text or b"").decode()


def field(node: Node, name: str) -> Node:
    """A child that the grammar guarantees."""
    child = node.child_by_field_name(name)
    assert child is not None, (node.type, name)
    return child


def parent(node: Node) -> Node:
    above = node.parent
    assert above is not None
    return above


def children(node: Node) -> list[Node]:
    return [child for child in node.named_children if not child.is_extra]


def ancestors(node: Node) -> Iterator[Node]:
    above = node.parent
    for _ in range(DEEPEST):
        if above is None:
            return
        yield above
        above = above.parent
    raise RecursionError


def enclosing(node: Node, *kinds: str) -> Node | None:
    return next((above for above in ancestors(node) if above.type in kinds), None)


def decorated(definition: Node) -> Node:
    """A function or class with its decorators."""
    above = parent(definition)
    return above if above.type == "decorated_definition" else definition


def decorators_of(function: Node) -> str:
    """All the text above `def`."""
    return text(decorated(function)).partition("def ")[0]


def name_of(definition: Node) -> str:
    return text(definition.child_by_field_name("name"))


def last_name(node: Node) -> str:
    """`c` for `a.b.c` and for `a.b.c()`."""
    if node.type == "call":
        return last_name(field(node, "function"))
    return text(node.child_by_field_name("attribute") if node.type == "attribute" else node)


def unwrapped(node: Node) -> Node:
    while node.type == "parenthesized_expression" and children(node):
        node = children(node)[0]
    return node


def arguments(call: Node) -> tuple[list[Node], dict[str, Node]]:
    given = children(field(call, "arguments"))
    keywords = {name_of(node): field(node, "value") for node in given if node.type == "keyword_argument"}
    return [node for node in given if node.type != "keyword_argument"], keywords


def code_end(node: Node) -> int:
    """Where a node's code ends. The parser counts the comments after a block as part of it."""
    while last := next((child for child in reversed(node.children) if not child.is_extra), None):
        node = last
    return node.end_byte


def first_line(node: Node) -> int:
    return node.start_point[0] + 1


def last_line(node: Node) -> int:
    return node.end_point[0] + 1


def is_docstring(statement: Node) -> bool:
    inside = children(statement) if statement.type == "expression_statement" else []
    return len(inside) == 1 and inside[0].type in ("string", "concatenated_string")
