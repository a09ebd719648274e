"""Finds the function that a person wrote, under the decorators around a test."""

from __future__ import annotations

import contextlib
from types import CodeType, FunctionType
from typing import Any

import pytest

_MOST_LAYERS = 30


def layers(outermost: object) -> list[FunctionType]:
    """A callable and the functions that it wraps, whether or not its decorators say so."""
    found: list[FunctionType] = []
    pending: list[Any] = [outermost]
    while pending and len(found) < _MOST_LAYERS:
        current = pending.pop(0)
        current = getattr(current, "__func__", current)
        if not isinstance(current, FunctionType):
            inner = [getattr(current, name, None) for name in ("__wrapped__", "func")]
            pending += [function for function in inner if isinstance(function, FunctionType)]
        elif current not in found:
            found.append(current)
            if hasattr(current, "hypothesis"):
                pending.append(current.hypothesis.inner_test)
            elif hasattr(current, "__wrapped__"):
                pending.append(current.__wrapped__)
            elif current.__code__.co_filename.startswith("<"):  # Generated code keeps what it wraps in its globals.
                used = map(current.__globals__.get, current.__code__.co_names)
                pending += [function for function in used if isinstance(function, FunctionType)]
            elif "<locals>" in current.__qualname__ or current.__name__ != current.__code__.co_name:
                for cell in current.__closure__ or ():
                    with contextlib.suppress(ValueError):
                        if isinstance(cell.cell_contents, FunctionType):
                            pending.append(cell.cell_contents)
    return found


def test_layers(item: pytest.Item) -> list[FunctionType]:
    return layers(item.function) if isinstance(item, pytest.Function) else []


def body_of(item: pytest.Item) -> CodeType | None:
    functions = test_layers(item)
    name = getattr(item, "originalname", item.name)
    named = [function for function in functions if function.__code__.co_name == name]
    # A generated test goes by its template's name and a suffix.
    named = named or [function for function in functions if name.startswith(function.__code__.co_name)]
    plain = [function for function in functions if not hasattr(function, "__wrapped__")]
    return next((function.__code__ for function in named or plain), None)
