"""Learns what a decorator does by putting it on a stand-in for the test."""

from __future__ import annotations

import contextlib
import functools
import inspect
import unittest
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pytest

SKIP_ERRORS = (pytest.skip.Exception, pytest.xfail.Exception, unittest.SkipTest)
UNITTEST_FLAGS = ("__unittest_skip__", "__unittest_expecting_failure__")
SKIP_MARKS = ("skip", "skipif", "xfail")


class _ReachedError(AssertionError):
    """The stand-in fails, so that a decorator that hides failures shows itself too."""


@dataclass(frozen=True)
class Effect:
    flagged: bool = False
    """It switches the test off at once, as unittest's decorators do."""
    marks: tuple[pytest.Mark, ...] = ()
    wrapper: Callable[..., Any] | None = None
    """It decides on each call."""

    @property
    def applies(self) -> bool:
        conditions = [[mark.kwargs["condition"]] if "condition" in mark.kwargs else mark.args for mark in self.marks]
        return self.flagged or any(not given or any(given) for given in conditions)

    @property
    def keeps_signature(self) -> bool:
        """Whether its wrapper is generated code, which has the parameters of what it wraps."""
        code = getattr(self.wrapper, "__code__", None)
        return code is not None and code.co_filename.startswith("<")

    def stops(self, args: tuple[Any, ...], keywords: dict[str, Any]) -> bool:
        if self.wrapper is None:
            return self.applies
        try:
            result = self.wrapper(*args, **keywords)
            if inspect.iscoroutine(result):
                with contextlib.suppress(StopIteration), contextlib.closing(result):
                    result.send(None)
        except (*SKIP_ERRORS, SystemExit):
            return True
        except Exception:
            return False
        return True


def effect_of(decorator: Any, target: Any) -> Effect:
    def fail(*args: Any, **keywords: Any) -> None:
        raise _ReachedError

    stand_in: Any = fail
    if isinstance(target, type):
        stand_in = type(target.__name__, (unittest.TestCase,), {"test": fail, "__module__": target.__module__})
    elif target is not None:
        functools.update_wrapper(fail, target, updated=())
    try:
        result = decorator(stand_in)
    except Exception:
        return Effect()
    marks = tuple(mark for mark in getattr(result, "pytestmark", ()) if mark.name in SKIP_MARKS)
    flagged = any(getattr(result, flag, False) for flag in UNITTEST_FLAGS)
    if flagged or marks or result is fail:
        return Effect(flagged, marks)
    if isinstance(target, type):
        return Effect(not isinstance(result, type) or _is_skipped(result))
    return Effect(wrapper=result) if callable(result) else Effect(flagged=True)


def _is_skipped(case: type[unittest.TestCase]) -> bool:
    result = unittest.TestResult()
    with contextlib.suppress(Exception):
        unittest.TestSuite([case("test")]).run(result)
    return bool(result.skipped)
