"""Confines a skip to some parameters of one test: by marks on their rows, or else by a guard in the body."""

import re
from collections.abc import Iterator, Sequence

from tree_sitter import Node

from unskip import syntax
from unskip.model.skips import Edit, Instance, Skip
from unskip.narrow.draft import MOST_PIECES, indent_of, insert, moved, quoted, step_of, under
from unskip.narrow.places import both
from unskip.patch.splices import Splice, apply
from unskip.scan.modules import Module
from unskip.scan.site import Site, edit_of
from unskip.syntax import children, field, parent, text

Instances = Sequence[Instance]
_USUAL_MARGIN, _WIDEST_MARGIN = 88, 120


def mark(module: Module, site: Site, skip: Skip, function: Node, kept: Instances, freed: Instances) -> list[Edit]:
    """Empty if no parameter sets the tests apart."""
    if function.type != "function_definition":
        return []
    if site.form.is_pytest_mark and "pytest" in module.top.names:
        options = _by_rows(module, site, function, kept, freed)
        if best := max(options, key=lambda option: option[0], default=None):
            return best[1]
    guard = _guard(module, site, skip, function, kept, freed)
    return [guard] if guard else []


def _by_rows(
    module: Module, site: Site, function: Node, kept: Instances, freed: Instances
) -> Iterator[tuple[int, list[Edit]]]:
    """For each table: how many tests marks on its rows would free, and those marks."""
    for decorator in (
        children(syntax.decorated(function))[:-1] if parent(function).type == "decorated_definition" else ()
    ):
        call = children(decorator)[0]
        positional = (
            syntax.arguments(call)[0] if call.type == "call" and syntax.last_name(call) == "parametrize" else []
        )
        if len(positional) < 2 or positional[1].type not in ("list", "tuple"):
            continue
        names, rows = ",".join(re.findall(r"\w+", text(positional[0]))), children(positional[1])
        if any("splat" in row.type for row in rows) or not all(instance.rows.get(names) for instance in kept):
            continue
        numbers = {number for instance in kept for number in instance.rows[names]}
        gain = sum(numbers.isdisjoint(instance.rows.get(names, numbers)) for instance in freed)
        bare = positional[0].type == "string" and "," not in text(positional[0])
        edits = [_marked(module, site, rows[number], bare) for number in sorted(numbers)]
        if gain and all(edits) and len(edits) <= MOST_PIECES:
            yield gain, _within_the_margin(module, call, list(filter(None, edits)))


def _within_the_margin(module: Module, call: Node, edits: list[Edit]) -> list[Edit]:
    """A table on one line that has grown too long gets a line for each row, as a formatter would write it."""
    data = module.document.data
    growth = sum(len(edit.text or "") - edit.span[1] + edit.span[0] for edit in edits)
    longest = max(_USUAL_MARGIN, min(max(map(len, data.splitlines())), _WIDEST_MARGIN))
    if "\n" in text(call) or call.end_point[1] + growth <= longest or re.search("skip|xfail", text(call)):
        return edits

    def new(node: Node) -> str:
        inside = [edit for edit in edits if node.start_byte <= edit.span[0] <= node.end_byte]
        shifted = (
            Splice(e.span[0] - node.start_byte, e.span[1] - node.start_byte, (e.text or "").encode()) for e in inside
        )
        return apply(data[node.start_byte : node.end_byte], shifted).decode()

    indent, step = "\n" + indent_of(module, call), step_of(module)
    given = children(field(call, "arguments"))
    rows = "".join(f"{indent}{step}{step}{new(row)}," for row in children(given[1]))
    table = f"{text(given[1])[0]}{rows}{indent}{step}{text(given[1])[-1]}"
    lines = "".join(f"{indent}{step}{table if node == given[1] else text(node)}," for node in given)
    return [edit_of(field(call, "arguments"), f"({lines}{indent})")]


def _marked(module: Module, site: Site, row: Node, bare: bool) -> Edit | None:
    new = moved(module, site.use, indent_of(module, row))
    if row.type == "call" and syntax.last_name(row) == "param":
        marks = syntax.arguments(row)[1].get("marks")
        if marks is None:
            last = children(field(row, "arguments"))[-1]
            gap = f"\n{indent_of(module, last)}" if module.document.starts_line(last) else " "
            return insert(last.end_byte, f",{gap}marks={moved(module, site.use, indent_of(module, last))}")
        if re.search("skip|xfail", text(marks)):
            return None
        return edit_of(
            marks, f"[{', '.join([*map(text, children(marks) if marks.type in syntax.SEQUENCES else [marks]), new])}]"
        )
    cells = children(row) if row.type in ("tuple", "list") and not bare else []
    if "\n" not in text(row):
        values = ", ".join(map(text, cells)) or (text(row) if bare else f"*{text(row)}")
        return edit_of(row, f"pytest.param({values}, marks={new})")
    if any(node.is_extra for node in row.children):
        return None  # A comment between its values.
    outer = indent_of(module, row)
    inner = outer + step_of(module)
    lines = [moved(module, cell, inner) for cell in cells] or ["*" * (not bare) + moved(module, row, inner)]
    body = "".join(f"\n{inner}{line}," for line in (*lines, f"marks={moved(module, site.use, inner)}"))
    return edit_of(row, f"pytest.param({body}\n{outer})")


def _test_of(module: Module, function: Node, kept: Instances, freed: Instances) -> str:
    """A condition on one argument that holds for all the kept tests, and for as few others as can be."""
    best, most = "", 0
    decorators = syntax.decorators_of(function)
    for name in re.findall(r"[(,]\s*(\w+)", text(field(function, "parameters"))):
        values = list(dict.fromkeys(instance.values.get(name, "") for instance in kept))
        gain = sum(instance.values.get(name, "") not in ("", *values) for instance in freed)
        sources = [_source(module, value, decorators) for value in values]
        rebound = len(module.scope(function).names[name]) > 1
        if gain > most and all(sources) and len(sources) <= MOST_PIECES and not rebound:
            is_constant = sources[0] in ("None", "True", "False")
            one = f"{name} {'is' if is_constant else '=='} {sources[0]}"
            best, most = one if len(sources) == 1 else f"{name} in ({', '.join(sources)})", gain
    return best


def _source(module: Module, value: str, decorators: str) -> str:
    if not value.startswith("@"):
        return quoted(module, value)
    found = re.search(rf"(?<![\w.\"'])(?:\w+\.)*{re.escape(value[1:])}\b", decorators)
    return found[0] if found else ""


def _guard(module: Module, site: Site, skip: Skip, function: Node, kept: Instances, freed: Instances) -> Edit | None:
    own = site.form.call is None or site.form.call[1] == site.use
    test = _test_of(module, function, kept, freed)
    if not test or site.form.idiom or not own or skip.condition[:1] in ("'", '"'):
        return None
    reason = quoted(module, repr(skip.reason or skip.comment or "known failure"))
    if (
        skip.effect == "skip"
        and not site.form.is_pytest_mark
        and text(field(function, "parameters")).startswith("(self")
    ):
        call = f"self.skipTest({reason})"
    elif "pytest" in module.top.names:
        call = f"pytest.{skip.effect}({reason})"
    else:
        return None
    condition = f"({skip.condition})" if " or " in skip.condition else skip.condition
    first = next(node for node in children(field(function, "body")) if not syntax.is_docstring(node))
    if not module.document.starts_line(first):
        return None
    indent = indent_of(module, first)
    guard = f"{indent}if {' and '.join(filter(None, [condition, test]))}:\n{indent}{step_of(module)}{call}\n"
    return insert(module.document.comment_above(first)[0], guard)


def tighten(module: Module, site: Site, function: Node, kept: Instances, freed: Instances) -> Edit | None:
    """For a skip that is a statement of the test already."""
    test = _test_of(module, function, kept, freed) if function.type == "function_definition" else ""
    block = parent(site.construct)
    if not test or not module.document.starts_line(site.construct):
        return None
    if parent(block) == function:
        return under(module, site.construct, test)
    arm = parent(block)
    if arm.type != "if_statement" or arm.child_by_field_name("alternative") or len(children(block)) > 1:
        return None
    return edit_of(field(arm, "condition"), both(text(field(arm, "condition")), test))
