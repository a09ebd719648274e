"""Keeps pytest from rewriting the assertions of tests that will not run. That is most of the time to compile a file."""

from __future__ import annotations

import ast
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

_TEST = re.compile(r"def (test\w*)")


def beginnings(names: Sequence[str]) -> set[str]:
    """The name of a generated test or class starts with its template's."""
    return {name[:end] for name in names for end in range(len(name) + 1)}


def idle_tests(sources: Mapping[str, str], names: Sequence[str]) -> dict[str, list[str]]:
    """In each file, the functions behind none of these names."""
    names = names if __debug__ else ()  # Under -O, an assertion that is not rewritten is dropped.
    wanted = beginnings(names)
    return {file: sorted(set(_TEST.findall(source)) - wanted) if names else [] for file, source in sources.items()}


def _functions(block: list[ast.stmt]) -> Iterator[ast.FunctionDef | ast.AsyncFunctionDef]:
    for node in block:
        if isinstance(node, ast.ClassDef):
            yield from _functions(node.body)
        elif isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
            yield node


def leave_plain(idle: Mapping[str, Sequence[str]]) -> None:
    """Should one of these tests run after all, its assertions only say less when they fail."""
    from _pytest.assertion import rewrite

    usual, by_path = rewrite.rewrite_asserts, {os.path.realpath(file): names for file, names in idle.items()}

    def rewrite_asserts(mod: ast.Module, source: bytes, module_path: str | None = None, config: Any = None) -> None:
        names = set(by_path.get(os.path.realpath(module_path or ""), ()))
        hidden = [(function, function.body) for function in _functions(mod.body) if function.name in names]
        for function, _ in hidden:
            function.body = []
        usual(mod, source, module_path, config)
        for function, body in hidden:
            function.body = body

    rewrite.rewrite_asserts = rewrite_asserts
