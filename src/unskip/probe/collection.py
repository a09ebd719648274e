"""Collects only what a run needs, and notes what became of each file."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from .assertions import beginnings
from .channel import Channel
from .items import Items
from .outcomes import error_line, skip_reason


class Collection(Items):
    def __init__(self, channel: Channel, request: dict[str, Any]) -> None:
        super().__init__()
        self.root = Path.cwd()
        self.states: dict[str, tuple[str, str]] = {}
        """For each file or folder: collected, skipped or error, and the message."""
        self.current: str | None = None
        self._channel = channel
        self._names = beginnings(request["names"])
        self._avoided = {self.root / file for file in request["avoided"]}
        self._wanted = {path for file in request["files"] for path in (self.root / file, *(self.root / file).parents)}
        self._files: dict[Path, str] = {}
        self._arguments = ""

    def file_of(self, path: Path) -> str:
        if path not in self._files:
            self._files[path] = Path(os.path.relpath(path, self.root)).as_posix()
        return self._files[path]

    def _is_unwanted(self, path: Path) -> bool:
        if path.name == "__init__.py" and not hasattr(pytest, "Dir"):
            path = path.parent  # Before pytest 8, this file stands for its package.
        return path in self._avoided or bool(self._wanted and path not in self._wanted)

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        return self._is_unwanted(collection_path) or None

    @pytest.hookimpl(hookwrapper=True)
    def pytest_collect_file(self, file_path: Path) -> Iterator[None]:
        """Files that the arguments name are not put to the hook above."""
        outcome: Any = yield
        if self._is_unwanted(file_path) and not outcome.excinfo:
            for collector in outcome.get_result():
                collector.collect = list

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, name: str) -> list[pytest.Item] | None:
        return [] if self._names and name not in self._names and not self._is_named_by_arguments(name) else None

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self._arguments = " ".join(session.config.args)

    def _is_named_by_arguments(self, name: str) -> bool:
        return f"::{name}" in self._arguments

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Iterator[None]:
        file = self.file_of(collector.path)
        if isinstance(collector, pytest.File) and not self._is_unwanted(collector.path):
            self._channel.send("collecting", file=file)
        outer, self.current = self.current, file
        outcome: Any = yield
        self.current = outer
        if outcome.excinfo:
            return
        report = outcome.get_result()
        if report.failed:
            self.states[file] = ("error", error_line(str(report.longrepr)))
        elif report.skipped:
            self.states[file] = ("skipped", skip_reason(report))
        elif isinstance(collector, pytest.File):
            self.states.setdefault(file, ("collected", ""))

    def pytest_collection_modifyitems(self) -> None:
        self._channel.send("collecting", file=None)
