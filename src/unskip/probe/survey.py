"""Finds out which skips act on which tests. A test runs only as far as it takes to know."""

from __future__ import annotations

import builtins
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from types import CodeType, FrameType
from typing import Any

import pytest
from _pytest.skipping import evaluate_condition

from .beacons import TAG, Beacons
from .bodies import body_of, layers, test_layers
from .collection import Collection
from .tracing import TraceFunction

_SETUPS = (
    *("setUp", "asyncSetUp", "tearDown", "setUpClass", "setup_method", "setup_class", "teardown_method", "setup"),
    *("setUpModule", "setup_module", "setup_function", "run", "__init__"),
)
_HOOKS = ("pytest_runtest_setup", "pytest_runtest_call", "pytest_pyfunc_call", "pytest_runtest_teardown")


class Listener:
    def __init__(self, request: dict[str, Any], collection: Collection) -> None:
        self._collection = collection
        self._holders = {
            (os.path.realpath(file), int(line)): skips
            for file, functions in request["holders"].items()
            for line, skips in functions.items()
        }
        self._by_code: dict[CodeType, dict[str, int]] = {}
        self._by_owner: dict[object, set[str]] = {}
        self._by_fixture: dict[object, set[str]] = defaultdict(set)
        self._on_import: dict[str, set[str]] = defaultdict(set)
        self._fired: set[str] | None = None
        self._body: CodeType | None = None
        self._line = 0
        self._enough = False
        self.beacons = Beacons(request["silenced"], self._on_fire)
        builtins._unskip_ = self.beacons  # type: ignore[attr-defined]

    def _on_fire(self, skip: str) -> None:
        if self._fired is None:
            self._on_import[self._collection.current or ""].add(skip)
        else:
            self._fired.add(skip)

    def _skips_in(self, code: CodeType) -> dict[str, int]:
        """The skips that a function holds, each with the line that settles it, and those it may call, with 0."""
        if code not in self._by_code:
            self._by_code[code] = self._holders.get((os.path.realpath(code.co_filename), code.co_firstlineno), {})
        return self._by_code[code]

    def _skips_of(self, owner: object, functions: Iterable[object]) -> set[str]:
        if owner not in self._by_owner:
            codes = [layer.__code__ for function in functions for layer in layers(function)]
            self._by_owner[owner] = {skip for code in codes for skip in self._skips_in(code)}
        return self._by_owner[owner]

    def _scope(self, item: pytest.Item) -> set[str]:
        """The skips that could act only once the test runs."""
        scope = {skip for layer in test_layers(item) for skip in self._skips_in(layer.__code__)}
        for owner in filter(None, (getattr(item, "cls", None), getattr(item, "module", None))):
            scope |= self._skips_of(
                owner, (vars(o).get(n) for o in getattr(owner, "__mro__", [owner]) for n in _SETUPS)
            )
        for fixture in _fixtures(item):
            scope |= self._skips_of(fixture, [fixture.func])
        hooks = (hook.function for name in _HOOKS for hook in getattr(item.ihook, name).get_hookimpls())
        return scope | self._skips_of(item.path.parent, hooks)

    def _marks(self, item: pytest.Item) -> dict[str, bool]:
        """Each skip that is a mark or decorator on the test, and whether it applies."""
        found: dict[str, bool] = {}
        for owner in (*test_layers(item), getattr(item, "cls", None)):
            found.update(getattr(owner, TAG, {}))
        for _, mark in item.iter_markers_with_node():
            if skip := self.beacons.skip_of(mark):
                found[skip] = found.get(skip, False) or _applies(item, mark)
        return found

    def collected(self) -> dict[str, Any]:
        tests = {}
        for test, item in self._collection.items.items():
            marks, scope = self._marks(item), self._scope(item)
            file = self._collection.file_of(item.path)
            tests[test] = {"file": file, "marks": marks, "scope": sorted(scope)}
        on_import = {file: sorted(skips) for file, skips in self._on_import.items()}
        return {"sightings": tests, "on_import": on_import, "parts": sorted(self.beacons.parts)}

    def begin(self, item: pytest.Item) -> TraceFunction:
        self._fired, self._body, self._line, self._enough = set(), body_of(item), 0, False
        self.beacons.parts.clear()

        def iter_markers(name: str | None = None) -> Iterator[pytest.Mark]:
            marks = (mark for _, mark in item.iter_markers_with_node(name))
            return (mark for mark in marks if self.beacons.skip_of(mark) not in self.beacons.silenced)

        item.iter_markers = iter_markers  # type: ignore[method-assign]
        pending = dict(self._skips_in(self._body)) if self._body else {}
        # A test names its fixtures, and so seems to call them. They have had their say before it starts.
        for layer in (layer for fixture in _fixtures(item) for layer in layers(fixture.func)):
            own = self._skips_in(layer.__code__)
            pending = {skip: end for skip, end in pending.items() if not own.get(skip)}

        def on_line(frame: FrameType, event: str, argument: Any) -> TraceFunction:
            self._line = max(self._line, frame.f_lineno or 0)
            fired = self._fired or ()
            if event == "line" and all(skip in fired or 0 < end < self._line for skip, end in pending.items()):
                self._enough = True
                pytest.skip("the survey has seen enough")
            return on_line

        return lambda frame, event, argument: on_line if frame.f_code is self._body else None

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: object) -> Iterator[None]:
        """A fixture of a wider scope runs once, but its skips act on every test that uses it."""
        outer, self._fired = self._fired or set(), set()
        yield
        self._by_fixture[fixturedef] = self._fired
        self._fired = outer | self._fired

    def end(self, item: pytest.Item) -> dict[str, Any]:
        marks = self._marks(item)
        fired = {*(self._fired or ()), *(skip for skip in marks if marks[skip])}
        fired.update(skip for fixture in _fixtures(item) for skip in self._by_fixture[fixture])
        in_body = self._skips_in(self._body) if self._body else {}
        passed = {skip for skip, end in in_body.items() if 0 < end < self._line}
        if self._line:
            passed |= self._scope(item) - set(in_body)
        return {
            "fired": sorted(fired),
            "passed": sorted(passed),
            "enough": self._enough,
            "parts": sorted(self.beacons.parts),
        }


def _fixtures(item: pytest.Item) -> list[Any]:
    info = getattr(item, "_fixtureinfo", None)
    return [fixture for fixtures in (info.name2fixturedefs.values() if info else ()) for fixture in fixtures]


def _applies(item: pytest.Item, mark: pytest.Mark) -> bool:
    conditions = [mark.kwargs["condition"]] if "condition" in mark.kwargs else mark.args
    if mark.name == "skip" or not conditions:
        return True
    try:
        return any(evaluate_condition(item, mark, condition)[0] for condition in conditions)
    except pytest.fail.Exception:
        return True  # A condition that cannot be evaluated stops its test too.
