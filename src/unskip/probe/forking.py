"""Isolates a test in a fork, where that is safe."""

from __future__ import annotations

import contextlib
import glob
import os
import sys
import threading
import warnings
from collections.abc import Callable

_DEVICES = ("/dev/nvidia", "/dev/kfd", "/dev/dri", "/dev/accel", "/dev/vfio")


def is_safe() -> bool:
    """Threads and device contexts do not survive a fork, and macOS's system libraries do not bear one."""
    harmless = sum(map(_waits_for_xdist, threading.enumerate()))
    if sys.platform != "linux" or threading.active_count() > 1 + harmless or os.environ.get("UNSKIP_NO_FORK"):
        return False
    if any(os.path.realpath(link).startswith(_DEVICES) for link in glob.glob("/proc/self/fd/*")):
        return False
    if _threads() > _OWN_THREADS + harmless:
        # Some pools, such as OpenBLAS's, stop their threads for a fork and start them again when needed.
        run(lambda: None)
    return _threads() <= _OWN_THREADS + harmless


def _waits_for_xdist(thread: threading.Thread) -> bool:
    """pytest-rerunfailures listens for workers, and a trial has none."""
    return getattr(getattr(thread, "_target", None), "__module__", "") == "pytest_rerunfailures"


def _threads() -> int:
    """All but jemalloc's, which pyarrow starts. It prepares for a fork, and the child does without them."""
    count = 0
    for task in glob.glob("/proc/self/task/*/comm"):
        with contextlib.suppress(OSError), open(task, "rb") as name:  # It may have ended.
            count += name.read() != b"jemalloc_bg_thd\n"
    return count


_OWN_THREADS = 1 + int(os.environ.pop("UNSKIP_EMULATOR_THREADS", 0))


def run(work: Callable[[], object]) -> int:
    """Returns the child's exit status, or the negated signal that ended it."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        child = os.fork()
    if child == 0:
        try:
            work()
        finally:
            os._exit(0)
    while True:
        # An interrupt reaches the child too, and it has fixtures to tear down.
        with contextlib.suppress(KeyboardInterrupt):
            return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
