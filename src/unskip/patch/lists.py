"""Edits to lists outside Python: lines of text, items in JSON and TOML, and pytest's options."""

import re
from collections.abc import Iterator, Sequence

from unskip.errors import UnskipError
from unskip.model.skips import Edit
from unskip.patch import comments, splices
from unskip.patch.splices import Splice
from unskip.syntax import Document

KEYWORDS = re.compile(rb"""(?:["']-k["'],\s*|-k[ =]?)(\\?["'])(not \w+(?:\s+and not \w+)*)\1""")
"""A `-k` that only leaves tests out."""
_COMMA = re.compile(rb"[ \t]*,?")
_BEFORE_A_BRACKET = re.compile(rb"(?:\s|//[^\n]*)*[\]}]")
_COMMENT = (b"#", b"//")


def edit(document: Document, edits: Sequence[Edit]) -> Document:
    changes = [Splice(*one.span, one.text.encode()) for one in edits if one.text is not None]
    spans = [one.span for one in edits if one.node == "item" and one.text is None]
    terms = {one.span[0] for one in edits if one.node == "term" and one.text is None}
    for option in KEYWORDS.finditer(document.data) if terms else ():
        found = list(re.compile(rb"not \w+").finditer(document.data, *option.span(2)))
        if all(term.start() in terms for term in found):
            spans.append(option.span())
            continue
        last_kept = max(index for index, term in enumerate(found) if term.start() not in terms)
        for index, term in enumerate(found):
            if term.start() in terms:
                span = (
                    (term.start(), found[index + 1].start())
                    if index < last_kept
                    else (found[index - 1].end(), term.end())
                )
                changes.append(Splice(*span))
    cuts = [_cut(document, *span) for span in sorted(spans)]
    lines = [cut for cut in cuts if document.line_start(cut.start) == cut.start]
    changes += [*cuts, *_last_commas(document, spans, cuts)]
    changes += splices.tidy(document, [*lines, *_headings(document, lines)]) if lines else []
    return Document(splices.apply(document.data, changes), document.encoding)


def _cut(document: Document, start: int, end: int) -> Splice:
    """An item with its comma, and its whole line if nothing else is on it."""
    data, comma = document.data, _COMMA.match(document.data, end)
    end = comma.end() if comma and comma[0].endswith(b",") else end
    before, rest = data[document.line_start(start) : start], document.rest_of_line(end)
    if not before.strip() and (not rest or rest.startswith(_COMMENT)):
        return Splice(document.line_start(start), document.next_line(end))
    if before.endswith(b" ") and before.strip():
        return Splice(start - len(before) + len(before.rstrip()), end)
    return Splice(start, end + (data[end : end + 1] == b" "))


def _last_commas(document: Document, spans: list[tuple[int, int]], cuts: list[Splice]) -> Iterator[Splice]:
    """Where the last item had no comma, as in JSON, the one that becomes last loses its own."""
    for start, end in spans:
        if document.data[start : start + 1] in b"\"'" and _BEFORE_A_BRACKET.match(document.data, end):
            for token in reversed(list(re.finditer(rb'//[^\n]*|"(?:[^"\\\n]|\\.)*"|[,\[{]', document.data[:start]))):
                if not token[0].startswith(b"//") and not any(cut.start <= token.start() < cut.end for cut in cuts):
                    yield from [Splice(*token.span())] * (token[0] == b",")
                    break


def _headings(document: Document, lines: list[Splice]) -> Iterator[Splice]:
    """A comment that gives the reason for entries, once all that it heads are gone."""
    ends = {line.start: line.end for line in lines}
    for start in ends.keys() - ends.values():
        top, below = start, start
        while below in ends:
            below = ends[below]
        while top and document.rest_of_line(document.line_start(top - 1)).startswith(_COMMENT):
            top = document.line_start(top - 1)
        following = document.rest_of_line(below)
        emptied = not following or following.startswith((*_COMMENT, b"]", b"}"))
        if top < start and emptied and (top or comments.is_reason(document.data[:start])):
            yield Splice(top, start)


def keep(file: str, document: Document, edits: Sequence[Edit]) -> Document:
    """The mark goes on a line of its own, since whatever reads the list may take the whole line for the entry."""
    if not file.endswith((".txt", ".list", ".lst", ".skip", ".ini", ".cfg", ".jsonc")):
        raise UnskipError(f"{file} has no place for a comment. Leave the entry out of the paths that you run.")
    marks = []
    for start in {document.line_start(one.span[0]) for one in edits}:
        line = document.data[start : document.next_line(start)]
        indent, sign = line[: len(line) - len(line.lstrip())], b"//" if file.endswith("c") else b"#"
        marks.append(Splice(start, start, indent + sign + b" unskip: keep" + (b"\r\n" if b"\r" in line else b"\n")))
    return Document(splices.apply(document.data, marks), document.encoding)
