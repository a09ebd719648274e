"""A probe's process: its streams, the end of what it printed, and the end of all that it started."""

import asyncio
import contextlib
import json
import marshal
import os
import shutil
import signal
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from unskip import probe
from unskip.errors import JobError
from unskip.jobs import warden
from unskip.jobs.secrets import Secrets
from unskip.model.jobs import Job
from unskip.probe.channel import MARK

_LAUNCH = Path(probe.__file__).with_name("boot") / "launch.py"
_OUTPUT_KEPT = 16_000
_GRACE = 2.0
"""Seconds that an interrupted test has for its teardown."""

Event = dict[str, Any]


@dataclass(frozen=True)
class Pen:
    """What the warden holds a probe to."""

    scratch: str
    memory: int
    writable: list[str] | None
    """None for no sandbox."""


def ending(status: int) -> str:
    if status >= 0:
        return f"exited with status {status}"
    return f"died of {next((known.name for known in signal.Signals if known == -status), f'signal {-status}')}"


class Process(asyncio.SubprocessProtocol):
    def __init__(self, secrets: Secrets, warded: bool) -> None:
        self._secrets = secrets
        self._warded = warded
        self._events: asyncio.Queue[Event] = asyncio.Queue()
        self._exited = asyncio.Event()
        self._partial = bytearray()
        self._output = bytearray()
        self._transport: asyncio.SubprocessTransport

    @classmethod
    async def start(cls, job: Job, root: Path, task: str, env: Mapping[str, str], pen: Pen | None = None) -> "Process":
        if not shutil.which(job.python):
            problem = "cannot be run" if os.path.exists(job.python) else "does not exist"
            raise JobError(f"{job.python} {problem}. Name the project's interpreter with --python.")
        command = [job.python, "-B", str(_LAUNCH), task]
        warded = pen is not None and sys.platform == "linux"
        if pen and warded:
            orders = Path(pen.scratch, "orders")
            orders.write_bytes(marshal.dumps((os.getpid(), pen.writable, pen.memory, pen.scratch)))
            command = [sys.executable, "-I", "-S", warden.__file__, str(orders), *command]
        full = {**os.environ, **env, **job.env}
        try:
            _, process = await asyncio.get_running_loop().subprocess_exec(
                lambda: cls(Secrets(full.items()), warded), *command, cwd=root, env=full, start_new_session=True
            )
        except OSError as error:
            raise JobError(f"{job.python} cannot be run ({error.strerror}). Name another with --python.") from None
        return process

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.SubprocessTransport)
        self._transport = transport

    def pipe_data_received(self, fd: int, data: bytes | str) -> None:
        assert isinstance(data, bytes)
        if fd == 2:
            self._output += data
            del self._output[:-_OUTPUT_KEPT]
            return
        self._partial += data
        if b"\n" in data:
            *lines, self._partial = self._partial.split(b"\n")
            for line in lines:
                if line.startswith(MARK):
                    with contextlib.suppress(ValueError):  # A process that dies may leave half a line.
                        self._events.put_nowait(json.loads(self._secrets.conceal(line[len(MARK) :].decode())))

    def process_exited(self) -> None:
        self._exited.set()
        self._signal(kill=True)
        # A process that left the group can hold the pipes open for ever.
        asyncio.get_running_loop().call_later(_GRACE, self._transport.close)

    def connection_lost(self, exc: Exception | None) -> None:
        self._events.put_nowait({"event": "exit", "status": self._transport.get_returncode()})

    def take_output(self) -> str:
        output, self._output = self._output, bytearray()
        return self._secrets.scrub(output.decode(errors="replace"))

    def send(self, command: Mapping[str, Any]) -> None:
        pipe = self._transport.get_pipe_transport(0)
        if isinstance(pipe, asyncio.WriteTransport) and not pipe.is_closing():
            ids = {key: self._secrets.reveal(command[key]) for key in ("test", "next") if command.get(key)}
            pipe.write(json.dumps({**command, **ids}).encode() + b"\n")

    async def receive(self, seconds: float) -> Event:
        """The next event. "exit" is the last, and "timeout" means that none came."""
        try:
            async with asyncio.timeout(seconds):
                event = await self._events.get()
        except TimeoutError:
            return {"event": "timeout"}
        if event["event"] == "exit":
            self._events.put_nowait(event)
        return event

    async def stop(self) -> None:
        try:
            if not self._exited.is_set():
                self._signal(kill=False)
                self.send({})
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(self._exited.wait(), _GRACE)
        finally:
            if not self._exited.is_set():
                self._signal(kill=True)
                await self._exited.wait()
            self._transport.close()

    def _signal(self, *, kill: bool) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            if self._warded:  # It must live to end the others.
                os.killpg(self._transport.get_pid(), signal.SIGTERM if kill else signal.SIGINT)
            elif os.name == "posix":
                os.killpg(self._transport.get_pid(), signal.SIGKILL if kill else signal.SIGINT)
            else:
                self._transport.kill()
