"""Reports what kind of interpreter this is, and what is installed in it."""

from __future__ import annotations

import hashlib
import os
import platform
import sys
from typing import Any

from .channel import Channel


def _packages() -> tuple[str, list[str]]:
    """A digest that changes with any install on this machine, and the names and versions, which hold on any."""
    digest, installed = hashlib.sha256(os.fsencode(sys.version + sys.prefix)), set()
    for folder in filter(os.path.isdir, (folder for folder in sys.path if folder != os.getcwd())):
        for name in sorted(os.listdir(folder)):
            if name.endswith((".dist-info", ".egg-info", ".pth")):
                changed = os.stat(os.path.join(folder, name)).st_mtime_ns
                digest.update(os.fsencode(f"{name} {changed}"))
                installed.add(name.rpartition(".")[0] if name.endswith("-info") else "")
    return digest.hexdigest(), sorted(installed - {""})


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _computer() -> str:
    """The same for a container and its host, since they share their cores."""
    try:
        with open("/proc/sys/kernel/random/boot_id") as stream:
            return stream.read().strip()
    except OSError:
        return platform.node()


def facts() -> dict[str, Any]:
    try:
        from _pytest import __version__ as pytest_version
    except ImportError:
        pytest_version = ""
    packages, installed = _packages()
    return {
        "platform": sys.platform,
        "machine": platform.machine(),
        "bits": sys.maxsize.bit_length() + 1,
        "byteorder": sys.byteorder,
        "implementation": platform.python_implementation(),
        "version": sys.version_info[:3],
        "pytest": pytest_version,
        "packages": packages,
        "installed": installed,
        "computer": _computer(),
        "cores": cores(),
    }


def main() -> int:
    Channel().send("facts", **facts())
    return 0
