"""A probe as unskip sees it: the events that it sends, and the end of what it printed."""

import asyncio
import contextlib
import json
import signal
from collections.abc import Iterator, Mapping
from typing import Any, Protocol

from unskip.errors import LostError
from unskip.jobs.secrets import Secrets
from unskip.probe.channel import MARK

_OUTPUT_KEPT = 16_000

Event = dict[str, Any]


class Link(Protocol):
    """The way to a probe's process."""

    def write(self, data: bytes) -> None: ...

    async def is_reachable(self) -> bool: ...

    async def stop(self) -> None:
        """Ends it, and all that it started."""


def ending(status: int) -> str:
    if status >= 0:
        return f"exited with status {status}"
    return f"died of {next((known.name for known in signal.Signals if known == -status), f'signal {-status}')}"


class Streams:
    """Reads the marked lines of stdout as events, and keeps the end of stderr."""

    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._partial = bytearray()
        self._output = bytearray()

    def feed(self, fd: int, data: bytes) -> Iterator[Event]:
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
                        yield json.loads(self._secrets.conceal(line[len(MARK) :].decode()))

    def take_output(self) -> str:
        output, self._output = self._output, bytearray()
        return self._secrets.scrub(output.decode(errors="replace"))


class Process:
    def __init__(self, secrets: Secrets) -> None:
        self.link: Link
        self._secrets = secrets
        self._streams = Streams(secrets)
        self._events: asyncio.Queue[Event] = asyncio.Queue()

    def on_data(self, fd: int, data: bytes) -> None:
        for event in self._streams.feed(fd, data):
            self._events.put_nowait(event)

    def on_end(self, status: int) -> None:
        self._events.put_nowait({"event": "exit", "status": status})

    def on_loss(self, cause: str) -> None:
        self._events.put_nowait({"event": "lost", "cause": cause})

    def take_output(self) -> str:
        return self._streams.take_output()

    def send(self, *commands: Mapping[str, Any]) -> None:
        lines = []
        for command in commands:
            ids = {key: self._secrets.reveal(command[key]) for key in ("test", "next") if command.get(key)}
            lines.append(json.dumps({**command, **ids}).encode() + b"\n")
        self.link.write(b"".join(lines))

    async def receive(self, seconds: float) -> Event:
        """The next event. "exit" is the last, and "timeout" means that none came. A broken link is no event."""
        try:
            async with asyncio.timeout(seconds) if self._events.empty() else contextlib.nullcontext():
                event = await self._events.get()
        except TimeoutError:
            if await self.link.is_reachable():
                return {"event": "timeout"}
            event = {"event": "lost", "cause": "it stopped answering"}
        if event["event"] in ("exit", "lost"):
            self._events.put_nowait(event)
        if event["event"] == "lost":
            raise LostError(event["cause"])
        return event

    async def stop(self) -> None:
        await self.link.stop()
