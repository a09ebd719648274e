"""What one command works out and the next can reuse. Losing it costs only time."""

import contextlib
import os
from pathlib import Path
from typing import TypeVar

import msgspec

from unskip.project import state

T = TypeVar("T")


def load(root: Path, name: str, kind: type[T]) -> T | None:
    try:
        return msgspec.msgpack.decode((state.state_folder(root) / "memo" / name).read_bytes(), type=kind)
    except (OSError, msgspec.DecodeError):
        return None


def save(root: Path, name: str, value: object) -> None:
    """A checkout that cannot be written to, or a name that is not UTF-8, only makes the next command slower."""
    with contextlib.suppress(OSError, UnicodeError):
        folder = state.prepare(root) / "memo"
        folder.mkdir(exist_ok=True)
        draft = folder / f"{name}.{os.getpid()}"
        try:
            draft.write_bytes(msgspec.msgpack.encode(value))
            draft.replace(folder / name)
        finally:
            draft.unlink(missing_ok=True)
