"""Notes what becomes of each test of the ordinary suite, on the source as it stands.

pytest says whether a test passed. Whether it returned early, or was never called, takes a profiler, which is set
only for the tests where that can happen, and only until it is known.
"""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Iterator, Mapping
from functools import cache
from types import CodeType, FrameType
from typing import Any

import pytest

from .bodies import body_of, test_layers
from .outcomes import error_line, skip_reason

_LONGEST_DETAIL = 4000
_real = cache(os.path.realpath)


@cache
def relative(path: str, root: str) -> str:
    return os.path.relpath(path, root).replace(os.sep, "/")


def _place(code: CodeType) -> tuple[str, int]:
    return _real(code.co_filename), code.co_firstlineno


class _Watch:
    def __init__(self, body: CodeType, exits: list[dict[str, Any]], root: str) -> None:
        self.entered = False
        self.returned = ""
        self._body = body
        self._exits = [((_real(os.path.join(root, each["file"])), each["holder"]), each) for each in exits]
        self._lines = {each["holder"] for each in exits}

    def on_event(self, frame: FrameType, event: str, argument: object) -> None:
        code = frame.f_code
        self.entered |= code is self._body
        if code.co_firstlineno in self._lines:
            for place, each in [found for found in self._exits if found[0] == _place(code)]:
                if event == "return" and each["line"] <= frame.f_lineno <= each["end_line"]:
                    self.returned = each["skip"]
                elif event == "return" or frame.f_lineno > each["settled"]:
                    self._exits.remove((place, each))
        if self.entered and (self.returned or not self._exits):
            sys.setprofile(None)


class Recorder:
    def __init__(self, exits: list[dict[str, Any]], root: str = "") -> None:
        """`exits` holds each early return, with the functions that may come to it."""
        self.tested: dict[str, dict[str, Any]] = {}
        self._root = root or os.getcwd()
        self._exits: dict[tuple[str, int], list[dict[str, Any]]] = {}
        self._watch: _Watch | None = None
        self._bodies: dict[object, tuple[CodeType | None, bool]] = {}
        self.expect(exits)

    def expect(self, exits: list[dict[str, Any]]) -> None:
        for each in exits:
            for file, line in each["callers"]:
                self._exits.setdefault((_real(os.path.join(self._root, file)), line), []).append(each)

    def collected(self, items: Mapping[str, pytest.Item]) -> dict[str, Any]:
        files: dict[str, list[str]] = {}
        for name, item in items.items():
            files.setdefault(relative(str(item.path), self._root), []).append(name)
        one_of_each = {name.partition("[")[0]: item for name, item in items.items()}.values()
        codes = {layer.__code__ for item in one_of_each for layer in test_layers(item)}
        bodies = {(relative(code.co_filename, self._root), code.co_firstlineno) for code in codes}
        return {"files": files, "bodies": sorted(bodies)}

    def _body(self, item: pytest.Item) -> tuple[CodeType | None, bool]:
        """The function that a person wrote, and whether something wraps it."""
        function = item.nodeid.partition("[")[0]
        if function not in self._bodies:
            self._bodies[function] = body_of(item), len(test_layers(item)) > 1
        return self._bodies[function]

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Iterator[None]:
        body, wrapped = self._body(item)
        exits = self._exits.get(_place(body), []) if body and self._exits else []
        if body is None or not (wrapped or exits) or sys.getprofile():
            yield
            return
        watch = _Watch(body, exits, self._root)
        children = os.times().children_user
        threading.setprofile(watch.on_event)
        sys.setprofile(watch.on_event)
        yield
        sys.setprofile(None)
        threading.setprofile(None)
        watch.entered |= os.times().children_user > children  # A decorator may run it in another process.
        self._watch = watch

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Iterator[None]:
        outcome: Any = yield
        if self._watch and call.when == "call" and not outcome.excinfo:
            # On the report, it also gets from a worker of pytest-xdist to the process that records.
            outcome.get_result().unskip_watch = {"entered": self._watch.entered, "returned": self._watch.returned}
        self._watch = None

    def pytest_runtest_logreport(self, report: Any) -> None:
        tested = self.tested.setdefault(report.nodeid, {"status": "passed", "seconds": 0.0})
        tested["seconds"] += report.duration
        if report.outcome == "rerun":
            tested.update(status="passed", reruns=tested.get("reruns", 0) + 1)
        elif tested["status"] == "failed":
            return
        elif report.failed:
            text = report.longreprtext
            message = getattr(getattr(report.longrepr, "reprcrash", None), "message", "") or error_line(text)
            phase = "" if report.when == "call" else f"in {report.when}: "
            first = message.partition("\n")[0][:300]
            tested.update(status="failed", message=phase + first, detail=text[-_LONGEST_DETAIL:])
        elif hasattr(report, "context"):
            return  # One subtest that is skipped leaves the others to run.
        elif hasattr(report, "wasxfail"):
            tested.update(status="xfailed", message=str(report.wasxfail))
        elif report.skipped:
            tested.update(status="skipped", message=skip_reason(report))
        else:
            tested.update(getattr(report, "unskip_watch", {}))
