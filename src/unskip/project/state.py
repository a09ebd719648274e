"""`.unskip/`: where unskip keeps all that it writes, and the lock on it."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from unskip.errors import RefusedError


def state_folder(root: Path) -> Path:
    return root / ".unskip"


def prepare(root: Path) -> Path:
    folder = state_folder(root)
    folder.mkdir(exist_ok=True)
    ignore = folder / ".gitignore"
    if not ignore.exists() or not ignore.stat().st_size:
        ignore.write_text("*\n")
    return folder


@contextlib.contextmanager
def locked(root: Path) -> Iterator[None]:
    """The system drops the lock when its process ends, however that happens."""
    from filelock import FileLock, Timeout

    try:
        with FileLock(prepare(root) / "lock", timeout=0):
            yield
    except Timeout:
        raise RefusedError(f"Another unskip is at work in {root}. Wait for it to finish.") from None
