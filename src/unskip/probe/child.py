"""Starts a probe on this machine, under its warden. unskip uses it for local jobs, and the agent for all others."""

from __future__ import annotations

import asyncio
import contextlib
import marshal
import os
import shutil
import signal
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from . import sandbox, warden

_LAUNCH = os.path.join(os.path.dirname(__file__), "boot", "launch.py")
_NO_SPINNING = {"OMP_WAIT_POLICY": "PASSIVE", "KMP_BLOCKTIME": "0", "OPENBLAS_THREAD_TIMEOUT": "4"}
"""Threads that spin while they wait make a test a hundred times slower beside another. Their number stays as it is."""
_GRACE = 2.0
"""Seconds that an interrupted test has for its teardown."""


def warded(
    command: Sequence[str],
    scratch: str,
    memory: int,
    writable: list[str] | None,
    readable: list[str] | None = None,
    cache: str = "",
) -> list[str]:
    """The command, held to its limits where there is a warden for this system. None stands for no limit."""
    orders = {"parent": os.getpid(), "scratch": scratch, "cache": cache, "memory": memory}
    path = Path(scratch, "orders")
    path.write_bytes(marshal.dumps({**orders, "writable": writable, "readable": readable}, 2))
    before = [sys.executable, "-I", "-S", warden.__file__, str(path)] if sys.platform == "linux" else []
    return [*before, *command]


class Child(asyncio.SubprocessProtocol):
    def __init__(self, scratch: str, on_data: Callable[[int, bytes], None], on_end: Callable[[int], None]) -> None:
        self._scratch = scratch
        self._on_data = on_data
        self._on_end = on_end
        self._exited = asyncio.Event()
        self._transport: asyncio.SubprocessTransport

    @classmethod
    async def start(
        cls,
        order: Mapping[str, Any],
        root: Path,
        cache: Path,
        on_data: Callable[[int, bytes], None],
        on_end: Callable[[int], None],
    ) -> Child:
        """`order` is what `jobs.hosts.order` makes. With no task, it only describes the interpreter."""
        scratch = tempfile.mkdtemp(prefix="unskip-") if order["task"] else ""
        command, env = [order["python"], "-B", _LAUNCH, "describe"], {**os.environ, **order["env"]}
        try:
            if scratch:
                command, env = _penned(order, root, cache, scratch)
            _, child = await asyncio.get_running_loop().subprocess_exec(
                lambda: cls(scratch, on_data, on_end), *command, cwd=root, env=env, start_new_session=True
            )
        except BaseException:
            shutil.rmtree(scratch, ignore_errors=True)
            raise
        return child

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.SubprocessTransport)
        self._transport = transport

    def pipe_data_received(self, fd: int, data: bytes | str) -> None:
        assert isinstance(data, bytes)
        self._on_data(fd, data)

    def process_exited(self) -> None:
        self._exited.set()
        self._signal(kill=True)
        # A process that left the group can hold the pipes open for ever.
        asyncio.get_running_loop().call_later(_GRACE, self._transport.close)

    def connection_lost(self, exc: Exception | None) -> None:
        self._on_end(self._transport.get_returncode() or 0)

    def write(self, data: bytes) -> None:
        pipe = self._transport.get_pipe_transport(0)
        if isinstance(pipe, asyncio.WriteTransport) and not pipe.is_closing():
            pipe.write(data)

    async def is_reachable(self) -> bool:
        return True

    async def stop(self) -> None:
        try:
            if not self._exited.is_set():
                self._signal(kill=False)
                self.write(b"{}\n")
                with contextlib.suppress(asyncio.TimeoutError):
                    await asyncio.wait_for(self._exited.wait(), _GRACE)
        finally:
            if not self._exited.is_set():
                self._signal(kill=True)
                await self._exited.wait()
            self._transport.close()
            shutil.rmtree(self._scratch, ignore_errors=True)

    def _signal(self, *, kill: bool) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            if self._scratch and sys.platform == "linux":  # The warden must live to end the others.
                os.killpg(self._transport.get_pid(), signal.SIGTERM if kill else signal.SIGINT)
            elif os.name == "posix":
                os.killpg(self._transport.get_pid(), signal.SIGKILL if kill else signal.SIGINT)
            else:
                self._transport.kill()


def _penned(order: Mapping[str, Any], root: Path, cache: Path, scratch: str) -> tuple[list[str], dict[str, str]]:
    cache.mkdir(parents=True, exist_ok=True)
    os.mkdir(os.path.join(scratch, "t"))
    env = {
        **(_NO_SPINNING if order["workers"] > 1 else {}),
        **os.environ,
        "UNSKIP_ORDERS": os.path.join(scratch, "orders"),
        "HYPOTHESIS_STORAGE_DIRECTORY": str(cache / "hypothesis"),
        "TMPDIR": os.path.join(scratch, "t"),
        **(sandbox.variables(os.environ, cache) if order["sandboxed"] else {}),
        **order["env"],
    }
    own = [str(cache), scratch, *order["writable"]]
    writable = sandbox.writable(order["python"], env, root, own) if order["sandboxed"] else None
    memory = order["memory"] or sandbox.default_memory(order["workers"])
    python = shutil.which(order["python"]) or order["python"]
    return warded([python, "-B", _LAUNCH, *order["task"]], scratch, memory, writable, cache=str(cache)), env
