"""Runs of comment lines, read as the code that they may once have been."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass

from tree_sitter import Node

from unskip import syntax
from unskip.model.skips import Edit
from unskip.scan import reasons
from unskip.scan.modules import Module
from unskip.scan.site import PLAIN, Site
from unskip.syntax import text

REMARK = re.compile(r"(?<=,)\s*<-.*$")
"""Prose after a row, with no comment sign of its own."""
_SIGN = re.compile(rb"\n[ \t]*#")
_COMMENTS = re.compile(rb"\n[ \t]*+#[^\n]*+(?:\s*+#[^\n]*+)*+")
_BRACKETS = tuple(zip("([{)]}", (1, 1, 1, -1, -1, -1), strict=True))
_STATEMENT = re.compile(
    r"(for .* in |(if|elif|while|with|def|except) |else|try).*:\s*$|[\w.]+(, \w+)* = |import |from \S+ import"
)


def parsed(source: str) -> ast.Module | None:
    return None if isinstance(found := syntax.compiled(source), SyntaxError) else found


def margin_of(comment: Node) -> int:
    """The width of the comment sign and the spaces after it."""
    return len(text(comment)) - len(text(comment).lstrip("#").lstrip(" "))


def bare(comment: Node, margin: int | None = None) -> str:
    own = margin_of(comment)
    return text(comment)[own if margin is None else min(margin, own) :].rstrip("\r")


@dataclass(frozen=True)
class Run:
    """Comments on lines of their own, with nothing but blank lines between them."""

    module: Module
    lines: list[Node]

    def note(self, at: int) -> list[Node]:
        """The prose just above a line."""
        top = at
        while top and syntax.first_line(self.lines[top - 1]) + 1 == syntax.first_line(self.lines[top]):
            above = REMARK.sub("", bare(self.lines[top - 1])).partition("  #")[0].rstrip()
            is_code = parsed(above) or parsed("{" + above + "}") or len(above) < 3 or margin_of(self.lines[top - 1]) > 3
            if above.endswith((",", ")", "]", "}")) and is_code:
                break
            top -= 1
        return self.lines[top:at]

    def is_inside_code(self, at: int) -> bool:
        """Whether a line belongs to a larger commented statement, and would mean something else by itself."""
        note = [bare(line) for line in self.note(at)]
        unclosed = sum(line.count(bracket) * sign for line in note for bracket, sign in _BRACKETS) > 0
        return unclosed or any(_STATEMENT.match(line) for line in note)

    def site(self, at: int, count: int, margin: int, name: str, *, uneven: bool = False) -> Site:
        """The lift takes off the comment signs, and drops a note that says why they were put there.

        With `uneven`, indented lines lose the sign alone.
        """
        lines, document = self.lines[at : at + count], self.module.document
        edits = []
        for line in lines:
            start = line.start_byte if bare(line).strip() else document.line_start(line.start_byte)
            width = 1 if uneven and margin_of(line) > margin else min(margin, margin_of(line))
            edits.append(Edit((start, line.start_byte + width), "text", ""))
        note = self.note(at)
        reason = " ".join(bare(line).strip() for line in note)
        if reasons.DISABLING.search(reason):
            span = (document.line_start(note[0].start_byte), document.line_start(lines[0].start_byte))
            edits.append(Edit(span, "text", ""))
        if remark := REMARK.search(text(lines[-1]).rstrip("\r")):
            end = lines[-1].start_byte + len(remark.string.encode())
            edits.append(Edit((end - len(remark[0].encode()), end), "text", ""))
            reason = remark[0].strip(" <-")
        return Site(
            "commented-out", PLAIN, lines[0], lines[0], edits=tuple(edits), last=lines[-1], name=name, reason=reason
        )


def runs(module: Module, hint: re.Pattern[bytes]) -> Iterator[Run]:
    """Only those in which `hint` finds something."""
    document = module.document
    for block in (block for block in _COMMENTS.finditer(b"\n" + document.data) if hint.search(block[0] + b"\n")):
        signs = (block.start() + line.end() - 2 for line in _SIGN.finditer(block[0]))
        nodes = (document.root.descendant_for_byte_range(sign, sign + 1) for sign in signs)
        if lines := [node for node in nodes if node and node.type == "comment"]:
            yield Run(module, lines)
