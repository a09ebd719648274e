"""Watches which lines of a test run, to tell a real pass from a hollow one."""

from __future__ import annotations

import contextlib
import os
import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from types import CodeType, FrameType
from typing import Any

import pytest

from . import checks
from .bodies import body_of

TraceFunction = Callable[[FrameType, str, Any], Any]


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


class Tracer:
    """Follows the test's own function, and the project's test helpers."""

    def __init__(self, item: pytest.Item, root: str) -> None:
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
            return None
        self._entered.add((filename, frame.f_code.co_firstlineno))
        return self._on_line

    def _on_line(self, frame: FrameType, event: str, argument: Any) -> TraceFunction:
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
