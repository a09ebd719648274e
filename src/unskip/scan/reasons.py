"""What people wrote about a skip: its reason, the comments around it and the issues that they cite."""

import ast
import re
import warnings

from tree_sitter import Node

from unskip import syntax
from unskip.scan.forms import Form
from unskip.scan.modules import Module
from unskip.scan.names import Defined, Names
from unskip.syntax import Document, children, field, text

_ISSUE = re.compile(
    r"https?://[^\s'\")>\]]+/(?:issues?|pull|browse|ticket|bugs?|merge_requests)/[\w-]*\d+"
    r"|\b[\w.-]+/[\w.-]+#\d+|(?<![\w/&])#\d+\b|\b(?:gh|bpo)[-#]? ?\d+\b|\bb/\d{6,}"
    r"|\b(?:issue|ticket)[ :]+\d+\b",
    re.IGNORECASE,
)
DISABLING = re.compile(
    r"skip|disabl|\bfail|broken|crash|segfault|\bhang|flaky|\bbugs?\b|\bissue|\b(todo|fixme|xxx)\b|unsupported"
    r"|(not|n't) (\w+ )?(work|support|implement|pass|available|enabled)|\bfor now\b|temporar",
    re.IGNORECASE,
)
"""Words by which a comment says that something was switched off."""
KEEP = re.compile(r"\bunskip:\s*keep\b", re.IGNORECASE)


def reason(form: Form, names: Names) -> str:
    if form.call is None:
        return form.reason
    home, call = form.call
    positional, keywords = syntax.arguments(call)
    node = next((value for name, value in keywords.items() if re.search("reason|msg|message", name)), None)
    if form.idiom:  # The project's own forms take their arguments in any order, but a reason has spaces.
        texts = [words(home, node, names) for node in ([node] if node else [] if form.makes_a_row else positional)]
        return next((said for said in texts if (" " in said or node) and not said.startswith("{")), form.reason)
    index = 2 if form.role == "importorskip" else 1 if form.conditional else 0
    node = node or next(iter(positional[index:]), None)
    return words(home, node, names) if node else ""


def words(module: Module, node: Node, names: Names) -> str:
    return " ".join(_words(module, node, names, 0).split())


def _words(module: Module, node: Node, names: Names, depth: int) -> str:
    """The text of a string expression. What only a run could know stays as source."""
    if node.type == "string":
        try:
            with warnings.catch_warnings(action="ignore"):
                return str(ast.literal_eval(text(node)))
        except (ValueError, SyntaxError):
            return "".join(text(part) for part in children(node)[1:-1])
    if node.type in ("concatenated_string", "parenthesized_expression"):
        return "".join(_words(module, part, names, depth) for part in children(node))
    if node.type == "binary_operator":
        sides = children(node) if text(field(node, "operator")) == "+" else children(node)[:1]
        return "".join(_words(module, side, names, depth) for side in sides)
    if node.type == "call" and syntax.last_name(node) == "format" and field(node, "function").type == "attribute":
        return _words(module, field(field(node, "function"), "object"), names, depth)
    for origin in names.origins(module, node) if depth < 4 else ():
        if isinstance(origin, Defined) and (value := origin.binding.value) and value.type not in syntax.DEFINITIONS:
            return _words(origin.module, value, names, depth + 1)
    return "{" + text(node) + "}"


def comments_in(document: Document, start: int, end: int) -> list[str]:
    found = re.compile(rb"#+([^\r\n]*)")
    comments, at = [], start
    while match := found.search(document.data, at, end):
        if document.is_comment(match.start()):
            comments.append(match[1].decode().strip())
            at = match.end()
        else:
            at = match.start() + 1
    return comments


def own_comment(document: Document, extent: Node, end: int) -> str:
    """The comments on a skip's lines and just above them."""
    return " ".join(comments_in(document, document.comment_above(extent)[0], document.next_line(end - 1)))


def nearby_comment(document: Document, extent: Node, end: int) -> str:
    """As `own_comment`, with those that head the definition that it stands on, or first in."""
    start, end = document.comment_above(extent)[0], document.next_line(end - 1)
    definition = None
    if extent.type == "decorator":
        definition = field(syntax.parent(extent), "definition")
    elif (around := syntax.enclosing(extent, "function_definition")) and extent in children(field(around, "body"))[:1]:
        definition = around
    comments = comments_in(document, start, end)
    if definition is not None:
        top = document.comment_above(syntax.decorated(definition))
        header = [text(node).lstrip("# ").strip() for node in definition.children if node.type == "comment"]
        comments = [*comments_in(document, *top), *comments, *header]
    return " ".join(dict.fromkeys(filter(None, comments)))


def issues(words: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(_ISSUE.findall(words)))
