"""Stands in for unskip in a container or on another machine: starts probes there, and passes their streams on.

It lives in a temporary folder, and takes that folder and every probe with it when its input ends.
"""

from __future__ import annotations

import asyncio
import base64
import contextlib
import functools
import hashlib
import os
import shutil
import sys
import threading
import zipfile
from pathlib import Path
from typing import Any

from . import sandbox
from .channel import Channel
from .child import Child

_HOME = Path(__file__).parent.parent


def file_hash(path: Path) -> str:
    """Empty for a file that cannot be read."""
    digest = hashlib.sha256()
    try:
        with open(path, "rb") as stream:
            while block := stream.read(2**20):
                digest.update(block)
    except OSError:
        return ""
    return digest.hexdigest()


def unpack(archive: Path, folder: Path) -> None:
    """zipfile keeps names inside the folder, but restores neither modes nor links."""
    with zipfile.ZipFile(archive) as packed:
        modes = {Path(packed.extract(entry, folder)): entry.external_attr >> 16 for entry in packed.infolist()}
    for path, mode in modes.items():
        if mode >> 12 == 0o12:
            target = os.fsdecode(path.read_bytes())
            path.unlink()
            path.symlink_to(target)
        else:
            path.chmod(mode & 0o777)


class _Agent:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._root = _HOME / "checkout"
        self.children: dict[int, Child] = {}

    async def obey(self, command: dict[str, Any]) -> None:
        number = command.pop("number")
        try:
            answer = await getattr(self, command.pop("do"))(number, **command)
        except OSError as error:
            answer = {"error": str(error)}
        if answer is not None:
            self._tell("answer", number=number, **answer)

    def _tell(self, event: str, **fields: Any) -> None:
        with contextlib.suppress(OSError):  # unskip has gone, and the end of the input will say so.
            self._channel.send(event, **fields)

    async def compare(self, _: int, root: str, hashes: dict[str, str]) -> dict[str, Any]:
        found = {file: file_hash(Path(root, file).expanduser()) for file in hashes}
        present = any(found.values())
        self._root = Path(root).expanduser().resolve() if present else self._root
        different = [file for file in hashes if found[file] != hashes[file]]
        return {"present": present, "different": different, "sandbox": sandbox.is_available()}

    async def receive(self, _: int, data: str) -> dict[str, Any]:
        """An empty piece ends the archive."""
        with open(_HOME / "checkout.zip", "ab") as archive:
            archive.write(base64.b64decode(data))
        if not data:
            unpack(_HOME / "checkout.zip", self._root)
            os.unlink(_HOME / "checkout.zip")
        return {}

    async def start(self, number: int, order: dict[str, Any]) -> dict[str, Any]:
        self.children[number] = await Child.start(
            {**order, "python": order["python"] if os.path.isabs(order["python"]) else sys.executable},
            self._root,
            _HOME / "cache",
            lambda fd, data: self._tell("data", number=number, fd=fd, data=data.decode("latin-1")),
            lambda status: self._tell("end", number=number, status=status),
        )
        return {}

    async def write(self, _: int, child: int, data: str) -> None:
        self.children[child].write(data.encode("latin-1"))

    async def stop(self, _: int, child: int) -> dict[str, Any]:
        await self.children[child].stop()
        del self.children[child]
        return {}

    async def ping(self, _: int) -> dict[str, Any]:
        return {}


async def _serve(channel: Channel) -> None:
    agent, loop, ended = _Agent(channel), asyncio.get_running_loop(), asyncio.Event()
    tasks: set[asyncio.Task[None]] = set()

    def begin(command: dict[str, Any]) -> None:
        task = loop.create_task(agent.obey(command))
        tasks.add(task)
        task.add_done_callback(tasks.discard)

    def listen() -> None:
        with contextlib.suppress(ValueError):  # A connection that breaks may leave half a line.
            while command := channel.receive():
                loop.call_soon_threadsafe(functools.partial(begin, command))
        loop.call_soon_threadsafe(ended.set)

    threading.Thread(target=listen, daemon=True).start()
    channel.send("ready")
    await ended.wait()
    await asyncio.gather(*tasks, return_exceptions=True)
    await asyncio.gather(*(child.stop() for child in agent.children.values()))


def main() -> int:
    try:
        asyncio.run(_serve(Channel()))
    finally:
        shutil.rmtree(_HOME, ignore_errors=True)
    return 0
