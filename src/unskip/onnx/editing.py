"""Restores and widens the rows of a table, and drops the comments that this outdates."""

import re
from collections.abc import Iterator, Mapping, Sequence

from unskip.onnx import table
from unskip.onnx.table import Entry, Row
from unskip.patch.splices import Splice, apply
from unskip.scan.reasons import DISABLING, issues
from unskip.syntax import Document

_DIRECTIVE = re.compile(rb"#\s*==\w+==")
_BROKEN = re.compile(r"fail|error|crash|wrong|not (yet )?(support|work|implement)|unsupported|fix", re.IGNORECASE)


def edit(document: Document, entries: Sequence[Entry], wanted: Mapping[tuple[Entry, Row], str]) -> Document:
    """`wanted` gives the new variant of each row that changes."""
    splices, restored = [], set()
    for entry in dict.fromkeys(entry for entry, _ in wanted):
        own = {row: wanted[entry, row] for row in entry.rows if (entry, row) in wanted}
        if entry.bare:
            indent = document.data[document.line_start(entry.span[0]) : entry.span[0]]
            lines = _restored(entry, own).split(b"\n")
            splices.append(Splice(*entry.span, (document.newline + indent).join(lines)))
            restored |= {entry.span} if len(own) == len([row for row in entry.rows if not row.is_commented]) else set()
        else:
            splices += (Splice(*row.span, _written(row, variant)) for row, variant in own.items())
            restored |= {row.span for row in own}
            splices += _commas(document, entry, own)
    off = [entry.span for entry in entries if entry.bare]
    off += [row.span for entry in entries if not entry.bare for row in entry.rows if row.is_commented]
    splices += _outdated(document, sorted({*off, *restored}), restored)
    return Document(apply(document.data, splices), document.encoding)


def _written(row: Row, variant: str) -> bytes:
    def braced(numbers: str) -> str:
        return "{" + numbers.replace(",", ", ") + "}"

    groups = (group.split(":") for group in variant.split("|"))
    value = "{" + ", ".join(f"{n}: {braced(some)}" for n, some in groups) + "}" if ":" in variant else braced(variant)
    return f"{row.key}: {value}{',' * row.is_commented}".encode()


def _commas(document: Document, entry: Entry, own: Mapping[Row, str]) -> Iterator[Splice]:
    """The last row of an entry may have none, and now has a row after it."""
    pairs = document.find("(dictionary (pair) @it)", document.node_at(entry.span, "pair"))["it"]
    last = max(pairs, key=lambda pair: pair.end_byte)
    is_followed = any(row.is_commented and row.span[0] > last.end_byte for row in own)
    if is_followed and not document.data[last.end_byte :].lstrip().startswith(b","):
        yield Splice(last.end_byte, last.end_byte, b",")


def _restored(entry: Entry, own: Mapping[Row, str]) -> bytes:
    """The rows that still fail stay commented out, each on a line of its own."""
    bare = Document(entry.bare.encode())
    failing = [row for row in entry.rows if row not in own and not row.is_commented]
    outer, *inner = bare.find("(pair key: [(string) (identifier) (attribute)]) @it")["it"]
    if not failing or all(map(bare.starts_line, inner)):
        splices = [
            Splice(*row.span, _written(row, new)) for row, new in own.items() if new != row.variant or row.is_commented
        ]
        for start, end in (row.span for row in failing):
            splices.append(Splice(start, end, b"# " + bare.data[start:end].replace(b"\n", b"\n# ")))
    else:
        rows = {row.span: row for row in entry.rows}
        lines = []
        for pair in inner:
            row = rows.get(pair.byte_range)
            line = _written(row, own.get(row, row.variant)) if row else pair.text or b""
            lines.append(b"\n    %b%b," % (b"# " * (row in failing), line))
        splices = [Splice(*outer.children[-1].byte_range, b"{%b\n}" % b"".join(lines))]
    if not bare.data[outer.end_byte :].lstrip().startswith(b","):
        splices.append(Splice(outer.end_byte, outer.end_byte, b","))
    return apply(bare.data, splices)[2:-2]


def _outdated(document: Document, spans: Sequence[tuple[int, int]], restored: set[tuple[int, int]]) -> Iterator[Splice]:
    """A comment that gives a reason speaks for all that is commented out right under it, and goes with the last."""
    runs: list[list[tuple[int, int]]] = []
    for span in spans:
        if runs and document.next_line(runs[-1][-1][1]) == document.line_start(span[0]):
            runs[-1].append(span)
        else:
            runs.append([span])
    floor = 0
    for run in runs:
        start = end = document.line_start(run[0][0])
        while start > floor and (line := document.data[document.line_start(start - 1) : start].strip()).startswith(
            b"#"
        ):
            if _DIRECTIVE.match(line):
                break
            start = document.line_start(start - 1)
        words = document.data[start:end].decode()
        is_reason = DISABLING.search(words) or _BROKEN.search(words) or issues(words)
        if restored.issuperset(run) and is_reason and not any(f"{key}:" in words for key in table.KEYS):
            yield Splice(start, end)
        floor = document.next_line(run[-1][1])
