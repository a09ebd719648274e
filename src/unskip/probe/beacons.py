"""What the source of a survey calls, as `_unskip_`, in place of each skip.

A beacon notes that its skip applies. Unless the skip is held, it then lets the test go on, so that the
skips behind it are heard too. No verdict rests on how such a test ends.
"""

from __future__ import annotations

import contextlib
import copy
import functools
import importlib
import inspect
from collections.abc import Callable, Iterator
from types import FunctionType
from typing import Any, TypeVar

import pytest

from .standins import SKIP_ERRORS, SKIP_MARKS, Effect, effect_of

T = TypeVar("T")
TAG = "_unskip_beacons"
"""On a test or class: for each skip, whether it applies, or None if only a call can tell."""
_NO_SUCH_DEVICE = "unskip"
_ROW = type(pytest.param())


class Beacons:
    def __init__(self, silenced: list[str], own_names: list[str], on_fire: Callable[[str], None]) -> None:
        self.silenced = set(silenced)
        self.parts: set[str] = set()
        self._own_names = own_names
        self._marks: dict[int, tuple[object, str]] = {}
        self._lists: dict[int, tuple[object, dict[str, Any]]] = {}
        self._on_fire = on_fire

    def skip_of(self, mark: object) -> str | None:
        return self._marks[id(mark)][1] if id(mark) in self._marks else None

    def decorator(self, skip: str, value: Any) -> Any:
        variants = self._lists.pop(id(value), (None, {}))[1]
        if isinstance(value, pytest.MarkDecorator):
            self._compare(skip, {name: effect_of(variant, None).applies for name, variant in variants.items()})
            value = value.with_args()  # An alias is one object for all its uses, so each use gets a copy.
            self._marks[id(value.mark)] = (value.mark, skip)
            return value
        if isinstance(value, _ROW):
            return value._replace(marks=[self.decorator(skip, m) if m.name in SKIP_MARKS else m for m in value.marks])
        return _calling(value, functools.partial(self._decorate, skip, value, variants)) if callable(value) else value

    def _decorate(self, skip: str, decorator: Any, variants: dict[str, Any], target: Any) -> Any:
        if not isinstance(target, (type, FunctionType)):
            return self._decorate_generator(skip, decorator, target)
        effect = effect_of(decorator, target)
        effects = {name: effect_of(variant, target) for name, variant in variants.items()}
        real = target if skip in self.silenced else decorator(target)
        if effect.wrapper is not None and isinstance(target, FunctionType):
            real = self._listening(skip, effect, effects, target, real)
        else:
            self._compare(skip, {name: variant.applies for name, variant in effects.items()})
        for mark in effect.marks:
            real = self.decorator(skip, getattr(pytest.mark, mark.name).with_args(*mark.args, **mark.kwargs))(real)
        setattr(real, TAG, {**getattr(real, TAG, {}), skip: None if effect.wrapper else effect.flagged})
        return real

    def _decorate_generator(self, skip: str, decorator: Any, target: Any) -> Any:
        """For what absl's `parameterized` returns. Its tests are made later, from the function that it holds."""
        effect = effect_of(decorator, None)
        templates = [inner for inner in getattr(target, "__dict__", {}).values() if isinstance(inner, FunctionType)]
        if effect.wrapper or effect.marks or not templates:
            return decorator(target)
        real = target if skip in self.silenced else decorator(target)
        for function in [real] if isinstance(real, FunctionType) else templates:
            setattr(function, TAG, {**getattr(function, TAG, {}), skip: effect.flagged})
        return real

    def _listening(self, skip: str, effect: Effect, effects: dict[str, Effect], target: FunctionType, real: Any) -> Any:
        def listen(*args: Any, **keywords: Any) -> Any:
            if effect.stops(args, keywords):
                self._on_fire(skip)
                self._compare(skip, {name: variant.stops(args, keywords) for name, variant in effects.items()})
            return real(*args, **keywords)

        async def listen_later(*args: Any, **keywords: Any) -> Any:
            return await listen(*args, **keywords)

        if inspect.iscoroutinefunction(target):
            return functools.wraps(real)(listen_later)
        return functools.wraps(real)(_spelled_out(listen, target) if effect.keeps_signature else listen)

    def listed(self, skip: str, first: int, where: str, function: Callable[..., Any]) -> Callable[..., Any]:
        """For a call with a list of devices or dtypes: also makes the call with each alone, to see which applies."""

        def listen(*args: Any, **keywords: Any) -> Any:
            variants = {}
            for name, (other_args, other_keywords) in _variants(where, first, args, keywords, self._own_names):
                try:
                    variants[name] = function(*other_args, **other_keywords)
                except SKIP_ERRORS:
                    variants[name] = _SKIPPED
                except Exception:  # It knows its devices, and this is none of them.
                    continue
            if not any(map(callable, variants.values())):
                self._compare(skip, {name: result is _SKIPPED for name, result in variants.items()})
                return function(*args, **keywords)
            value = function(*args, **keywords)
            self._lists[id(value)] = (value, variants)
            return value

        return listen

    def _compare(self, skip: str, stopped: dict[str, bool]) -> None:
        """A list that also stops the test when it names something else says where the test may run."""
        if stopped.get(f"+{_NO_SUCH_DEVICE}") or sum(stopped[name] for name in stopped if name[0] == "+") > 4:
            self.parts.update(f"{skip}/{name}" for name in ("+", *stopped) if name[0] == "+" and not stopped.get(name))
        else:
            self.parts.update(f"{skip}/{name}" for name in stopped if name[0] != "+" and stopped[name])

    def call(self, skip: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def listen(*args: Any, **keywords: Any) -> Any:
            try:
                return function(*args, **keywords)
            except SKIP_ERRORS:
                self._on_fire(skip)
                if skip not in self.silenced:
                    raise
            return importlib.import_module(args[0]) if function is pytest.importorskip else None

        return listen

    def throw(self, skip: str, error: Any) -> None:
        if self.guard(skip, True):
            raise error

    def guard(self, skip: str, holds: object) -> bool:
        if holds:
            self._on_fire(skip)
        return bool(holds) and skip not in self.silenced

    def operand(self, skip: str, number: int, value: T) -> T:
        if value:
            self.parts.add(f"{skip}/{number}")
        return value

    def among(self, skip: str, first: int, elements: Any) -> _Among:
        return _Among(elements, lambda index: self.parts.add(f"{skip}/{first + index}"))


_SKIPPED = object()


def _calling(decorator: Any, decorate: Callable[[Any], Any]) -> Any:
    """A table may tell its rules from its values by their class, so an object stays of its kind."""
    if not isinstance(decorator, type) and isinstance(inspect.getattr_static(decorator, "__call__"), FunctionType):
        with contextlib.suppress(Exception):
            twin, kind = copy.copy(decorator), type(decorator)
            twin.__class__ = type(kind.__name__, (kind,), {"__call__": lambda _, target: decorate(target)})
            return twin
    return lambda target: decorate(target)


def _spelled_out(function: Callable[..., Any], like: FunctionType) -> Callable[..., Any]:
    """With the parameters of `like` in its own code, where a decorator further out may read them."""
    code = like.__code__
    if code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS) or code.co_kwonlyargcount:
        return function
    names = ", ".join(code.co_varnames[: code.co_argcount])
    spelled: FunctionType = eval(f"lambda _unskip_: lambda {names}: _unskip_({names})", {})(function)
    spelled.__defaults__ = like.__defaults__
    return spelled


def _variants(
    where: str, first: int, args: tuple[Any, ...], keywords: dict[str, Any], own_names: list[str]
) -> Iterator[tuple[str, tuple[tuple[Any, ...], dict[str, Any]]]]:
    """`where` is a position, a keyword, or `*N` for all from position N."""
    index = int(where.lstrip("*")) if where.lstrip("*").isdigit() else None
    elements = keywords[where] if index is None else args[index:] if where[0] == "*" else args[index]
    named = {str(first + number): element for number, element in enumerate(elements)}
    if all(isinstance(element, str) for element in elements):
        named.update({f"+{name}": name for name in (_NO_SUCH_DEVICE, *own_names)})
    else:
        named[f"+{_NO_SUCH_DEVICE}"] = _NO_SUCH_DEVICE
    for name, element in named.items():
        if index is None:
            yield name, (args, {**keywords, where: type(elements)([element])})
        elif where[0] == "*":
            yield name, ((*args[:index], element), keywords)
        else:
            yield name, ((*args[:index], type(elements)([element]), *args[index + 1 :]), keywords)


class _Among:
    def __init__(self, elements: Any, on_match: Callable[[int], None]) -> None:
        self._elements = list(elements)
        self._on_match = on_match

    def __contains__(self, value: object) -> bool:
        if value not in self._elements:
            return False
        self._on_match(self._elements.index(value))
        return True
