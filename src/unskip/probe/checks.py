"""What a function's source says must happen for a pass to mean something."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Union

Function = Union[ast.FunctionDef, ast.AsyncFunctionDef]

_CHECK = re.compile(r"(^|_)(assert|check|verify|expect|compare|test)|raises|warns", re.IGNORECASE)
_RAISES = re.compile(r"raises", re.IGNORECASE)
_BROAD = re.compile(r"\b(Exception|BaseException|AssertionError)\b")


@dataclass(frozen=True)
class Check:
    lines: range
    label: str
    guards: frozenset[str]
    """The names in the conditions around it."""

    def is_reached(self, lines: set[int]) -> bool:
        return not lines.isdisjoint(self.lines)


@cache
def _functions(filename: str) -> dict[int, Function]:
    try:
        with open(filename, "rb") as stream:
            tree = ast.parse(stream.read())
    except (OSError, SyntaxError, Warning):
        return {}
    return {
        min(part.lineno for part in (node, *node.decorator_list)): node
        for node in _within(tree.body)
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef))
    }


def function_at(filename: str, first_line: int) -> Function | None:
    return _functions(filename).get(first_line)


def _called(node: ast.AST | None) -> str:
    if isinstance(node, ast.Await):
        node = node.value
    if not isinstance(node, ast.Call):
        return ""
    return str(getattr(node.func, "attr", None) or getattr(node.func, "id", ""))


def _entered(statement: ast.stmt) -> list[ast.expr]:
    return [item.context_expr for item in statement.items] if isinstance(statement, (ast.With, ast.AsyncWith)) else []


def _is_failure(statement: ast.AST) -> bool:
    """A statement that a passing test must not reach."""
    if isinstance(statement, ast.Assert):
        return isinstance(statement.test, ast.Constant) and not statement.test.value
    call = statement.value if isinstance(statement, ast.Expr) else None
    if isinstance(call, ast.Call) and _called(call) in ("assert_", "assertTrue") and call.args:
        return isinstance(call.args[0], ast.Constant) and not call.args[0].value
    return isinstance(statement, ast.Raise) or _called(call) == "fail"


def _is_check(statement: ast.AST) -> bool:
    if not isinstance(statement, ast.stmt) or _is_failure(statement):
        return False
    calls = [*_entered(statement), getattr(statement, "value", None)]
    return isinstance(statement, ast.Assert) or any(_CHECK.search(_called(call)) for call in calls)


def _within(statements: Iterable[ast.AST]) -> list[ast.AST]:
    """These statements, and those that are nested in them."""
    found = list(statements)
    for node in found:
        for block in ("body", "handlers", "orelse", "finalbody", "cases"):
            found += getattr(node, block, ())
    return found


def _ordinary(statements: list[ast.stmt], guards: frozenset[str]) -> Iterator[tuple[ast.stmt, frozenset[str]]]:
    """The statements that a passing test is meant to reach: none that follow an expected error."""
    for statement in statements:
        if _is_failure(statement):
            return
        yield statement, guards
        inner = guards
        if isinstance(statement, ast.If):
            inner |= {node.id for node in ast.walk(statement.test) if isinstance(node, ast.Name)}
            if any(isinstance(node, ast.Return) for node in _within([statement])):
                guards = inner
        if any(_RAISES.search(_called(entered)) for entered in _entered(statement)):
            continue
        blocks = [getattr(statement, name, []) for name in ("body", "orelse", "finalbody")]
        if isinstance(statement, ast.Try) and any(map(_is_failure, _within([*blocks[0], *blocks[1]]))):
            blocks = [blocks[0][:1], blocks[2]]
        for block in [*blocks, *(case.body for case in getattr(statement, "cases", ()))]:
            if not (block and _is_failure(block[-1])):
                yield from _ordinary(block, inner)


def _check(statement: ast.stmt, guards: frozenset[str]) -> Check:
    entered = _entered(statement)
    last = (entered[-1] if entered else statement).end_lineno or statement.lineno
    return Check(range(statement.lineno, last + 1), ast.unparse(statement).split("\n")[0][:100], guards)


def checks(function: Function) -> list[Check]:
    return [_check(*found) for found in _ordinary(function.body, frozenset()) if _is_check(found[0])]


def last_step(function: Function) -> list[Check]:
    """A test with no checks passes by getting to its end."""
    steps = [
        (statement, guards)
        for statement, guards in _ordinary(function.body, frozenset())
        if not hasattr(statement, "body") or _entered(statement)
        if not isinstance(statement, (ast.Pass, ast.Continue, ast.Break, ast.Global, ast.Nonlocal))
        if not isinstance(statement, (ast.Expr, ast.Return))
        or not isinstance(statement.value, (ast.Constant, type(None)))
    ]
    return [_check(*step) for step in steps[-1:]]


def returned_early(function: Function, lines: set[int]) -> bool:
    returns = [node for node in _within(function.body) if isinstance(node, ast.Return)]
    return any(node.value is None and node.lineno in lines for node in returns)


def swallowed(function: Function, lines: set[int]) -> str:
    """The handler that ran and hid an error, if any."""
    nodes = _within(function.body)
    expects_error = any(map(_is_failure, nodes))
    for node in nodes:
        for entered in _entered(node) if isinstance(node, ast.stmt) else ():
            hides = _called(entered) == "suppress" and _BROAD.search(ast.unparse(entered))
            if hides and entered.lineno in lines and any(map(_is_check, _within(getattr(node, "body", [])))):
                return f"with {ast.unparse(entered)}"
        if not isinstance(node, ast.Try) or any(map(_is_failure, _within([*node.body, *node.orelse]))):
            continue
        for handler in node.handlers:
            inside = _within(handler.body)
            if handler.body[0].lineno not in lines or any(map(_is_check, inside)):
                continue
            caught = ast.unparse(handler.type) if handler.type else ""
            gives_up = not caught or _BROAD.search(caught) or any(isinstance(n, ast.Return) for n in inside)
            if any(map(_is_check, _within(node.body))) or (gives_up and not expects_error):
                return f"except {caught}".strip()
    return ""
