"""Reports what kind of interpreter this is, and what is installed in it."""

from __future__ import annotations

import hashlib
import os
import platform
import sys

from .channel import Channel


def _packages() -> str:
    digest = hashlib.sha256(os.fsencode(sys.version + sys.prefix))
    for folder in filter(os.path.isdir, sys.path[1:]):
        for name in sorted(os.listdir(folder)):
            if name.endswith((".dist-info", ".egg-info", ".pth")):
                changed = os.stat(os.path.join(folder, name)).st_mtime_ns
                digest.update(os.fsencode(f"{name} {changed}"))
    return digest.hexdigest()


def main() -> int:
    channel = Channel()
    try:
        from _pytest import __version__ as pytest_version
    except ImportError:
        pytest_version = ""
    channel.send(
        "facts",
        platform=sys.platform,
        machine=platform.machine(),
        bits=sys.maxsize.bit_length() + 1,
        byteorder=sys.byteorder,
        implementation=platform.python_implementation(),
        version=sys.version_info[:3],
        pytest=pytest_version,
        packages=_packages(),
    )
    return 0
