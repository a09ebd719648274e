"""Skips inside the rows of test tables: a row that carries a decorator, a marker in text, a switch."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from unskip import syntax
from unskip.model.files import is_test_code
from unskip.model.skips import Beacon
from unskip.scan.forms import Form, Forms
from unskip.scan.modules import Module
from unskip.scan.site import PLAIN, Site
from unskip.syntax import children, field, parent, text

_CARRIER = re.compile(rb"\w\(\s*[\[(]?\s*[\w.]*?(?:skip|xfail|expectedFailure|only[A-Z]|slowTest)")
_MARKER = re.compile(rb"""["']((?:skip|xfail)\w+):[\w,]+["']""")
_MARKER_CALL = re.compile(rb"""(xfail|skip)\(\s*["'][\w.]+["']""")
_SWITCH = re.compile(rb"\b(?:(?:test|check|run|enabled?)\w*=\(?not [\w.]+|(?:skip|xfail|disabled)(?:_if|_on)?=)")
_ENVIRONMENT = re.compile(r"(^|[ .(])([A-Z]+_[A-Z_]+|is_\w+\(|sys\.platform)|^True$")


def find(module: Module, forms: Forms) -> Iterator[Site]:
    if (
        not is_test_code(module.file)
        and b"unittest" not in module.document.data
        and b"pytest" not in module.document.data
    ):
        return
    root, search = module.document.root, module.document.search
    for hint in search(_CARRIER, b"skip", b"xfail", b"expectedFailure", b"only", b"slowTest"):
        bracket = root.descendant_for_byte_range(hint.start() + 1, hint.start() + 2)
        if bracket and bracket.type == "(" and parent(parent(bracket)).type == "call":
            yield from _carrier(module, parent(parent(bracket)), forms)
    for hint in search(_MARKER, b"skip", b"xfail"):
        node = root.descendant_for_byte_range(*hint.span())
        form = forms.at_top(module, hint[1].decode())
        if node and form and node.type == "string" and parent(node).type in syntax.SEQUENCES:
            yield Site("row", form, node, node, name=hint[1].decode(), family="rows", pattern=label(parent(node)))
    for hint in search(_MARKER_CALL, b"skip(", b"xfail("):
        node = root.descendant_for_byte_range(*hint.span())
        if (
            node
            and node.type == "call"
            and parent(node).type in syntax.SEQUENCES
            and not _is_standard(module, node, forms)
        ):
            form = Form("call", "xfail" if hint[1] == b"xfail" else "skip")
            pattern = label(node).replace(".", "_")
            yield Site("row", form, node, node, target=label(node), family="rows", pattern=pattern)
    for hint in search(_SWITCH, b"=not ", b"=(not ", b"skip", b"xfail", b"disabled"):
        name_node = root.descendant_for_byte_range(hint.start(), hint.start() + 1)
        node = name_node.parent if name_node else None
        if node and node.type == "keyword_argument" and parent(row := parent(parent(node))).type in syntax.SEQUENCES:
            value = syntax.unwrapped(field(node, "value"))
            condition = field(value, "argument") if value.type == "not_operator" and b"not" in hint[0] else value
            if _ENVIRONMENT.search(text(condition)):
                conditions = () if text(condition) == "True" else (condition,)
                name = syntax.name_of(node)
                yield Site(
                    "row", PLAIN, node, node, conditions=conditions, name=name, family="rows", pattern=label(row)
                )


def _is_standard(module: Module, call: Node, forms: Forms) -> bool:
    """Whether `skip("…")` is pytest's or unittest's, and not the project's way to name an operator."""
    form = forms.of(module, call)
    return form is not None and not form.idiom


def label(row: Node) -> str:
    """The first name in quotes in a row, which the tests made from it most often go by."""
    found = re.search(r"""["'](\w[\w.]*)["']""", text(row))
    return found[1] if found else ""


def _carrier(module: Module, row: Node, forms: Forms) -> Iterator[Site]:
    """A row such as `DecorateInfo(unittest.skip("…"), "TestCommon", "test_out", device_type="cuda")`."""
    positional, keywords = syntax.arguments(row)
    if parent(row).type not in syntax.SEQUENCES or not positional or syntax.last_name(row) == "param":
        return
    carried = children(positional[0]) if positional[0].type in syntax.SEQUENCES else positional[:1]
    form = forms.of(module, carried[0]) if len(carried) == 1 else None
    if form and form.role == "mark" and not forms.of(module, row):
        conditions = tuple(
            parent(value) if "device" in name else value
            for name, value in keywords.items()
            if re.search("_if$|device", name)
        )
        owner = syntax.enclosing(parent(row), "call")
        target = " ".join(
            filter(None, [label(owner) if owner else "", *(text(n).strip("\"'") for n in positional[1:])])
        )
        beacons = (Beacon("decorator", carried[0].byte_range),)
        yield Site("row", form, carried[0], row, beacons, conditions=conditions, target=target)
