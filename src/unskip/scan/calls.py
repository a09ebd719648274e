"""Calls and raises that skip, and `importorskip`."""

import ast
import re
from collections.abc import Iterator
from dataclasses import replace

from tree_sitter import Node

from unskip import syntax
from unskip.model.skips import Beacon
from unskip.scan.forms import Form, Forms
from unskip.scan.modules import Module
from unskip.scan.site import Site, edit_of
from unskip.syntax import children, field, parent, text

_STATEMENT = re.compile(rb"\n[ \t]*+(?:return +|raise +)?([\w.]++) *\(")
_USUAL_NAME = re.compile(rb"(?:[sS]kip|xfail|XFail)\w*")
_CATCHES = re.compile(r"(^except|[rR]aises\w*\()[^:]*\b(skip\.Exception|xfail\.Exception|Skipped|XFailed|SkipTest)\b")
_HELPER = re.compile(rb"requir|need|only|ensure|support|availab|check_|broken|disabl|unless", re.IGNORECASE)


def find(module: Module, forms: Forms) -> Iterator[Site]:
    data = module.document.data
    offsets = [match.start() for match in module.document.search(_USUAL_NAME, b"kip", b"xfail", b"XFail")]
    for name in set(_STATEMENT.findall(data)):
        # Following every `package.function(…)` would mean parsing the whole library.
        if _USUAL_NAME.search(name) or (b"." in name and not _HELPER.search(name)):
            continue
        if name.startswith((b"self.", b"cls.")) or forms.at_top(module, name.decode(errors="replace")):
            offsets += [match.end() - 1 for match in re.finditer(rb"%b\b" % re.escape(name), data)]
    seen = set()
    for offset in offsets:
        node = module.document.root.descendant_for_byte_range(offset, offset + 1)
        if node is None or node.type != "identifier":
            continue
        while parent(node).type == "attribute":
            node = parent(node)
        use = parent(node) if parent(node).type == "call" else node
        if use.id not in seen and (use.type == "call" or parent(use).type == "raise_statement"):
            seen.add(use.id)
            if (form := forms.of(module, use)) and (site := _site(form, use)) and not _is_caught(use):
                yield site


def _is_caught(use: Node) -> bool:
    """A test of skipping itself expects the exception, and goes on."""
    inner = use
    for above in syntax.ancestors(use):
        if above.type in syntax.DEFINITIONS:
            break
        if above.type in ("with_statement", "try_statement") and inner == field(above, "body"):
            heads = (text(part).partition(":\n")[0] for part in children(above) if part.type.endswith("_clause"))
            if any(_CATCHES.search(head) for head in heads):
                return True
        inner = above
    return False


def _site(form: Form, use: Node) -> Site | None:
    if (
        form.role == "importorskip"
        and use.type == "call"
        and re.search(r"\(\s*(modname=|[^)=]*[,)])(?<!\(\))", text(use))
    ):
        return _importorskip(form, use)
    statement = parent(use)
    if statement.type not in ("expression_statement", "return_statement", "raise_statement"):
        return None
    # A survey goes on past the skip, so it drops the `raise` or `return` around it.
    before = Beacon("drop", (statement.start_byte, use.start_byte))
    after = Beacon("drop", (use.end_byte, statement.end_byte))
    if form.role == "mark" and form.idiom and not form.parameters and statement.type == "expression_statement":
        form = replace(form, role="call", idiom="helper")  # Known only by its name, and here it is called.
    if form.role == "call" and use.type == "call":
        listen = Beacon("call", field(use, "function").byte_range)
    elif form.role == "raise" and statement.type == "raise_statement" and children(statement)[0] == use:
        listen = Beacon("raise", use.byte_range)
    else:
        return None
    return Site(form.role, form, use, statement, (before, listen, after))


def _importorskip(form: Form, call: Node) -> Site:
    """Its lift is the plain import."""
    positional, keywords = syntax.arguments(call)
    argument = positional[0] if positional else keywords.get("modname")
    beacons = (Beacon("call", field(call, "function").byte_range),)
    around = parent(call)
    try:
        name = str(ast.literal_eval(text(argument)))
    except (ValueError, SyntaxError):
        name = ""
    if name and all(part.isidentifier() for part in name.split(".")):
        if around.type == "expression_statement":
            return Site("importorskip", form, call, around, beacons, (edit_of(around, f"import {name}"),))
        if around.type == "assignment" and parent(around).type == "expression_statement":
            bound = text(field(around, "left"))
            if bound.isidentifier():
                statement = f"import {name}" if bound == name else f"import {name} as {bound}"
                return Site("importorskip", form, call, parent(around), beacons, (edit_of(parent(around), statement),))
    plain = f'__import__({text(argument)}, fromlist=["*"])'
    return Site("importorskip", form, call, call, beacons, (edit_of(call, plain),))
