"""The alternatives of a skip's condition: operands of `or`, elements after `in`, and listed arguments."""

from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from unskip import syntax
from unskip.model.skips import Beacon
from unskip.scan.conditions import Clause, one_line
from unskip.scan.modules import Module
from unskip.scan.site import Site
from unskip.syntax import children, field, text


class Alternatives(NamedTuple):
    beacon: Beacon
    nodes: list[Node]


def find(module: Module, site: Site, clauses: list[Clause]) -> Iterator[Alternatives]:
    """Only those that stand at the site itself: an alias's are shared with its other uses."""
    own_call = site.form.call is not None and site.form.call[1] == site.use
    for clause in clauses if not site.family else ():
        in_alias = site.form.call and not own_call and site.form.call[1] in syntax.ancestors(clause.node)
        if clause.module is module and not clause.negated and not in_alias:
            yield from _in_condition(clause.node, in_or=False)
    if own_call and site.form.idiom in ("wrapper", "helper") and not (site.form.conditional or site.form.makes_a_row):
        yield from _in_arguments(site)


def _in_condition(node: Node, in_or: bool) -> Iterator[Alternatives]:
    inner = syntax.unwrapped(node)
    operator = text(inner.child_by_field_name("operator")) if inner.type == "boolean_operator" else ""
    among = inner.type == "comparison_operator" and inner.child_count == 3 and inner.children[1].type == "in"
    elements = children(inner.children[2]) if among and inner.children[2].type in syntax.SEQUENCES else []
    if len(elements) > 1 and not any("splat" in element.type for element in elements):
        parts = tuple(f"{one_line(inner.children[0])} == {one_line(element)}" for element in elements)
        yield Alternatives(Beacon("among", inner.children[2].byte_range, parts), elements)
    elif in_or and operator != "or":
        yield Alternatives(Beacon("operand", node.byte_range, (one_line(inner),)), [node])
    elif operator:
        for side in ("left", "right"):
            yield from _in_condition(field(inner, side), operator == "or")


def _is_name(node: Node) -> bool:
    """A device or a dtype, as opposed to a reason or a condition."""
    return node.type in ("attribute", "identifier") or (node.type == "string" and " " not in text(node))


def _in_arguments(site: Site) -> Iterator[Alternatives]:
    positional, keywords = syntax.arguments(site.use)
    parameters = [text(node) for node in children(site.form.parameters)] if site.form.parameters else []
    parameters = [parameter for parameter in parameters if parameter != "self"]
    lists = {
        str(key): children(node)
        for key, node in (*enumerate(positional), *keywords.items())
        if node.type in syntax.SEQUENCES
    }
    star = next((index for index, name in enumerate(parameters) if name[0] == "*" and name[1:2].isalpha()), None)
    if not lists and (star is not None or not parameters):
        lists[f"*{star or 0}"] = positional[star or 0 :]
    for where, elements in lists.items():
        if elements and all(map(_is_name, elements)):
            parts = tuple(map(text, elements))
            yield Alternatives(Beacon("listed", field(site.use, "function").byte_range, parts, where), elements)
            return
