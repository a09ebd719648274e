"""Supervises one probe. Whatever ends or stalls it is pinned on the file or test that it was at."""

import contextlib
import random
import re
import time
from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec

from unskip.errors import JobError
from unskip.jobs.process import Event, Process, ending
from unskip.model.evidence import Outcome, State
from unskip.model.jobs import Setup
from unskip.model.runs import Trial
from unskip.patch import Patch
from unskip.probe import warden, writes
from unskip.probe.outcomes import error_line
from unskip.trial.bench import Bench

_LEAST_TIME_TO_IMPORT = 120
_LEAST_TIME_TO_EXIT = 10


class StartError(JobError):
    """pytest did not get as far as collecting."""

    def __init__(self, cause: str, bench: Bench) -> None:
        advice = "Mend that." if bench.backend else 'Mend that, so that "python -m pytest" works.'
        if bench.job.sandboxed and writes.REFUSAL.search(cause):
            advice = (
                "The sandbox closes the checkout for writing. List an existing folder for that path under `writable` "
                "in the settings. If all runs of the tests share the file, also set `workers = 1`."
            )
        super().__init__(f"{'the backend' if bench.backend else 'pytest'} cannot start: {cause.rstrip('.')}. {advice}")
        self.cause = cause


@dataclass
class Request:
    patch: Patch
    files: Collection[str]
    """The files to collect. The whole suite if empty."""
    tests: Collection[str] = ()
    """If given, other functions and classes need not be collected."""
    peers: Collection[str] = ()
    """The tests of other probes on this source. Probes that agree on them share their bytecode."""
    survey: Mapping[str, Any] | None = None
    seed: int | None = None
    fatal: dict[str, str] = field(default_factory=dict)
    """Files that took an interpreter down when they were imported. Later probes avoid them."""
    avoided: Collection[str] = ()
    watch: Sequence[Mapping[str, Any]] | None = None
    """For a run of the ordinary suite, the early returns to watch for."""
    verify: bool = False
    """Whether to check the job's artifacts and checks first."""


class Probe:
    def __init__(self, bench: Bench, process: Process, collected: Event, fatal: Mapping[str, str]) -> None:
        self._bench = bench
        self._process = process
        self._failures: int | None = None
        self.collected = collected
        self.tests: dict[str, None] = dict.fromkeys(collected["tests"])
        """The selected tests, in the usual order."""
        self.states = msgspec.convert(collected["states"], dict[str, tuple[State, str]])
        self.states.update((file, ("error", cause)) for file, cause in fatal.items())
        self.importing: dict[str, float] = {}
        """Seconds that each file took to collect."""
        self.alive = True
        self.forks = True
        """False once it turns out that a test needs a whole process to be alone."""
        self.reply: Event = {}
        """All that the probe said of the last test."""

    def state_of(self, file: str) -> tuple[State, str]:
        """What became of a file, or of a folder above it, and the message."""
        for path in (file, *(file[: slash.start()] for slash in re.finditer("/", file)), "."):
            if path in self.states:
                return self.states[path]
        return "absent", ""

    def not_collected(self, trial: Trial) -> Outcome:
        state, message = self.state_of(trial.file)
        if state == "error":
            return Outcome(
                trial.test, "failed", message=f"on import: {message}", denied=self._denied_on_import(message)
            )
        if state == "skipped":
            return Outcome(trial.test, "skipped", message=message)
        return Outcome(trial.test, "missing", message="pytest did not collect it under the same id again")

    def _denied_on_import(self, message: str) -> str:
        path = re.search(r"(?:Permission denied|Read-only file system): '(.*)'", message)
        return path[1] if path and self._bench.job.sandboxed else ""

    async def run(
        self,
        test: str,
        seconds: float,
        *,
        following: str | None = None,
        alone: bool = False,
        trace: bool = False,
        lifted: Sequence[str] = (),
    ) -> Outcome:
        """`following` decides which fixtures stay. After `alone`, the probe is alive only if it could fork."""
        edited = sorted(
            {self._bench.skips[skip].file for skip in lifted if self._bench.skips[skip].idiom != "runner-entry"}
        )
        self._process.take_output()
        self._process.send({"test": test, "next": following, "alone": alone, "trace": trace, "edited": edited})
        return await self.outcome(test, seconds, alone=alone)

    def queue(self, tests: Sequence[str], following: str | None) -> None:
        """Sends tests ahead, to save a round trip for each. Take their outcomes in order."""
        plain = {"alone": False, "trace": False, "edited": ()}
        self._process.send(
            *({"test": t, "next": n, **plain} for t, n in zip(tests, [*tests[1:], following], strict=False))
        )

    async def outcome(self, test: str, seconds: float, *, alone: bool = False) -> Outcome:
        event = self.reply = await self._process.receive(seconds)
        if event["event"] == "timeout":
            self.alive = False
            return Outcome(test, "timeout", seconds, f"no result in {seconds:g} s")
        if event["event"] != "outcome":
            self.alive = event["event"] == "ended"
            output = self._process.take_output()
            if limit := output.partition(warden.MARK)[2].partition("\n")[0]:
                self.alive = False
                return Outcome(test, "crashed", message=f"it {limit}", limit=limit)
            detail = output[output.rfind("Fatal Python error") :] if "Fatal Python error" in output else output
            return Outcome(test, "crashed", 0, f"the interpreter {ending(event['status'])}", detail[:2000])
        outcome = msgspec.convert({**event, "test": test}, Outcome)
        if alone or outcome.status == "crashed":
            after = await self._process.receive(seconds)
            self.alive = after["event"] == "ended"
            self._failures = after.get("failures")
            self.forks = self.alive
        return outcome

    async def finish(self) -> str:
        """Ends the session. Returns what was wrong with the interpreter's exit, if anything."""
        if not self.alive and self._failures is None:
            return ""
        self.alive = False
        self._process.take_output()
        self._process.send({})
        seconds = max(self._bench.timeout, _LEAST_TIME_TO_EXIT)
        while (event := await self._process.receive(seconds))["event"] == "finished":
            self._failures = event["failures"]
        if event["event"] == "timeout":
            return f"the interpreter did not exit in {seconds:g} s"
        # pytest exits with 1 after a failure, and with 5 if it collected nothing.
        clean = event["status"] in (0, 5) or (event["status"] == 1 and self._failures)
        return "" if clean else f"the interpreter {ending(event['status'])} after its last test"


def _names(tests: Collection[str]) -> list[str]:
    return sorted({name for test in tests for name in test.partition("::")[2].partition("[")[0].split("::")})


@contextlib.asynccontextmanager
async def start(bench: Bench, request: Request) -> AsyncIterator[Probe]:
    """A probe that has collected its files. The caller must hold a core."""
    while True:
        seed = request.seed or random.SystemRandom().randrange(1, 2**32)
        process = await bench.host.start(
            ["onnx.serve" if bench.backend else "serve"],
            {"PYTHONHASHSEED": str(seed)},
            bench.machine.workers + bench.machine.crowded,
        )
        try:
            process.send(_message(bench, request, seed))
            file, seconds = None, max(5 * bench.timeout, _LEAST_TIME_TO_IMPORT)
            importing, since = dict[str, float](), 0.0
            while (event := await process.receive(seconds))["event"] == "collecting":
                importing |= {file: time.monotonic() - since} if file else {}
                file, since = event["file"], time.monotonic()
            if event["event"] == "collected":
                probe = Probe(bench, process, event, request.fatal)
                # The first file pays for the imports that they all share.
                most = max([*importing.values()][1:], default=0)
                probe.importing = {file: round(min(spent, most), 3) for file, spent in importing.items()}
                yield probe
                return
            if event["event"] == "refused":
                raise JobError(event["cause"].rstrip(".") + ".")
            if event["event"] == "timeout":
                cause = f"no answer in {seconds:g} s"
            elif event["status"] in (3, 4):
                cause = _cause(process.take_output())
            else:
                cause = f"the interpreter {ending(event['status'])}"
                cause = cause if file else _cause(process.take_output()) or cause
            if file is None or request.fatal.get(file) == cause:
                raise StartError(cause, bench)
            request.fatal[file] = cause
        finally:
            await process.stop()


def _cause(output: str) -> str:
    conftest = re.search(r"while loading conftest '(.*)'", output)
    usage = re.search(r"^(?:ERROR: (?!usage)|\S+: error: )(.*)", output, re.MULTILINE)
    if conftest:
        return f"{conftest[1]} raises {error_line(output)}"
    return usage[1] if usage else error_line(output).removeprefix("INTERNALERROR> ")


def _message(bench: Bench, request: Request, seed: int) -> dict[str, Any]:
    setup = bench.job.setup or Setup()
    return {
        "patch": {
            file: None if content is None else content.decode("latin-1") for file, content in request.patch.items()
        },
        "files": sorted(request.files),
        "folders": sorted({file.partition("/")[0] for file in request.files or request.patch if "/" in file}),
        "names": _names(request.tests),
        "expected": _names([*request.tests, *request.peers]),
        "named": [file for file in bench.named if not request.files or file in request.files],
        "avoided": sorted({*request.fatal, *request.avoided, *bench.scripts}),
        "survey": request.survey,
        "args": bench.job.args,
        "watch": request.watch,
        "backend": bench.backend and (bench.backend.module, bench.backend.device, list(request.tests)),
        "artifacts": setup.artifacts if request.verify else (),
        "checks": setup.checks if request.verify else (),
        "imports": {**dict.fromkeys(bench.tree.packages if setup.is_built else (), "either"), **setup.imports},
        "seed": seed,
    }
