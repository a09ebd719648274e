"""A `return` or `continue` that comes before the checks. pytest reports such a test as passed."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from unskip import syntax
from unskip.model.files import is_conftest, is_test_code
from unskip.model.skips import Beacon
from unskip.scan import bodies, conditions, reasons
from unskip.scan.forms import Forms
from unskip.scan.modules import Module
from unskip.scan.names import Defined
from unskip.scan.site import PLAIN, Site
from unskip.syntax import children, field, parent, text

EXIT = re.compile(rb"(?:return(?: None)?[ \t]*(?:#|\r?\n|\Z)|return \w+\.skip\(|continue\b)")
_NOTE = re.compile(r"(print|\w*(log|logger|logging|warnings)\.\w+)\(|self\.\w+ = (True|False|None)$")
_A_CONFIGURATION = re.compile(r"dtype|device|backend|target|platform|cuda|gpu|rocm|float\d|bf16|fp\d", re.IGNORECASE)
# In a distributed test, some processes have no part to play. The test still runs on the others.
_A_ROLE = re.compile(r"rank\b|process_index|process_id|getpid|worker_(name|id)|is_(main|master|leader)|__name__")
_FIXTURE = re.compile(r"(async)?(set|tear)_?(up|down)|pytest_|__|_?main$", re.IGNORECASE)


def find(module: Module, forms: Forms) -> Iterator[Site]:
    if not is_test_code(module.file) or is_conftest(module.file):
        return
    for hint in EXIT.finditer(module.document.data):
        keyword = module.document.root.descendant_for_byte_range(hint.start(), hint.start() + 6)
        if keyword and keyword.type in ("return", "continue") and (site := _site(module, parent(keyword), forms)):
            yield site


def _site(module: Module, statement: Node, forms: Forms) -> Site | None:
    function = syntax.enclosing(statement, "function_definition")
    if function is None or _FIXTURE.match(syntax.name_of(function)) or "fixture" in _decorators(function):
        return None
    if b"skip(" in (statement.text or b""):
        form = forms.of(module, children(statement)[0])
        if form is None or form.role != "mark":
            return None
    leaves = (
        function
        if statement.type == "return_statement"
        else syntax.enclosing(statement, "for_statement", "while_statement")
    )
    block = parent(statement)
    guarded = parent(block).type in ("if_statement", "elif_clause", "else_clause", "except_clause")
    notes = [node for node in children(block) if node.end_byte <= statement.start_byte] if guarded else []
    if leaves is None or not all(_NOTE.match(text(note)) or note.type == "pass_statement" for note in notes):
        return None
    if not guarded and parent(block) != leaves:
        return None

    data, body = module.document.data, field(leaves, "body")
    before = data[body.start_byte : statement.start_byte].decode()
    after = data[statement.end_byte : body.end_byte].decode()
    clauses = list(conditions.guards(module, statement))
    said = " ".join(
        [reasons.nearby_comment(module.document, parent(block) if guarded else statement, statement.end_byte)]
        + [
            text(node)
            for node in (*notes, statement, *(clause.node for clause in clauses if clause.node.type != "except_clause"))
        ]
    )
    is_test = syntax.name_of(function).lower().startswith("test") and not syntax.enclosing(
        function, "function_definition"
    )
    goes_on = bodies.has_check(after) or (is_test and statement.end_byte <= children(body)[-1].start_byte)
    if not goes_on or not _means_to_skip(module, statement, clauses, said, before, is_test, forms):
        return None
    if module.document.starts_line(statement):
        beacon = Beacon("hit", (statement.start_byte, statement.start_byte), text="if {}: ")
    elif guarded and (condition := parent(block).child_by_field_name("condition")):
        beacon = Beacon("guard", condition.byte_range)
    else:
        return None
    name = text(statement.children[0])
    reason = _reason(module, [*notes, statement], clauses, forms)
    return Site(
        "early-return", PLAIN, statement, statement, (beacon,), companions=tuple(notes), name=name, reason=reason
    )


def _decorators(function: Node) -> str:
    return " ".join(text(node) for node in syntax.decorated(function).children if node.type == "decorator")


def _means_to_skip(
    module: Module,
    statement: Node,
    clauses: list[conditions.Clause],
    said: str,
    before: str,
    is_test: bool,
    forms: Forms,
) -> bool:
    """Most exits are plain logic: the end of a branch, of a recursion, of a loop over things to pass by."""
    if not clauses:
        return True  # What follows is dead code.
    explained = bool(reasons.DISABLING.search(said))
    if any(clause.node.type == "except_clause" for clause in clauses):
        return (
            is_test
            and ("Import" in text(clauses[0].node) or "NotFound" in text(clauses[0].node))
            and not bodies.has_check(before)
        )
    condition = conditions.expanded(clauses, forms.names)
    if _A_ROLE.search(condition):
        return False
    if statement.type == "continue_statement":
        configured = _A_CONFIGURATION.search(conditions.written(clauses))
        return bool(is_test and configured and explained) or (explained and "argument." not in condition and is_test)
    if bodies.has_check(before):
        return is_test and explained and "argument." not in condition.replace("argument.self", "")
    return is_test or "argument." not in condition or (explained and bool(_A_CONFIGURATION.search(condition)))


def _reason(module: Module, statements: list[Node], clauses: list[conditions.Clause], forms: Forms) -> str:
    """What it prints, or else what the function in its guard says of itself."""
    for statement in statements:
        if strings := module.document.find("(argument_list . (_) @text)", statement).get("text"):
            return reasons.words(module, strings[0], forms.names)
    for clause in clauses:
        called = field(clause.node, "function") if clause.node.type == "call" else clause.node
        for origin in forms.names.definitions(module, called):
            if isinstance(origin, Defined) and (value := origin.binding.value) and value.type == "function_definition":
                for first in filter(syntax.is_docstring, children(field(value, "body"))[:1]):
                    return reasons.words(origin.module, children(first)[0], forms.names).partition(". ")[0]
    return ""
