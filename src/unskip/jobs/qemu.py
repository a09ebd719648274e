"""An interpreter of another architecture, in a root file system under qemu-user."""

import hashlib
import os
import shlex
import shutil
from pathlib import Path

from unskip.errors import JobError
from unskip.jobs import matrix
from unskip.model.jobs import Setup
from unskip.probe.overlay import write_whole


def paths(setup: Setup, root: Path) -> tuple[str, str]:
    """The emulator and the root file system."""
    return matrix.locate(setup.qemu, root), os.path.abspath(root / os.path.expanduser(setup.rootfs))


def devices(setup: Setup, root: Path) -> list[str]:
    """qemu opens the root file system's own /dev/null and the like, where it has them."""
    found = (
        os.path.join(paths(setup, root)[1], "dev", name) for name in ("null", "zero", "full", "tty", "ptmx", "shm")
    )
    return [os.path.realpath(path) for path in found if os.path.exists(path)]


def interpreter(python: str, setup: Setup, root: Path, folder: Path) -> str:
    """A script that stands for it. With `-0` the script is also `sys.executable`, so no binfmt_misc is needed."""
    qemu, rootfs = paths(setup, root)
    inside = os.path.join(rootfs, python.lstrip("/"))
    if not shutil.which(qemu):
        raise JobError(f"{qemu} does not exist. Install qemu-user, or mend `qemu` in the job.")
    if not os.path.exists(inside):
        raise JobError(f"{inside} does not exist. Unpack a system with Python there, or mend `rootfs` in the job.")
    before, after = shlex.join([qemu, "-L", rootfs, "-E", "UNSKIP_EMULATOR_THREADS=1"]), shlex.quote(inside)
    script = f'#!/bin/sh\nexec {before} -0 "$0" {after} "$@"\n'.encode()
    path = folder / hashlib.sha256(script).hexdigest()[:12] / "bin/python"
    if not os.access(path, os.X_OK):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(str(path), script)
        path.chmod(0o755)
    return str(path)
