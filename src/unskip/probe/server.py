"""Takes the place of pytest's test loop: runs each test that unskip names, and reports on it."""

from __future__ import annotations

import contextlib
import gc
import io
import os
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import pytest

from . import forking, standing
from .channel import Channel
from .collection import Collection
from .outcomes import Reports
from .overlay import Overlay
from .recorder import Recorder
from .soundness import Origins
from .survey import Listener
from .tracing import Tracer, tracing
from .writes import Writes

_clock = time.perf_counter  # A test may freeze the time.


class Server:
    def __init__(
        self,
        channel: Channel,
        collection: Collection,
        overlay: Overlay,
        origins: Origins,
        listener: Listener | None,
        recorder: Recorder | None,
        writes: Writes,
    ) -> None:
        self._origins = origins
        self._recorder = recorder
        self._writes = writes
        self._channel = channel
        self._collection = collection
        self._overlay = overlay
        self._listener = listener
        self._reports = Reports()
        self._watching: Callable[[], contextlib.AbstractContextManager[None]] = contextlib.nullcontext

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        gc.freeze()
        gc.enable()
        if flaw := self._origins.misplaced():
            self._channel.send("refused", cause=flaw)
            return True
        self._collection.settle(session.items)
        self._channel.send(
            "collected",
            tests=list(dict.fromkeys(item.nodeid for item in session.items)),
            states=self._collection.states,
            shadowed=self._shadowed(),
            **(self._listener.collected() if self._listener else {}),
            **(self._recorder.collected(self._collection.items) if self._recorder else {}),
        )
        if terminal := session.config.pluginmanager.get_plugin("terminalreporter"):
            terminal._tw._file = io.StringIO()  # Each dot that it printed would wake unskip.
        forks = None
        while command := self._channel.receive():
            if command["alone"] and forks is None:
                forks = forking.is_safe()
            if command["alone"] and forks:
                status = forking.run(lambda: self._run(command))
                self._channel.send("ended", status=status)
            elif not self._run(command) or command["alone"]:
                break
        self._channel.send("finished", failures=session.testsfailed)
        return True

    def _shadowed(self) -> dict[str, str]:
        """The edited files that were imported from some other place."""
        unread = [path for path in self._overlay.copies if path not in self._overlay.served]
        found = {}
        for path in unread:
            file = os.path.relpath(path, self._collection.root).replace(os.sep, "/")
            parts = file[: -len(".py")].split("/")
            for start in range(max(len(parts) - 1, 1)):
                origin = getattr(sys.modules.get(".".join(parts[start:])), "__file__", None)
                if origin and "site-packages" in origin:
                    found[file] = origin
        return found

    def _run(self, command: dict[str, Any]) -> bool:
        """Returns whether the session can go on."""
        item = self._collection.items[command["test"]]
        following = self._collection.items.get(command["next"])
        tracer = Tracer(item, str(self._collection.root)) if command["trace"] else None
        if self._listener:
            self._watching = partial(tracing, self._listener.begin(item))
        else:
            self._watching = tracer.watching if tracer else contextlib.nullcontext
        self._reports = Reports()
        # Listening slows the interpreter down for good, so repeats go by what the test prints.
        self._writes.begin(listen=command["alone"])
        process, started, stop = os.getpid(), _clock(), None
        try:
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
        except (pytest.exit.Exception, KeyboardInterrupt, SystemExit) as error:
            stop = error
            with contextlib.suppress(BaseException):
                item.session._setupstate.teardown_exact(None)
        if os.getpid() != process:  # The test forked, and this is its child.
            os._exit(0)
        outcome = {**self._reports.outcome(), "seconds": _clock() - started}
        if command["edited"]:
            outcome["shares"] = self._writes.shares
            said = f"{outcome.get('detail', '')}\n{self._reports.output()}"
            outcome["denied"] = self._writes.denied(said, passed=outcome["status"] == "passed")
        if stop is not None:
            outcome.update(status="crashed", message=f"it ended the session with {type(stop).__name__}({stop})")
        elif outcome["status"] == "passed":
            for file in command["edited"]:
                if os.path.realpath(self._collection.root / file) not in self._overlay.served:
                    outcome.update(status="missing", message=f"the job did not read {file} from the checkout")
            if tracer:
                outcome["trace"] = tracer.report()
        elif outcome["status"] == "skipped":
            outcome["marked"] = any(standing.stops(item))
        if self._recorder:
            outcome["tested"] = self._recorder.tested.pop(item.nodeid, None)
        if self._listener:
            outcome["sighting"] = self._listener.end(item)
        self._channel.send("outcome", **outcome)
        return stop is None

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self) -> Iterator[None]:
        with self._watching():
            yield

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Iterator[None]:
        outcome: Any = yield
        if not outcome.excinfo:
            self._reports.add(outcome.get_result(), call.excinfo.value if call.excinfo else None)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._reports.add(report)
