"""Adds an import where a person would: among the standard library's in order, or after the others."""

import sys

from tree_sitter import Node

from unskip import syntax
from unskip.patch.splices import Splice, apply
from unskip.syntax import Document, children, text


def add(document: Document, module: str) -> Document:
    statements = children(document.root)
    plain = [node for node in statements if node.type == "import_statement"]
    if any(text(name) == module for node in plain for name in node.children_by_field_name("name")):
        return document
    newline = document.newline
    line = f"import {module}".encode() + newline
    head = statements[syntax.is_docstring(statements[0]) :]
    head = [node for node in head if node.type != "future_import_statement"]
    imports = [node for node in head if node.type.startswith("import")]
    if module not in sys.stdlib_module_names and imports:
        at = document.next_line(imports[-1].end_byte)
        return Document(apply(document.data, [Splice(at, at, line)]), document.encoding)
    standard = []
    for node in head:
        if not node.type.startswith("import") or _module(node) not in sys.stdlib_module_names:
            break
        standard.append(node)
    later = [node for node in standard if node.type != "import_statement" or _module(node) > module]
    if standard and not later:
        at = document.next_line(standard[-1].end_byte)
    else:
        first = (later or head)[0]
        at = document.line_start(first.start_byte)
        line += newline * (not standard)
    return Document(apply(document.data, [Splice(at, at, line)]), document.encoding)


def _module(statement: Node) -> str:
    return text(statement).split()[1].partition(".")[0].rstrip(",")
