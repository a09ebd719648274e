"""Byte ranges to cut or replace, and nothing else touched."""

from collections.abc import Iterable
from typing import NamedTuple

from unskip.syntax import Document


class Splice(NamedTuple):
    start: int
    end: int
    text: bytes = b""


def apply(data: bytes, splices: Iterable[Splice]) -> bytes:
    """Cuts may overlap. A replacement inside a cut goes with it."""
    pieces, at = [], 0
    for start, end, text in sorted(splices, key=lambda splice: (splice.start, splice.end > splice.start, -splice.end)):
        if start >= at:
            pieces += [data[at:start], text]
        at = max(at, end)
    return b"".join([*pieces, data[at:]])


def tidy(document: Document, cuts: Iterable[Splice]) -> list[Splice]:
    """Widens cuts of whole lines over the blank lines that would otherwise pile up."""
    data = document.data
    merged: list[Splice] = []
    for cut in sorted(cuts):
        if merged and not data[merged[-1].end : cut.start].strip():
            merged[-1] = Splice(merged[-1].start, max(cut.end, merged[-1].end))
        else:
            merged.append(cut)
    tidied = []
    for start, end, _ in merged:
        top, bottom = start, end
        while top and not data[document.line_start(top - 1) : top].strip():
            top = document.line_start(top - 1)
        while bottom < len(data) and not document.rest_of_line(bottom):
            bottom = document.next_line(bottom)
        before = data[document.line_start(top - 1) : top] if top else b""
        depth = _indent(data[start : document.next_line(start)])
        opens = not before or (_indent(before) < depth and before.partition(b"#")[0].rstrip().endswith(b":"))
        closes = bottom == len(data) or _indent(data[bottom : document.next_line(bottom)]) < depth
        fewer_above = data.count(b"\n", top, start) < data.count(b"\n", end, bottom)
        tidied.append(Splice(top, end) if closes or (fewer_above and not opens) else Splice(start, bottom))
    return tidied


def _indent(line: bytes) -> int:
    return len(line) - len(line.lstrip(b" \t"))
