"""Entries of lists in Python: in conftest.py or a runner script, `collect_ignore`, and `exclude(regex)`."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from unskip import syntax
from unskip.model.files import LIST_NAME, is_conftest, is_test_code
from unskip.scan import conditions, reasons
from unskip.scan.forms import Form, Forms
from unskip.scan.modules import Module
from unskip.scan.site import Site
from unskip.syntax import children, field, parent, text

NAMES_A_TEST = re.compile(r"(?<![a-z])test[\w.]|Test|\w_test\b|::")
_ASSIGNED = re.compile(rb"\n[ \t]*+(\w++)(?:: [^=\n]+)? \+?= (?:\w+\()?[\[({]")
_CALLED = re.compile(rb"\n[ \t]*+(?=[\w.]++\()([\w.]+)\.(exclude|xfail|append|add|extend|update)\(")
_RUNS_PYTEST = re.compile(rb"""pytest\.main|["']pytest["' ]|-m pytest|launch_test|run_test""")


def find(module: Module, forms: Forms) -> Iterator[Site]:
    data, root = b"\n" + module.document.data, module.document.root
    if not is_test_code(module.file) and not LIST_NAME.search(module.file) and not _RUNS_PYTEST.search(data):
        return
    for hint in _ASSIGNED.finditer(data):
        node = root.descendant_for_byte_range(hint.start(1) - 1, hint.end(1) - 1)
        if (
            node
            and node.type == "identifier"
            and parent(node).type.endswith("assignment")
            and _is_list(module, text(node))
        ):
            yield from _entries(module, text(node), children(parent(node))[-1], forms)
    for hint in _CALLED.finditer(data):
        name, method = hint[1].decode(), hint[2].decode()
        is_exclusion = method in ("exclude", "xfail") and name != "pytest" and b"BackendTest" in data
        node = root.descendant_for_byte_range(hint.start(1) - 1, hint.end() - 1)
        if node and node.type == "call" and (is_exclusion or _is_list(module, name)):
            for given in syntax.arguments(node)[0][:1]:
                if given.type in syntax.SEQUENCES:
                    yield from _entries(module, name, given, forms)
                elif _is_text(given) and (is_exclusion or _names_a_test(module, given, forms)):
                    yield _site(module, f"{name}.{method}" if is_exclusion else name, given, parent(node), forms)


def _is_list(module: Module, name: str) -> bool:
    if LIST_NAME.search(name):
        return True
    # Whatever its name, conftest.py may skip the tests that are in it.
    used = rb"\bin %b\b[^\n]*\n[^\n]*(skip|xfail)" % re.escape(name.encode())
    return is_conftest(module.file) and bool(re.search(used, module.document.data))


def _is_text(node: Node) -> bool:
    return node.type in ("string", "concatenated_string") and not re.match(r"[rb]*f", text(node), re.IGNORECASE)


def _names_a_test(module: Module, node: Node, forms: Forms) -> bool:
    words = reasons.words(module, node, forms.names)
    return (
        bool(NAMES_A_TEST.search(words))
        and " " not in words.partition("[")[0]
        and words.strip("/") not in ("test", "tests")
    )


def _rows(holder: Node) -> Iterator[tuple[Node, Node]]:
    """Each string that could be an entry, with the element to take out for it."""
    if holder.type == "call":
        for given in syntax.arguments(holder)[0][:1]:
            yield from _rows(given)
    for element in children(holder) if holder.type in (*syntax.SEQUENCES, "dictionary") else ():
        if _is_text(element):
            yield element, element
        elif element.type == "pair" and field(element, "value").type in (*syntax.SEQUENCES, "dictionary"):
            yield from _rows(field(element, "value"))
        elif element.type in ("pair", "tuple") and children(element) and _is_text(children(element)[0]):
            yield children(element)[0], element


def _entries(module: Module, name: str, holder: Node, forms: Forms) -> Iterator[Site]:
    found = list(_rows(holder))
    tests = [row for row in found if _names_a_test(module, row[0], forms)]
    if 2 * len(tests) >= len(found) or name.startswith("collect_ignore"):
        yield from (_site(module, name, string, element, forms) for string, element in tests)


def _site(module: Module, name: str, string: Node, construct: Node, forms: Forms) -> Site:
    beside = [node for node in children(construct)[1:] if _is_text(node)] if construct != string else []
    # A script that starts pytest itself is no part of the job, so lifting its entries changes nothing there.
    data = module.document.data
    is_script = (
        not is_conftest(module.file)
        and b"__main__" in data
        and bool(_RUNS_PYTEST.search(data))
        and b"def test" not in data
    )
    return Site(
        "runner-entry" if is_script else "list-entry",
        Form("call", "xfail" if re.search("xfail|expected", name, re.IGNORECASE) else "skip"),
        string,
        construct,
        conditions=tuple(use_guards(module, name)),
        name=name,
        target=reasons.words(module, string, forms.names),
        reason=reasons.words(module, beside[0], forms.names) if beside else "",
        family=f"{module.file} {name}",
        pattern=reasons.words(module, string, forms.names),
    )


def use_guards(module: Module, word: str) -> Iterator[Node]:
    """The conditions under which a module first reads a list, other than those about the test."""
    for found in re.finditer(
        rb"(?<!\w)%b\b(?! *(?:\+?=|:|\.(?:append|add|ex|up|xf)))" % re.escape(word.encode()), module.document.data
    ):
        node = module.document.root.descendant_for_byte_range(*found.span())
        if node is not None and node.type != "comment":
            clauses = [clause for clause in conditions.guards(module, node) if not clause.negated]
            yield from (
                c.node
                for c in clauses
                if c.node.type != "except_clause" and not re.search(r"\bitem|__name__", text(c.node))
            )
            return
