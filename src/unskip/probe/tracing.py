"""Watches which lines of a test run, to tell a real pass from a hollow one."""

from __future__ import annotations

import contextlib
import inspect
import os
import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from types import CodeType, FrameType, FunctionType, MethodType
from typing import Any

import pytest

from . import checks
from .bodies import body_of

TraceFunction = Callable[[FrameType, str, Any], Any]
_LONG_CALL = 5000
"""Calls that the library makes before it returns to the test."""
_RESUMABLE = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


@contextlib.contextmanager
def tracing(on_call: TraceFunction) -> Iterator[None]:
    previous = sys.gettrace()
    threading.settrace(on_call)
    sys.settrace(on_call)
    try:
        yield
    finally:
        sys.settrace(previous)
        threading.settrace(previous)  # type: ignore[arg-type, unused-ignore]


class _Resume:
    """Set as a frame's trace function, it is dropped with that frame, and so turns tracing back on as it returns."""

    def __init__(self, tracer: Tracer) -> None:
        self._tracer = tracer
        self._thread = threading.get_ident()

    def __call__(self, *_: object) -> _Resume:
        return self

    def __del__(self) -> None:
        if self._tracer.is_on and self._thread == threading.get_ident():
            sys.settrace(self._tracer.on_call)


class Tracer:
    """Follows the test's own function, and the project's test helpers.

    Tracing can make library code ten times slower. Unless it is to be `exact`, it pauses for the rest of a long call
    into the library, if the test hands the library none of its own code. A check that it misses counts as unreached.
    """

    def __init__(self, item: pytest.Item, root: str, *, exact: bool) -> None:
        self.is_on = True
        self._may_pause = not exact
        self._calls = 0
        self._body = body_of(item)
        self._parameters = set(getattr(getattr(item, "callspec", None), "params", ()))
        self._root = root + os.sep
        self._followed = {self._body.co_filename: True} if self._body else {}
        self._lines: dict[str, set[int]] = defaultdict(set)
        self._entered: set[tuple[str, int]] = set()

    def on_call(self, frame: FrameType, event: str, argument: Any) -> TraceFunction | None:
        filename = frame.f_code.co_filename
        followed = self._followed.get(filename)
        if followed is None:
            inside = filename[len(self._root) :] if filename.startswith(self._root) else ""
            followed = self._followed[filename] = "test" in inside and "site-packages" not in inside
        if not followed:
            self._calls += 1
            if self._calls > _LONG_CALL and self._may_pause:
                self._pause(frame)
            return None
        if frame.f_back and not self._followed.get(frame.f_back.f_code.co_filename):
            self._may_pause &= not self._has_begun()  # The library calls back.
        self._entered.add((filename, frame.f_code.co_firstlineno))
        return self._on_line

    def _has_begun(self) -> bool:
        return self._body is not None and (self._body.co_filename, self._body.co_firstlineno) in self._entered

    def _pause(self, frame: FrameType) -> None:
        self._calls = 0
        while frame.f_back and not self._followed.get(frame.f_back.f_code.co_filename):
            frame = frame.f_back
        is_plain = not frame.f_code.co_flags & _RESUMABLE
        if frame.f_back and is_plain and self._has_begun() and not self._may_be_called_back(frame):
            frame.f_trace = _Resume(self)
            sys.settrace(None)

    def _may_be_called_back(self, frame: FrameType) -> bool:
        """Whether a test function that is waiting for this frame holds or names code of the tests that has not run."""
        caller = frame.f_back
        while caller and self._followed.get(caller.f_code.co_filename):
            code, own = caller.f_code, list(caller.f_locals.values())
            own += [caller.f_globals.get(name) for name in code.co_names]
            kinds = [value if issubclass(type(value), type) else type(value) for value in own]
            for owner in (base for kind in kinds for base in kind.__mro__ if not base.__name__.startswith("Test")):
                own += vars(owner).values()
            own += [vars(base).get(name) for kind in kinds for base in kind.__mro__ for name in code.co_names]
            functions = (value.__func__ if type(value) is MethodType else value for value in own)
            codes = [function.__code__ for function in functions if type(function) is FunctionType]
            unseen = (one for one in codes if (one.co_filename, one.co_firstlineno) not in self._entered)
            if any(self._followed.get(one.co_filename) for one in unseen):
                return True
            caller = caller.f_back
        return False

    def _on_line(self, frame: FrameType, event: str, argument: Any) -> TraceFunction:
        self._calls = 0
        if event == "line":
            self._lines[frame.f_code.co_filename].add(frame.f_lineno)
        return self._on_line

    def report(self) -> dict[str, Any]:
        body = self._body
        if body is None:  # A doctest, or a plugin's own kind of test.
            return {"body": ""}
        name = f"{os.path.relpath(body.co_filename, self._root)}:{body.co_name}"
        function = checks.function_at(body.co_filename, body.co_firstlineno)
        lines = self._lines[body.co_filename]
        if (body.co_filename, body.co_firstlineno) not in self._entered or not lines:
            return {"body": name, "hollow": "its body never ran"}
        if function is None:
            return {"body": name}
        wanted = checks.checks(function) or checks.last_step(function)
        missed = [check for check in wanted if not check.is_reached(lines)]
        hollow = ""
        if not wanted:
            hollow = "its body is empty"
        elif handler := checks.swallowed(function, lines):
            hollow = f"`{handler}` swallowed an error"
        elif missed == wanted:
            hollow = f"it never reached `{missed[0].label}`"
        branches = [check.label for check in missed if check.guards & self._parameters]
        unreached = [check.label for check in missed if not check.guards & self._parameters]
        return {
            "body": name,
            "hollow": hollow,
            "unreached": [*unreached, *self._missed_in_helpers(body)],
            "branches": branches,
        }

    def _missed_in_helpers(self, body: CodeType) -> Iterator[str]:
        for filename, line in sorted(self._entered - {(body.co_filename, body.co_firstlineno)}):
            helper, lines = checks.function_at(filename, line), self._lines[filename]
            wanted = checks.checks(helper) if helper else []
            if helper is None or not wanted:
                continue
            # A library of helpers has checks for every occasion. Those beside the test were written for it.
            own = filename == body.co_filename and not all(check.guards for check in wanted)
            if own and checks.swallowed(helper, lines):
                yield f"the end of {helper.name}()"
            elif (own or checks.returned_early(helper, lines)) and not any(check.is_reached(lines) for check in wanted):
                yield f"{wanted[0].label} in {helper.name}()"
