"""What the source of a survey calls, as `_unskip_`, in place of each skip.

A beacon notes that its skip applies. Unless the skip is held, it then lets the test go on, so that the
skips behind it are heard too. No verdict rests on how such a test ends.
"""

from __future__ import annotations

import importlib
import unittest
from collections.abc import Callable
from typing import Any, TypeVar

import pytest

T = TypeVar("T")
TAG = "_unskip_beacons"
_SKIPS = (pytest.skip.Exception, pytest.xfail.Exception, unittest.SkipTest)
UNITTEST_FLAGS = ("__unittest_skip__", "__unittest_expecting_failure__")


class Beacons:
    def __init__(self, silenced: list[str], on_fire: Callable[[str], None]) -> None:
        self.silenced = set(silenced)
        self.parts: set[str] = set()
        self._marks: dict[int, tuple[object, str]] = {}
        self._on_fire = on_fire

    def skip_of(self, mark: object) -> str | None:
        return self._marks[id(mark)][1] if id(mark) in self._marks else None

    def decorator(self, skip: str, value: Any) -> Any:
        if isinstance(value, pytest.MarkDecorator):
            # An alias is one object for all its uses, so each use gets a copy.
            value = value.with_args()
            self._marks[id(value.mark)] = (value.mark, skip)
            return value
        return (lambda target: self._decorate(skip, value, target)) if callable(value) else value

    def _decorate(self, skip: str, decorator: Callable[[Any], Any], target: Any) -> Any:
        stand_in = decorator(lambda: None)
        applies = any(getattr(stand_in, flag, False) for flag in UNITTEST_FLAGS)
        if skip not in self.silenced:
            target = decorator(target)
        owner = getattr(target, "__func__", target)
        setattr(owner, TAG, {**getattr(owner, TAG, {}), skip: applies})
        return target

    def call(self, skip: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def listen(*args: Any, **keywords: Any) -> Any:
            try:
                return function(*args, **keywords)
            except _SKIPS:
                self._on_fire(skip)
                if skip not in self.silenced:
                    raise
            return importlib.import_module(args[0]) if function is pytest.importorskip else None

        return listen

    def throw(self, skip: str, error: Any) -> None:
        self._on_fire(skip)
        if skip not in self.silenced:
            raise error

    def operand(self, skip: str, number: int, value: T) -> T:
        if value:
            self.parts.add(f"{skip}/{number}")
        return value

    def among(self, skip: str, first: int, elements: Any) -> _Among:
        return _Among(elements, lambda index: self.parts.add(f"{skip}/{first + index}"))


class _Among:
    def __init__(self, elements: Any, on_match: Callable[[int], None]) -> None:
        self._elements = list(elements)
        self._on_match = on_match

    def __contains__(self, value: object) -> bool:
        if value not in self._elements:
            return False
        self._on_match(self._elements.index(value))
        return True
