"""Tells a skip's own comment from one that describes the test."""

import re

from tree_sitter import Node

from unskip.syntax import Document

_ABOUT_A_SKIP = re.compile(
    rb"skip|xfail|\bfail(s|ing|ed|ure)?\b|broken|disabl|re-?enabl|flaky|crash|segfault|\bhangs?\b|\buntil\b"
    rb"|\b(todo|fixme|xxx)\b|(not|n't) (yet )?(work|support|implement|pass)|unsupported|known (bug|issue)",
    re.IGNORECASE,
)
_ONLY_A_LINK = re.compile(rb"\s*#\s*(see:?\s*)?(https?://\S+|(gh-|#)\d+)\.?\s*", re.IGNORECASE)
_ABOUT_THE_TEST = re.compile(
    rb"regression|used to|^\s*#\s*(tests?|checks?|verif|ensure|make sure)\b|\b(should|must)( not|n't)? fail"
    rb"|#\s*[-=#*~]{4}|#\s*(fmt|ruff|pylint|type|flake8):|coding[:=]|^#!|copyright|licen[sc]e",
    re.IGNORECASE | re.MULTILINE,
)


def start_with_comment(document: Document, node: Node) -> int:
    """Where the lines of a skip start, counting the comment above if it speaks of the skip."""
    start, end = document.comment_above(node)
    comment = document.data[start:end]
    between_decorators = node.type == "decorator" and node.prev_named_sibling is not None
    link = node.type != "decorator" and _ONLY_A_LINK.fullmatch(comment)
    own = between_decorators or link or _ABOUT_A_SKIP.search(comment)
    return start if own and not _ABOUT_THE_TEST.search(comment) else end


def is_reason(comment: bytes) -> bool:
    """Whether the comment at the top of a list speaks of its first entries, and not of the list."""
    return bool(re.search(rb"https?://|#\d|gh-\d", comment.replace(b"# ", b""))) and b"list" not in comment.lower()
