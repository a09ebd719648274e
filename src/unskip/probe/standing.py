"""What a collected test says of itself: the marks that stop it, and its parameters."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping
from typing import Any

import pytest
from _pytest.skipping import evaluate_condition

from .standins import SKIP_MARKS, UNITTEST_FLAGS

_LONGEST_VALUE = 60
_PARAM = type(pytest.param())


def applies(item: pytest.Item, mark: pytest.Mark) -> bool:
    conditions = [mark.kwargs["condition"]] if "condition" in mark.kwargs else mark.args
    if mark.name == "skip" or not conditions:
        return mark.name in SKIP_MARKS
    try:
        return mark.name in SKIP_MARKS and any(evaluate_condition(item, mark, given)[0] for given in conditions)
    except pytest.fail.Exception:
        return True  # A condition that cannot be evaluated stops its test too.


def stops(item: pytest.Item) -> Iterator[tuple[str, str, pytest.Mark | None]]:
    """Each thing that settles the test's fate before it runs: "skipped" or "xfailed", the reason, and the mark."""
    for owner in (getattr(item, "cls", None), getattr(item, "function", None)):
        for cause, flag in zip(("skipped", "xfailed"), UNITTEST_FLAGS):
            if getattr(owner, flag, False):
                yield cause, str(getattr(owner, "__unittest_skip_why__", "")), None
    for _, mark in item.iter_markers_with_node():
        if applies(item, mark):
            reason = mark.kwargs.get("reason") or (mark.args[0] if mark.name == "skip" and mark.args else "")
            yield "xfailed" if mark.name == "xfail" else "skipped", str(reason), mark


def parameters(item: pytest.Item) -> dict[str, Any]:
    return getattr(getattr(item, "callspec", None), "params", {})


def fixtures(item: pytest.Item) -> list[Any]:
    info = getattr(item, "_fixtureinfo", None)
    return [fixture for fixtures in (info.name2fixturedefs.values() if info else ()) for fixture in fixtures]


def _tables(item: pytest.Item) -> Iterator[tuple[list[str], object, bool]]:
    """Each `parametrize` mark: its names, its rows, and whether a row is a bare value."""
    for _, mark in item.iter_markers_with_node("parametrize"):
        names = mark.args[0] if mark.args else mark.kwargs["argnames"]
        table = mark.args[1] if len(mark.args) > 1 else mark.kwargs["argvalues"]
        bare = isinstance(names, str) and "," not in names
        yield names.replace(",", " ").split() if isinstance(names, str) else list(names), table, bare


def is_generated(item: pytest.Item) -> bool:
    """Whether a `pytest_generate_tests` hook gave it a parameter."""
    written = {name for names, _, _ in _tables(item) for name in names}
    written.update(fixture.argname for fixture in fixtures(item) if fixture.params is not None)
    return not written.issuperset(parameters(item))


def rows(item: pytest.Item) -> dict[str, list[int]]:
    given, found = parameters(item), {}
    for names, table, bare in _tables(item):
        if isinstance(table, (list, tuple)) and all(name in given for name in names):
            cells = [row.values if isinstance(row, _PARAM) else (row,) if bare else row for row in table]
            same = [all(value is given[name] for name, value in zip(names, row)) for row in cells]
            found[",".join(names)] = [number for number, match in enumerate(same) if match]
    return found


def values(arguments: Mapping[str, Any]) -> dict[str, str]:
    found = {}
    for name, value in arguments.items():
        if isinstance(value, type) or type(value).__name__ == "dtype":
            found[name] = "@" + str(getattr(value, "__name__", value)).rpartition(".")[2]
        elif type(value) in (str, int, float, bool, tuple, type(None)):
            try:
                if len(repr(value)) <= _LONGEST_VALUE and ast.literal_eval(repr(value)) == value:
                    found[name] = repr(value)
            except (ValueError, SyntaxError):
                continue
    return found
