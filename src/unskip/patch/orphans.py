"""The imports that an edit leaves unused."""

import re
from collections import Counter
from collections.abc import Callable, Iterator

from tree_sitter import Node

from unskip import syntax
from unskip.model.skips import Edit
from unskip.syntax import Document, field, parent, text

_WORD = re.compile(rb"[A-Za-z_]\w*")
_IMPORTS = ("import_statement", "import_from_statement")


def orphans(before: Document, after: Document, is_exported: Callable[[str], bool]) -> Iterator[Edit]:
    """Edits to `after` that drop the imports that only `before` used."""
    cut = Counter(before.data.splitlines()) - Counter(after.data.splitlines())

    def stays(node: Node) -> bool:
        line = before.data[before.line_start(node.start_byte) : before.next_line(node.start_byte)]
        return line.rstrip(b"\r\n") not in cut

    for name in sorted({word.decode() for line in cut for word in _WORD.findall(line)}):
        old = _mentions(before, name)
        blocks = [parent(parent(imported)).type for imported in map(_import_of, old) if imported]
        # This saves parsing `after`, for a name such as `pytest`.
        if not blocks or (set(blocks) == {"module"} and any(stays(node) and _is_use(node) for node in old)):
            continue
        mentions = _mentions(after, name)
        for node in mentions:
            if (imported := _import_of(node)) is None:
                continue
            statement = parent(imported)
            block = parent(statement)
            local = block.type == "block" and parent(block).type == "function_definition"
            if not (local or block.type == "module") or b"noqa" in after.rest_of_line(statement.start_byte):
                continue
            within = [other for other in mentions if block.start_byte <= other.start_byte < block.end_byte]
            scope = syntax.name_of(parent(block)) if local else None
            if any(map(_is_use, within)) or not any(_is_use(other) and _is_in(other, scope) for other in old):
                continue
            if local or not is_exported(name):
                yield Edit(imported.byte_range, imported.type)


def _mentions(document: Document, name: str) -> list[Node]:
    found = re.finditer(rb"%b\b" % re.escape(name.encode()), document.data)
    nodes = [document.root.descendant_for_byte_range(*match.span()) for match in found]
    return [node for node in nodes if node and (_is_name(node, name) or _is_code_in_text(node, name))]


def _is_name(node: Node, name: str) -> bool:
    """An identifier, or an entry of `__all__`."""
    if node.type == "identifier" or text(node) != name:
        return text(node) == name
    return text(syntax.enclosing(node, "expression_statement")).startswith("__all__")


def _is_code_in_text(node: Node, name: str) -> bool:
    """A doctest, a condition given as text, or a quoted annotation."""
    if node.type != "string_content" or not re.search(rf"(?<![\w.]){re.escape(name)}\b", text(node)):
        return False
    around = parent(parent(node))
    condition = around.type == "argument_list" and syntax.last_name(parent(around)) in ("skipif", "xfail")
    return condition or around.type == "type" or ">>>" in text(node)


def _is_in(node: Node, function: str | None) -> bool:
    return function is None or any(
        above.type == "function_definition" and syntax.name_of(above) == function for above in syntax.ancestors(node)
    )


def _is_use(node: Node) -> bool:
    around = parent(node)
    if around.type == "attribute":
        return field(around, "object") == node
    if around.type == "keyword_argument":
        return field(around, "value") == node
    return syntax.enclosing(node, *_IMPORTS) is None


def _import_of(node: Node) -> Node | None:
    """The element of an import statement that binds this identifier."""
    around = parent(node)
    if around.type == "aliased_import":
        return around if text(node) != syntax.name_of(around) else None  # `import a as a` hands the name on.
    if around.type == "dotted_name" and around.start_byte == node.start_byte and parent(around).type in _IMPORTS:
        return around if around in parent(around).children_by_field_name("name") else None
    return None
