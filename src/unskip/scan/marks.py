"""Marks and decorators: on functions, classes, parameters and modules, and applied at run time."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from unskip import syntax
from unskip.model.skips import Beacon
from unskip.scan.forms import Forms
from unskip.scan.modules import Module
from unskip.scan.site import Site, edit_of
from unskip.syntax import children, field, parent, text

_APPLIERS = ("add_marker", "applymarker", "append")
_DECORATOR = re.compile(rb"@(?!pytest\.(?:mark\.parametrize|fixture)\b)")
_WORDS = (b"marks", b"pytestmark", b"marker", b"skip", b"xfail", b"expectedFailure")
_HINT = re.compile(
    rb"\bmarks\s*=|\bpytestmark\b|\.(?:add_marker|applymarker)\b|\bmark\.(?:skip|xfail)"
    rb"|\b(?:skip|skipIf|skipUnless|expectedFailure)\(|[\[(,]\s*[\w.]*?(?:skip|xfail|expectedFailure)\w*(?=\s*[\]),]|\()"
)


def find(module: Module, forms: Forms) -> Iterator[Site]:
    seen = set()
    for hint in (*_DECORATOR.finditer(module.document.data), *module.document.search(_HINT, *_WORDS)):
        token = module.document.root.descendant_for_byte_range(hint.end() - 2, hint.end() - 1)
        if hint[0] == b"@":
            token = module.document.root.descendant_for_byte_range(*hint.span())
        for use in _uses(token) if token else ():
            if use.id not in seen:
                seen.add(use.id)
                form = forms.of(module, use)
                beacons = (Beacon("decorator", use.byte_range),)
                if form and form.makes_a_row:
                    if values := _values(use):
                        condition = syntax.arguments(use)[1].get("condition")
                        edits, conditions = (edit_of(use, values),), (condition,) if condition else ()
                        yield Site("parameter", form, use, use, beacons, edits, conditions=conditions)
                elif form and form.role == "mark" and (placed := _place(use)):
                    yield Site(placed[0], form, use, placed[1], beacons)


def _values(call: Node) -> str:
    """The row that `xfail_param(…)` stands for."""
    given = syntax.arguments(call)[0] if call.type == "call" else []
    if len(given) == 1:
        return text(given[0]).removeprefix("*")
    return f"({', '.join(map(text, given))})" if given else ""


def _uses(token: Node) -> Iterator[Node]:
    """The expressions near a hint that could be marks."""
    if token.type in ("comment", "string_content") or token.parent is None:
        return
    node = parent(token)
    if node.type == "decorator":
        yield from _alternatives(children(node)[0])
    elif node.type == "keyword_argument" and syntax.name_of(node) == "marks":
        yield from _alternatives(field(node, "value"))
    elif node.type in ("assignment", "augmented_assignment") and node.child_by_field_name("right"):
        yield from _alternatives(field(node, "right"))
    else:
        node = token
        while node.parent and node.parent.type in ("attribute", "call") and node.type != "call":
            node = node.parent
        if node.type == "call" and syntax.last_name(node) in _APPLIERS:
            yield from syntax.arguments(node)[0][:1]
        elif node.type == "call" and _rebinding(node):
            yield field(node, "function")
        else:
            yield node


def _alternatives(node: Node) -> Iterator[Node]:
    if node.type == "conditional_expression":
        for arm in children(node)[::2]:
            yield from _alternatives(arm)
    elif node.type in (*syntax.SEQUENCES, "parenthesized_expression", "binary_operator", "expression_list"):
        for element in children(node):
            yield from _alternatives(element)
    else:
        yield node


def _place(use: Node) -> tuple[str, Node] | None:
    """The idiom and the construct to take out. None where the mark is only named, not put on anything."""
    around = parent(use)
    if around.type == "decorator":
        return "decorator", around
    if around.type == "argument_list":
        call = parent(around)
        applied = (
            call.type == "call" and syntax.last_name(call) in _APPLIERS and parent(call).type == "expression_statement"
        )
        return ("runtime-mark", parent(call)) if applied else None
    if around.type == "call" and (statement := _rebinding(around)):
        return "decorator", statement
    holder = around
    while holder.type in (*syntax.SEQUENCES, "parenthesized_expression", "conditional_expression", "binary_operator"):
        holder = parent(holder)
    if holder.type == "expression_list":
        holder = parent(holder)
    if holder.type == "keyword_argument" and syntax.name_of(holder) == "marks":
        return "parameter", use
    if holder.type in ("assignment", "augmented_assignment") and text(field(holder, "left")) == "pytestmark":
        return "pytestmark", use
    if holder.type == "decorator":
        return "decorator", use
    if around.type == "conditional_expression":
        return ("parameter", use) if holder.type not in ("assignment", "return_statement") else None
    if around.type not in syntax.SEQUENCES or text(holder.child_by_field_name("left")) == "__all__":
        return None
    # In a row of fields, only the last can go without moving the others.
    fields = any(node.type not in ("identifier", "attribute", "call") for node in children(around))
    return ("row", use) if not fields or use == children(around)[-1] else None


def _rebinding(call: Node) -> Node | None:
    """The statement `name = mark(...)(name)`, which is a decorator written out."""
    assignment = parent(call)
    if assignment.type != "assignment" or parent(assignment).type != "expression_statement":
        return None
    given = [text(argument) for argument in syntax.arguments(call)[0]]
    return parent(assignment) if given == [text(field(assignment, "left"))] else None
