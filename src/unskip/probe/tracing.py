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

from . import checks, standing
from .bodies import body_of

TraceFunction = Callable[[FrameType, str, Any], Any]
_SPARE_TOOLS = (4, 3)
"""The numbers in `sys.monitoring` that are not set aside for a debugger, a profiler or coverage."""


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
        self._parameters = set(standing.parameters(item))
        self._root = root + os.sep
        self._ignored: set[str] = set()
        self._lines: dict[str, set[int]] = defaultdict(set)
        self._entered: set[tuple[str, int]] = set()

    def watching(self) -> contextlib.AbstractContextManager[None]:
        """A trace function makes library code three times slower. From Python 3.12, monitoring costs little."""
        monitoring = getattr(sys, "monitoring", None)
        spare = [tool for tool in _SPARE_TOOLS if monitoring and monitoring.get_tool(tool) is None]
        return self._monitoring(monitoring, spare[0]) if spare else tracing(self._on_call)

    def _enter(self, code: CodeType) -> bool:
        """Returns whether its lines are wanted."""
        filename = code.co_filename
        inside = filename[len(self._root) :] if filename.startswith(self._root) else ""
        is_helper = "test" in inside and "site-packages" not in inside
        if is_helper or (self._body and filename == self._body.co_filename):
            self._entered.add((filename, code.co_firstlineno))
        else:
            self._ignored.add(filename)
        return filename not in self._ignored

    def _on_call(self, frame: FrameType, event: str, argument: Any) -> TraceFunction | None:
        if frame.f_code.co_filename in self._ignored:
            return None
        return self._on_line if self._enter(frame.f_code) else None

    def _on_line(self, frame: FrameType, event: str, argument: Any) -> TraceFunction:
        if event == "line":
            self._lines[frame.f_code.co_filename].add(frame.f_lineno)
        return self._on_line

    @contextlib.contextmanager
    def _monitoring(self, monitoring: Any, tool: int) -> Iterator[None]:
        events, followed = monitoring.events, []

        def on_start(code: CodeType, offset: int) -> object:
            if self._enter(code):
                followed.append(code)
                monitoring.set_local_events(tool, code, events.LINE)
            return monitoring.DISABLE

        def on_line(code: CodeType, line: int) -> object:
            self._lines[code.co_filename].add(line)
            return monitoring.DISABLE

        monitoring.use_tool_id(tool, "unskip")
        monitoring.register_callback(tool, events.PY_START, on_start)
        monitoring.register_callback(tool, events.LINE, on_line)
        monitoring.restart_events()  # The test before this one disabled each event that it met.
        monitoring.set_events(tool, events.PY_START)
        try:
            yield
        finally:
            monitoring.set_events(tool, 0)
            for code in followed:
                monitoring.set_local_events(tool, code, 0)
            monitoring.free_tool_id(tool)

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
