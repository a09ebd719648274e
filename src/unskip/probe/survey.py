"""Finds out which skips act on which tests. A test runs only as far as it takes to know."""

from __future__ import annotations

import builtins
import inspect
import os
import re
import unittest
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

import pytest

from . import standing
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
        self._by_owner: dict[object, list[CodeType]] = {}
        self._by_fixture: dict[object, set[str]] = defaultdict(set)
        self._on_import: dict[str, set[str]] = defaultdict(set)
        self._fired: set[str] | None = None
        self._body: CodeType | None = None
        self._line = 0
        self._enough = False
        self._values: dict[str, str] = {}
        self.beacons = Beacons(request["silenced"], request["own_names"], self._on_fire)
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

    def _codes(self, owner: object, functions: Iterable[object]) -> list[CodeType]:
        if owner not in self._by_owner:
            self._by_owner[owner] = [layer.__code__ for function in functions for layer in layers(function)]
        return self._by_owner[owner]

    def _before(self, item: pytest.Item) -> list[CodeType]:
        """The set-up methods, fixtures and hooks that run around a test."""
        codes = []
        for owner in filter(None, (getattr(item, "cls", None), getattr(item, "module", None))):
            bases = getattr(owner, "__mro__", [owner])
            codes += self._codes(owner, (vars(base).get(name) for base in bases for name in _SETUPS))
        for fixture in standing.fixtures(item):
            codes += self._codes(fixture, [fixture.func])
        hooks = (hook.function for name in _HOOKS for hook in getattr(item.ihook, name).get_hookimpls())
        return codes + self._codes(item.path.parent, hooks)

    def _scope(self, item: pytest.Item) -> set[str]:
        """The skips that could act only once the test runs."""
        codes = [*(layer.__code__ for layer in test_layers(item)), *self._before(item)]
        wrappers = {skip for skip, applies in self._tags(item).items() if applies is None}
        return wrappers.union(*map(self._skips_in, codes))

    def _may_skip_unseen(self, item: pytest.Item) -> bool:
        """Whether code with no beacon could stop it before its body."""
        return len(test_layers(item)) > 1 or any(map(_speaks_of_skipping, self._before(item)))

    def _tags(self, item: pytest.Item) -> dict[str, bool | None]:
        owners = (*test_layers(item), getattr(item, "cls", None))
        return {skip: applies for owner in owners for skip, applies in getattr(owner, TAG, {}).items()}

    def _marks(self, item: pytest.Item) -> dict[str, bool]:
        """Each skip that is a mark or decorator on the test, and whether it applies."""
        found = {skip: applies for skip, applies in self._tags(item).items() if applies is not None}
        for _, mark in item.iter_markers_with_node():
            if skip := self.beacons.skip_of(mark):
                found[skip] = found.get(skip, False) or standing.applies(item, mark)
        return found

    def collected(self) -> dict[str, Any]:
        tests = {}
        bodies: set[tuple[str, int]] = set()
        for name, item in self._collection.items.items():
            marks, scope, body = self._marks(item), self._scope(item), body_of(item)
            tests[name] = {
                "file": self._collection.file_of(item.path),
                "marks": marks,
                "scope": sorted(scope),
                "stops": [(cause, why, self.beacons.skip_of(mark) or "") for cause, why, mark in standing.stops(item)],
                "gated": self._may_skip_unseen(item),
                "function": body.co_name if body else "",
            }
            if any(marks.values()) or scope:
                values = standing.values(standing.parameters(item))
                tests[name].update(rows=standing.rows(item), values=values, generated=standing.is_generated(item))
            bodies.update((layer.__code__.co_filename, layer.__code__.co_firstlineno) for layer in test_layers(item))
        return {
            "sightings": tests,
            "bodies": [(self._collection.file_of(Path(file)), line) for file, line in bodies],
            "on_import": {file: sorted(skips) for file, skips in self._on_import.items()},
            "parts": sorted(self.beacons.parts),
        }

    def begin(self, item: pytest.Item) -> TraceFunction:
        self._fired, self._body, self._line, self._enough = set(), body_of(item), 0, False
        self._values = {}
        self.beacons.parts.clear()

        def iter_markers(name: str | None = None) -> Iterator[pytest.Mark]:
            marks = (mark for _, mark in item.iter_markers_with_node(name))
            return (mark for mark in marks if self.beacons.skip_of(mark) not in self.beacons.silenced)

        item.iter_markers = iter_markers  # type: ignore[method-assign]
        pending = dict(self._skips_in(self._body)) if self._body else {}
        # A test names its fixtures, and so seems to call them. They have had their say before it starts.
        for layer in (layer for fixture in standing.fixtures(item) for layer in layers(fixture.func)):
            own = self._skips_in(layer.__code__)
            pending = {skip: end for skip, end in pending.items() if not own.get(skip)}

        def on_line(frame: FrameType, event: str, argument: Any) -> TraceFunction:
            if not self._line:
                self._values = standing.values(frame.f_locals)
            self._line = max(self._line, frame.f_lineno or 0)
            fired = self._fired or ()
            if event == "line" and all(skip in fired or 0 < end < self._line for skip, end in pending.items()):
                self._enough = True
                raise _stop_for(frame.f_code)("the survey has seen enough")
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
        fired.update(skip for fixture in standing.fixtures(item) for skip in self._by_fixture[fixture])
        in_body = self._skips_in(self._body) if self._body else {}
        passed = {skip for skip, end in in_body.items() if 0 < end < self._line}
        if self._line:
            passed |= self._scope(item) - set(in_body)
        return {
            "fired": sorted(fired),
            "passed": sorted(passed),
            "enough": self._enough,
            "entered": bool(self._line) or self._body is None,
            "values": self._values,
            "parts": sorted(self.beacons.parts),
        }


def _stop_for(body: CodeType) -> type[BaseException]:
    """pytest's skip passes through `except Exception`, but an event loop may then wait for its coroutine for ever."""
    is_driven = body.co_flags & (inspect.CO_GENERATOR | inspect.CO_COROUTINE)
    return unittest.SkipTest if is_driven and "Exception" not in body.co_names else pytest.skip.Exception


@cache
def _speaks_of_skipping(code: CodeType) -> bool:
    ours = re.search(r"[/\\](_pytest|unittest|probe)[/\\]", code.co_filename)
    return not ours and any(re.search("skip|xfail", name, re.IGNORECASE) for name in code.co_names)
