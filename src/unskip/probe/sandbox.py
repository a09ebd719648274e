"""What a trial may write to. docs/sandbox.md says the same for users."""

from __future__ import annotations

import contextlib
import os
import re
import stat
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from . import warden

_CACHE_VARIABLE = re.compile(
    r"\w*_CACHE(_(DIR|PATH|HOME|ROOT))?|(HF|TORCH|KERAS|TRITON)_HOME|TORCH_EXTENSIONS_DIR|MPLCONFIGDIR"
)
# Each cache in the home folder, with the variable that moves it where it does not exist and could not be made.
_HOME_CACHES = {
    ".cache": "XDG_CACHE_HOME",
    ".triton": "TRITON_HOME",
    ".nv": "CUDA_CACHE_PATH",
    ".cupy": "CUPY_CACHE_DIR",
    ".keras": "KERAS_HOME",
    ".config/matplotlib": "MPLCONFIGDIR",
    ".ccache": "",
    ".aiter": "",
    ".tvm_test_data": "",
    "scikit_learn_data": "",
}
_DEVICE_FOLDERS = ("pts", "mqueue", "dri", "accel", "nvidia-caps", "nvidia-caps-imex-channels", "infiniband", "vfio")
_NEVER = ("mem", "kmem", "port")


def is_available() -> bool:
    return warden.landlock_version() >= warden.LEAST_LANDLOCK


def is_throw_away() -> bool:
    """A CI runner that is not one of the project's own machines."""
    hosted = os.environ.get("RUNNER_ENVIRONMENT") != "self-hosted"
    return hosted and os.environ.get("CI", "").lower() in ("true", "1") and "JENKINS_URL" not in os.environ


def default_memory(workers: int) -> int:
    """A worker's share of the machine, but enough for an ordinary ML test."""
    if not hasattr(os, "sysconf"):
        return 0
    total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    group = Path("/sys/fs/cgroup/memory.max")
    if group.exists() and (limit := group.read_text().strip()).isdigit():
        total = min(total, int(limit))
    return int(max(0.8 * total / workers, min(0.6 * total, 8 * 2**30)))


def variables(env: Mapping[str, str], cache: Path) -> dict[str, str]:
    missing = (name for folder, name in _HOME_CACHES.items() if name and not (Path.home() / folder).is_dir())
    return {name: str(cache / name.lower()) for name in missing if name not in env}


def writable(python: str, env: Mapping[str, str], root: Path, own: Sequence[str]) -> list[str]:
    """`own` is opened whatever it holds."""
    home = Path.home().resolve()
    repository = next((folder for folder in (root, *root.parents) if (folder / ".git").exists()), root)
    temporary = {Path(folder).resolve() for folder in (tempfile.gettempdir(), "/tmp", "/dev/shm")}
    guarded = {root, *({repository, home, Path(python).parent.parent.resolve()} - temporary)}
    caches = [home / folder for folder in _HOME_CACHES]
    caches += [root / value for name, value in env.items() if _CACHE_VARIABLE.fullmatch(name) and "/" in value]
    closed, above = set(map(str, guarded)), {str(folder) for path in guarded for folder in path.parents}
    folders = filter(os.path.isdir, map(os.path.realpath, (*temporary, *caches)))
    shared = [path for folder in folders for path in _around(folder, closed, above)]
    # CUDA names its threads through /proc.
    fixed = ["/proc", *devices(), *((root / path).resolve() for path in own)]
    return [str(path) for path in (*fixed, *shared)]


def _around(folder: str, guarded: set[str], above: set[str]) -> Iterator[str]:
    """A rule opens all that is beneath it, so a folder that holds a guarded one is opened piece by piece."""
    if folder in guarded:
        return
    if folder not in above:
        yield folder
        return
    with contextlib.suppress(PermissionError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                yield from _around(entry.path, guarded, above)


def devices() -> Iterator[Path]:
    """GPUs and terminals, but no disks."""
    try:
        entries = list(os.scandir("/dev"))
    except PermissionError:  # An outer sandbox hides them, and has chosen those that can be used.
        yield Path("/dev")
        return
    for entry in entries:
        with contextlib.suppress(FileNotFoundError):
            is_device = stat.S_ISCHR(entry.stat(follow_symlinks=False).st_mode) and entry.name not in _NEVER
            if is_device or entry.name in _DEVICE_FOLDERS:
                yield Path(entry.path)
