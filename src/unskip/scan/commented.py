"""Tests, rows and calls that were commented out. Prose in a comment is none of these."""

import ast
import re
from collections.abc import Iterator
from dataclasses import replace

from tree_sitter import Node

from unskip import syntax
from unskip.model.files import LIST_NAME, is_test_code
from unskip.model.skips import Beacon
from unskip.scan import reasons, rows
from unskip.scan.comment_runs import REMARK, Run, bare, margin_of, parsed, runs
from unskip.scan.forms import Forms
from unskip.scan.modules import Module
from unskip.scan.site import Site
from unskip.syntax import children, field, parent, text

_LOOKS_LIKE_CODE = re.compile(rb"#[ \t]*(?:(?:async )?def test|class \w*Test|[^\n#]*[,)][ \t]*(?:\r?\n|#|<-))")
_HEAD = re.compile(r"(?:async )?def (test\w*)\(|class (\w*Test\w*)")
_CHECK_CALL = re.compile(r"(?:self\.)?_?(?:check|verify|test|run_test|run_and_)\w*\(")
_TABLES = (*syntax.SEQUENCES, "dictionary", "argument_list")
_CASES = re.compile(r"test|case|param|config|shape|size|dtype|model|example|_db\b", re.IGNORECASE)
_SHAPES = {"tuple": "Tuple", "list": "Tuple", "List": "Tuple", "dictionary": "Dict", "attribute": "Attribute"}
_SHAPES |= {"string": "str", "true": "bool", "false": "bool", "call": "Call"}
_SHAPES |= dict.fromkeys(("integer", "unary_operator", "float"), "int")
_LONGEST_TEST = 1000
_LONGEST_ROW = 30


def find(module: Module, forms: Forms) -> Iterator[Site]:
    if not is_test_code(module.file):
        return
    for run in runs(module, _LOOKS_LIKE_CODE):
        at = 0
        while at < len(run.lines):
            site = _test(run, at) or _row(run, at) or _call(run, at)
            if site:
                yield site
            at = run.lines.index(site.last, at) + 1 if site and site.last else at + 1


def _test(run: Run, at: int) -> Site | None:
    module, first = run.module, run.lines[at]
    if not _HEAD.match(bare(first)) and not bare(first).startswith("@"):
        return None
    margin, count, head = margin_of(first), 0, None
    for number, node in enumerate(run.lines[at : at + _LONGEST_TEST], 1):
        line = bare(node, margin)
        outside = line[:1] not in ("", " ", "\t", ")", "]") or node.start_point[1] != first.start_point[1]
        if outside and (head or not line.startswith(("@", "def", "async", "class"))):
            break
        head = head or _HEAD.match(line)
        count = number if line.strip() else count
    source = "\n".join(bare(node, margin) for node in run.lines[at : at + count])
    if not head or not parsed(source):
        return None
    name = head[1] or head[2]
    is_method = bool(head[1] and re.search(rf"def {name}\(\s*self\b", source))
    owner = _class_before(module, first) if is_method else None
    # A method may have been commented out from the first column, with its indentation behind the sign.
    members = children(field(owner, "body")) if owner else []
    missing = (members[0].start_point[1] if members else 0) - first.start_point[1]
    if is_method != bool(owner) or not 0 <= missing < margin:
        return None
    taken = name in (module.scope(owner) if owner else module.top).names
    # A formatter puts a space after the sign on the line of `def`, and leaves the indented lines as they are.
    is_uneven = margin == len("# ") and not missing and bool(re.search(r":\n {3}\S", source))
    return replace(
        run.site(at, count, margin - missing, "commented test", uneven=is_uneven),
        target=f"{syntax.name_of(owner)}.{name}" if owner else name,
        family="source",
        pattern=f"::{name}",
        hold="taken" if taken else "partial" if _goes_on(run, at + count) else "",
    )


def _goes_on(run: Run, at: int) -> bool:
    """Whether the line after a test is a comment that neither ends it nor begins another."""
    is_next = at < len(run.lines) and syntax.first_line(run.lines[at]) == syntax.first_line(run.lines[at - 1]) + 1
    return is_next and not re.match(r"\W*$|@|(async )?def |class ", bare(run.lines[at]))


def _class_before(module: Module, comment: Node) -> Node | None:
    inside = syntax.enclosing(comment, "class_definition")
    earlier = [node for node in children(module.document.root) if node.start_byte < comment.start_byte]
    last = earlier[-1].child_by_field_name("definition") or earlier[-1] if earlier else None
    return inside or (last if last is not None and last.type == "class_definition" else None)


def _row(run: Run, at: int) -> Site | None:
    first = run.lines[at]
    table, margin = parent(first), margin_of(first)
    if table.type not in _TABLES or not (place := _table_place(table)):
        return None
    before = [node for node in table.children if node.end_byte <= first.start_byte and not node.is_extra]
    template = "{{\n{}\n0: 0}}" if table.type == "dictionary" else "[\n{}\n0]"
    for count in range(1, min(len(run.lines) - at, _LONGEST_ROW) + 1) if before[-1].type in ",[({" else ():
        source = "\n".join(REMARK.sub("", bare(node, margin)) for node in run.lines[at : at + count])
        if (tree := parsed(template.format(source))) and _fits(tree, children(table)):
            break
        if not source.rstrip().endswith((",", "(", "[", "{")) and "#" not in source:
            return None
    else:
        return None
    if run.is_inside_code(at):
        return None
    site = run.site(at, count, margin, "commented row")
    if place.type == "for_statement":
        return replace(site, beacons=(Beacon("hit", (first.start_byte, first.start_byte), text="*{} * (), "),))
    if place.type == "decorator":
        return replace(site, family="rows", pattern=f"::{syntax.name_of(field(parent(place), 'definition'))}")
    own = re.search(r"""["'](\w[\w.]*)["']""", source)
    return replace(site, family="rows", pattern=own[1] if own else rows.label(parent(table)))


def _table_place(table: Node) -> Node | None:
    """The decorator, loop or assignment that makes a literal a table of cases."""
    holder = parent(table)
    if table.type == "argument_list":
        takes_rows = re.search("parameters|cases", syntax.last_name(holder)) and parent(holder).type == "decorator"
        return parent(holder) if takes_rows else None
    if holder.type in syntax.SEQUENCES:
        return None  # A field of one row.
    place = syntax.enclosing(table, "decorator", "for_statement", "assignment", "block", "return_statement")
    function = syntax.enclosing(table, "function_definition")
    in_test = function is not None and syntax.name_of(function).startswith("test")
    if place is None or place.type == "block":
        return None
    if place.type == "decorator":
        return place if re.search("param|product|cases|fixture", text(place).partition("(")[0], re.IGNORECASE) else None
    if place.type == "for_statement":
        return place if in_test and holder == place and table.type != "dictionary" else None
    name = text(place.child_by_field_name("left")) or (syntax.name_of(function) if function else "")
    named = _CASES.search(name) or (function is not None and "test" in syntax.name_of(function))
    return place if named and not in_test and not LIST_NAME.search(name) else None


def _fits(tree: ast.Module, siblings: list[Node]) -> bool:
    """Whether the comment is one row, or a line of values, in the shape of its neighbours."""
    literal = tree.body[0].value if isinstance(tree.body[0], ast.Expr) else None
    if isinstance(literal, ast.Dict):
        is_label = isinstance(literal.keys[0], ast.Name) and literal.keys[0].id.upper() in ("TODO", "NOTE", "FIXME")
        return (
            len(literal.keys) == 2
            and not is_label
            and isinstance(literal.values[0], ast.Dict | ast.Set | ast.List | ast.Tuple | ast.Call)
        )
    if not isinstance(literal, ast.List) or len(literal.elts) < 2 or not siblings:
        return False
    shapes = {_SHAPES.get(node.type) for node in siblings}
    for row in literal.elts[:-1]:
        row = row.operand if isinstance(row, ast.UnaryOp) else row
        shape = type(row.value if isinstance(row, ast.Constant) else row).__name__
        # `# (rows, columns),` is the table's heading.
        heading = isinstance(row, ast.Tuple | ast.List) and all(isinstance(cell, ast.Name) for cell in row.elts)
        fits = _SHAPES.get(shape, shape) in shapes or (shape == "Call" and "param" in ast.unparse(row))
        if not fits or (heading and re.search(r"[\d\"']", text(siblings[0]))):
            return False
    return True


def _call(run: Run, at: int) -> Site | None:
    """A check in a test, with a note that says that it was switched off."""
    first = run.lines[at]
    if not _CHECK_CALL.match(bare(first)) or not parsed(bare(first)) or parent(first).type != "block":
        return None
    if run.is_inside_code(at) or margin_of(first) > 2:
        return None
    function = syntax.enclosing(first, "function_definition")
    aligned = first.start_point[1] == children(parent(first))[0].start_point[1]
    site = run.site(at, 1, margin_of(first), "commented call")
    if not (
        aligned and function and syntax.name_of(function).startswith("test") and reasons.DISABLING.search(site.reason)
    ):
        return None
    return replace(site, beacons=(Beacon("hit", (first.start_byte, first.start_byte), text="{} "),))
