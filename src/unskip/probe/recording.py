"""The plugin that `unskip record` puts into a team's own pytest command. It changes nothing of the run."""

from __future__ import annotations

import json
import os
import time
from pathlib import Path

import pytest

from . import describe
from .items import Items
from .outcomes import error_line, skip_reason
from .recorder import Recorder, relative

_FOLDER, _ROOT = "UNSKIP_RECORD", "UNSKIP_RECORD_ROOT"


class Recording(Items):
    def __init__(self, config: pytest.Config) -> None:
        super().__init__()
        self._folder = Path(os.environ[_FOLDER])
        self._root = os.environ[_ROOT]
        self._top = config.rootpath
        self._is_worker = hasattr(config, "workerinput")
        self._states: dict[str, tuple[str, str]] = {}
        self._collected: dict[str, object] = {}
        self.recorder = Recorder([], self._root)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            state = ("error", error_line(str(report.longrepr))) if report.failed else ("skipped", skip_reason(report))
            self._states[relative(str(self._top / report.nodeid.partition("::")[0]), self._root)] = state

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self.settle(session.items)
        self._collected = {**self.recorder.collected(self.items), "tests": [item.nodeid for item in session.items]}
        # unskip scans the source while pytest collects.
        while not (self._folder / "exits").exists() and self._folder.exists():
            time.sleep(0.01)
        self.recorder.expect(json.loads((self._folder / "exits").read_bytes()))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self) -> None:
        os.environ["UNSKIP_RECORD_BUSY"] = "1"

    def pytest_sessionfinish(self) -> None:
        os.environ.pop("UNSKIP_RECORD_BUSY", None)
        tested = {} if self._is_worker else self.recorder.tested
        found = {"facts": describe.facts(), "states": self._states, "tested": tested, **self._collected}
        (self._folder / f"{os.getpid()}-{time.time_ns()}.json").write_text(json.dumps(found))


def pytest_configure(config: pytest.Config) -> None:
    # A pytest that a test starts is a part of that test.
    is_nested = "UNSKIP_RECORD_BUSY" in os.environ and not hasattr(config, "workerinput")
    if not is_nested and not config.option.collectonly and os.path.isdir(os.environ.get(_FOLDER, "")):
        recording = Recording(config)
        config.pluginmanager.register(recording)
        config.pluginmanager.register(recording.recorder)
