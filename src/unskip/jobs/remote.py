"""A host behind a command: a container, ssh, srun. One agent there starts every probe, over one pair of streams."""

import asyncio
import base64
import contextlib
import itertools
import json
import shlex
import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from unskip import probe
from unskip.errors import JobError, LostError
from unskip.jobs import hosts
from unskip.jobs.process import Event, Process, Streams, ending
from unskip.jobs.secrets import Secrets
from unskip.model.jobs import Job
from unskip.model.words import count
from unskip.probe import sandbox
from unskip.probe.channel import MARK
from unskip.probe.outcomes import error_line
from unskip.project import shipping
from unskip.project.tree import Tree

_TO_ARRIVE = 3600
"""Seconds to wait for the agent. A batch system may queue it first."""
_TO_ANSWER = 30
_PIECE = 2**22
_ARRIVED = b"\n%b{}\n" % MARK
# Nothing may be sent ahead of a mark, since the shell or the interpreter would read it and keep it.
_BOOT = f"import os,sys;os.write(1,{_ARRIVED!r});exec(sys.stdin.buffer.read(int(sys.stdin.buffer.readline())))"
_UNPACK = """
import runpy, tempfile
if sys.version_info < (3, 9):
    sys.exit("its Python is older than 3.9")
home = os.path.join(tempfile.mkdtemp(prefix="unskip-agent-"), "probe")
for name, source in %r.items():
    os.makedirs(os.path.dirname(os.path.join(home, name)), exist_ok=True)
    with open(os.path.join(home, name), "wb") as stream:
        stream.write(source)
sys.argv[:] = [os.path.join(home, "boot", "launch.py"), "agent"]
runpy.run_path(sys.argv[0], run_name="__main__")
"""


@dataclass(frozen=True)
class Route:
    """How to reach a place."""

    command: Sequence[str]
    """The interpreter and its arguments follow it."""
    checkout: str
    """Where to look for the checkout. If none of it is there, a copy is sent."""
    shell: bool = False
    """ssh hands its arguments to a shell and srun does not, so such a prefix is given `sh`, and the rest on stdin."""
    confines: bool = False
    """Whether the place is a sandbox in itself."""
    must_exist: bool = False
    env: Mapping[str, str] | None = None
    agent: str = ""
    """The agent's interpreter, if not the job's."""


class _Link:
    def __init__(self, host: "Remote", number: int) -> None:
        self._host = host
        self._number = number

    def write(self, data: bytes) -> None:
        self._host.tell("write", child=self._number, data=data.decode("latin-1"))

    async def is_reachable(self) -> bool:
        try:
            await asyncio.wait_for(self._host.ask("ping"), _TO_ANSWER)
        except (TimeoutError, LostError):
            return False
        return True

    async def stop(self) -> None:
        with contextlib.suppress(TimeoutError, LostError):
            await asyncio.wait_for(self._host.ask("stop", child=self._number), _TO_ANSWER)
        del self._host.processes[self._number]


class Remote(asyncio.SubprocessProtocol):
    def __init__(self, job: Job, route: Route) -> None:
        self.processes: dict[int, Process] = {}
        self._job = job
        self._route = route
        self._secrets = hosts.secrets_of(job)
        self._streams = Streams(Secrets(()))
        self._numbers = itertools.count(1)
        self._waiting: dict[int, asyncio.Future[Event]] = defaultdict(asyncio.Future)
        """An answer may come before anything waits for it."""
        self._lost = ""
        self._closed = asyncio.Event()
        self._transport: asyncio.SubprocessTransport

    @classmethod
    async def open(cls, job: Job, route: Route, tree: Tree) -> "Remote":
        python = [route.agent or job.python, "-B", "-c", _BOOT]
        command = [*route.command, *(["sh"] if route.shell else python)]
        try:
            _, host = await asyncio.get_running_loop().subprocess_exec(
                lambda: cls(job, route), *command, cwd=tree.root, env=route.env, start_new_session=True
            )
        except OSError as error:
            raise JobError(f"{command[0]} cannot be run ({error.strerror}). Install it, or mend the job.") from None
        try:
            async with asyncio.timeout(_TO_ARRIVE):
                await host._exchange(f"exec {shlex.join(python)}\n".encode() if route.shell else b"")
                await host._exchange(_payload())
            await host._find_checkout(tree)
        except (LostError, TimeoutError) as error:
            await host.close()
            cause = error.cause if isinstance(error, LostError) else f"no answer in {_TO_ARRIVE} s"
            raise JobError(f"{job.python} cannot be started there: {cause.rstrip('.')}. Mend the job.") from None
        except BaseException:
            await host.close()
            raise
        return host

    async def _exchange(self, data: bytes) -> None:
        self._write(data)
        await self._answer(0)

    async def _find_checkout(self, tree: Tree) -> None:
        route = self._route
        there = await self.ask("compare", root=route.checkout, hashes=tree.hashes)
        if there["present"] and (different := there["different"]):
            raise JobError(
                f"its checkout at {route.checkout} differs from this one in {count(len(different), 'file')}: "
                f"{', '.join(different[:3])}. Bring it to the same commit and changes."
            )
        if not there["present"] and route.must_exist:
            raise JobError(f"there is no checkout at {route.checkout}. Clone the project there, or drop `checkout`.")
        if self._job.sandboxed and not there["sandbox"]:
            if not route.confines and not sandbox.is_throw_away():
                raise JobError("there is no sandbox there (it needs Linux 6.2). To accept that, pass --no-sandbox.")
            self._job = replace(self._job, sandboxed=False)
        if not there["present"]:
            with tempfile.TemporaryFile() as archive:
                shipping.pack(tree, archive)
                archive.seek(0)
                while piece := archive.read(_PIECE):
                    await self.ask("receive", data=base64.b64encode(piece).decode())
            await self.ask("receive", data="")

    async def start(self, task: Sequence[str] = (), env: Mapping[str, str] = {}, workers: int = 1) -> Process:
        number = self.tell("start", order=hosts.order(self._job, task, env, workers))
        process = self.processes[number] = Process(self._secrets)
        process.link = _Link(self, number)
        await self._answer(number)
        return process

    def tell(self, do: str, **fields: Any) -> int:
        number = next(self._numbers)
        self._write(json.dumps({"do": do, "number": number, **fields}).encode() + b"\n")
        return number

    async def ask(self, do: str, **fields: Any) -> Event:
        return await self._answer(self.tell(do, **fields))

    async def _answer(self, number: int) -> Event:
        if not self._lost:
            answer = await self._waiting[number]
            del self._waiting[number]
        if self._lost:
            raise LostError(self._lost)
        if "error" in answer:
            raise JobError(f"{answer['error']}, where the job runs. Check its permissions and free space.")
        return answer

    def _write(self, data: bytes) -> None:
        pipe = self._transport.get_pipe_transport(0)
        if isinstance(pipe, asyncio.WriteTransport) and not pipe.is_closing():
            pipe.write(data)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.SubprocessTransport)
        self._transport = transport

    def pipe_data_received(self, fd: int, data: bytes | str) -> None:
        assert isinstance(data, bytes)
        for event in self._streams.feed(fd, data):
            number, kind = event.get("number", 0), event.get("event")
            if kind == "data" and number in self.processes:
                self.processes[number].on_data(event["fd"], event["data"].encode("latin-1"))
            elif kind == "end" and number in self.processes:
                self.processes[number].on_end(event["status"])
            elif kind not in ("data", "end") and not self._waiting[number].done():
                self._waiting[number].set_result(event)

    def process_exited(self) -> None:
        asyncio.get_running_loop().call_later(1, self._transport.close)  # What it started may hold the pipes.

    def connection_lost(self, exc: Exception | None) -> None:
        said = self._secrets.scrub(error_line(self._streams.take_output()))
        self._lost = said or f"{Path(self._route.command[0]).name} {ending(self._transport.get_returncode() or 0)}"
        for process in self.processes.values():
            process.on_loss(self._lost)
        for waiting in self._waiting.values():
            if not waiting.done():
                waiting.set_result({})
        self._closed.set()

    async def close(self) -> None:
        if pipe := self._transport.get_pipe_transport(0):
            pipe.close()
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._closed.wait(), 10)
        self._transport.close()


def _payload() -> bytes:
    home = Path(probe.__file__).parent
    script = (_UNPACK % {path.relative_to(home).as_posix(): path.read_bytes() for path in home.rglob("*.py")}).encode()
    return b"%d\n%b" % (len(script), script)
