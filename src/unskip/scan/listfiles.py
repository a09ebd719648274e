"""Lists outside Python: text files, JSON, one file for each test, and the project's pytest options."""

import hashlib
import json
import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from unskip.model.files import is_conftest, is_marker_file, is_options
from unskip.model.skips import Edit, Skip
from unskip.patch.lists import KEYWORDS
from unskip.scan import conditions, entries, reasons
from unskip.scan.entries import NAMES_A_TEST
from unskip.scan.names import Names
from unskip.syntax import Document

LONGEST_LIST = 100_000
_LINE = re.compile(rb"^[ \t]*([^#\s][^\r\n]*?)(?:[ \t]+#[^\r\n]*)?[ \t]*\r?$", re.MULTILINE)
_JSON_TOKEN = re.compile(rb'//[^\n]*|/\*.*?\*/|("(?:[^"\\\n]|\\.)*")(\s*:\s*"(?:[^"\\\n]|\\.)*"|\s*:)?', re.DOTALL)
_ADDOPTS = re.compile(
    rb"^addopts\s*[=:]\s*(?:\[.*?^[^\n#]*?\]\s*$|\[[^\n]*"
    rb"|\"\"\".*?\"\"\"|'''.*?'''|[^\n]*(?:\n[ \t#][^\n]*|\n\r?(?=\n))*)",
    re.MULTILINE | re.DOTALL,
)
_OPTION = re.compile(
    rb"""(?P<quote>["'])--(?P<a>deselect|ignore(?:-glob)?)(?:=|(?P=quote),\s*(?P=quote))(?P<b>(?:(?!(?P=quote))\S)+)(?P=quote)(?=\s*[,\]])"""
    rb"""|--(?P<c>deselect|ignore(?:-glob)?)(?:=|[ \t]+)(?:'(?P<d>[^'\n]+)'|"(?P<e>[^"\n]+)"|(?P<f>[^\s"']+))"""
)


@dataclass(frozen=True, slots=True)
class _Entry:
    pattern: str
    edit: Edit
    name: str
    reason: str = ""


def find(file: str, names: Names) -> Iterator[Skip]:
    tree = names.modules.tree
    document = Document.decode(tree.read(file))
    name = file.rpartition("/")[2]
    if is_options(file):
        found = list(_options(document.data))
    elif is_marker_file(file):
        name = file.split("/")[-2]
        found = [
            _Entry(file.rpartition("/")[2], Edit((0, len(document.data)), "file"), name, document.data.decode()[:200])
        ]
    else:
        found = list((_json if file.endswith((".json", ".jsonc")) else _lines)(document.data, name))
        tests = [
            entry
            for entry in found
            if NAMES_A_TEST.search(entry.pattern) and " " not in entry.pattern.partition("[")[0]
        ]
        if not tree.is_declared(file):
            found = tests if 2 * len(tests) > len(found) else []
    if len(found) > LONGEST_LIST:
        raise OSError(f"it has more than the limit of {LONGEST_LIST:,} entries")
    condition, expanded = _guards(name, names) if found and not is_options(file) else ("", "")
    twins: Counter[str] = Counter()
    line, at = 1, 0
    for entry in found:
        start, end = entry.edit.span
        line, at = line + document.data.count(b"\n", at, start) - document.data.count(b"\n", start, at), start
        comment = _comment(document, start, end)
        twins[entry.pattern] += 1
        yield Skip(
            id=hashlib.sha256(os.fsencode(f"{file} {entry.pattern} {twins[entry.pattern]}")).hexdigest()[:12],
            file=file,
            line=line,
            end_line=line + document.data.count(b"\n", start, max(start, end - 1)),
            idiom="list-entry",
            name=entry.name,
            effect="xfail" if re.search("xfail|expected", file, re.IGNORECASE) else "skip",
            target=entry.pattern,
            edits=(entry.edit,),
            beacons=(),
            reason=" ".join(entry.reason.split()),
            comment=comment,
            condition=condition,
            expanded=expanded,
            issues=reasons.issues(f"{entry.reason} {comment}"),
            hold="keep" if reasons.KEEP.search(f"{entry.reason} {comment}") else "",
            family=file.rpartition("/")[0] if entry.edit.node == "file" else file,
            pattern=entry.pattern.removesuffix("@regexp"),
        )


def _lines(data: bytes, name: str) -> Iterator[_Entry]:
    for line in _LINE.finditer(data):
        yield _Entry(line[1].decode(), Edit(line.span(1), "item"), name)


def _json(data: bytes, name: str) -> Iterator[_Entry]:
    for token in _JSON_TOKEN.finditer(data):
        value = (token[2] or b"").strip(b": \t\r\n")
        if token[1] and (value or not token[2]):
            try:
                pattern, reason = json.loads(token[1]), json.loads(value or b'""')
            except ValueError:
                continue
            if not value or NAMES_A_TEST.search(pattern):
                yield _Entry(pattern, Edit(token.span(), "item"), name, reason)


def _options(data: bytes) -> Iterator[_Entry]:
    for addopts in _ADDOPTS.finditer(data):
        for option in _OPTION.finditer(data, *addopts.span()):
            name = (option["a"] or option["c"]).decode()
            value = (option["b"] or option["d"] or option["e"] or option["f"]).decode()
            commented = data[data.rfind(b"\n", 0, option.start()) : option.start()].strip().startswith(b"#")
            if not commented and (name == "deselect" or "test" in value.lower()):
                yield _Entry(value, Edit(option.span(), "item"), f"--{name}")
        for option in KEYWORDS.finditer(data, *addopts.span()):
            for term in re.compile(rb"not (\w+)").finditer(data, *option.span(2)):
                yield _Entry(term[1].decode(), Edit(term.span(), "term"), "-k")


def _comment(document: Document, start: int, end: int) -> str:
    """The comment after an entry, and the one that heads its paragraph."""
    found = re.findall(rb"(?:\s#|//)(.*)", document.data[end : document.next_line(end)])
    at, heading = document.line_start(start), False
    for _ in range(200):
        at, below = document.line_start(max(at - 1, 0)), at
        line = document.data[at:below].strip()
        is_comment = line.startswith((b"#", b"//"))
        if not line or (heading and not is_comment) or line.endswith((b"[", b"=")):
            break
        heading = is_comment
        own = not reasons.KEEP.search(line.decode()) or below == document.line_start(start)
        found[:0] = [line.lstrip(b"#/")] if is_comment and own else []
    return " ".join(b" ".join(found).decode().split())


def _guards(name: str, names: Names) -> tuple[str, str]:
    """When the conftest.py that reads a list does so."""
    for file in filter(is_conftest, names.modules.tree.modules):
        if name.encode() in names.modules.tree.peek(file) and (module := names.modules.readable(file)):
            clauses = [conditions.Clause(module, node) for node in entries.use_guards(module, name)]
            return conditions.written(clauses), conditions.expanded(clauses, names)
    return "", ""
