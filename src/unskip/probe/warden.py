"""Stands between unskip and a probe on Linux: `warden.py ORDERS COMMAND…`.

It puts the command in a Landlock sandbox, holds it to its limits, and ends every process that it started,
even if unskip is killed. It starts with every probe, so it imports little, and nothing of unskip.
"""

from __future__ import annotations

import contextlib
import ctypes
import marshal
import os
import signal
import stat
import struct
import sys
import time

MARK = "\x1eunskip limit: "
MOST_OUTPUT = 512 * 2**20
"""Bytes that one test may print. pytest gathers them in a file, and then reads them all."""
LEAST_LANDLOCK = 3
"""The first version that can deny truncation. It came with Linux 6.2."""

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_PDEATHSIG, _DUMPABLE, _CHILD_SUBREAPER, _NO_NEW_PRIVS = 1, 4, 36, 38
_CHANGE_A_FILE = 1 << 1 | 1 << 14  # Write, truncate.
_CHANGE_A_FOLDER = sum(1 << bit for bit in range(4, 14))  # Remove, make and move each kind of entry.
_READ_A_FILE, _READ_A_FOLDER = 1 << 2, 1 << 3
_OWN_SOCKETS_AND_SIGNALS, _LEAST_FOR_SCOPES = 3, 6
_CAPABILITIES_VERSION = 0x20080522
_SECONDS_BETWEEN_LOOKS = 0.25
_SIGNALS = {signal.SIGINT, signal.SIGTERM}


def _call(function: str, *arguments: int | bytes | None) -> int:
    given = [ctypes.c_long(argument) if isinstance(argument, int) else argument for argument in arguments]
    result: int = getattr(ctypes.CDLL(None, use_errno=True), function)(*given)
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def landlock_version() -> int:
    try:
        return _call("syscall", _CREATE_RULESET, None, 0, 1) if sys.platform == "linux" else 0
    except OSError:
        return 0


def _confine(writable: list[str], readable: list[str] | None) -> None:
    """With `readable`, it can read nothing else, and can signal no process outside."""
    reading = 0 if readable is None else _READ_A_FILE | _READ_A_FOLDER
    every = _CHANGE_A_FILE | _CHANGE_A_FOLDER | reading
    scopes = _OWN_SOCKETS_AND_SIGNALS if reading and landlock_version() >= _LEAST_FOR_SCOPES else 0
    rules = _call("syscall", _CREATE_RULESET, struct.pack("=QQQ", every, 0, scopes), 24, 0)
    for path, rights in {**dict.fromkeys(readable or (), reading), **dict.fromkeys(writable, every)}.items():
        with contextlib.suppress(OSError):  # It has gone since it was listed, or takes no rule. It stays closed.
            handle = os.open(path, os.O_PATH | os.O_NOFOLLOW)
            try:
                allowed = rights if stat.S_ISDIR(os.fstat(handle).st_mode) else rights & (_CHANGE_A_FILE | _READ_A_FILE)
                _call("syscall", _ADD_RULE, rules, 1, struct.pack("=Qi", allowed, handle), 0)
            finally:
                os.close(handle)
    _call("prctl", _NO_NEW_PRIVS, 1, 0, 0, 0)
    _call("syscall", _RESTRICT_SELF, rules, 0)
    if reading:  # With root's capabilities, it could read the variables of any process, whatever Landlock says.
        _call("capset", struct.pack("=Ii", _CAPABILITIES_VERSION, 0), bytes(24))


def _read(path: str) -> bytes:
    try:
        with open(path, "rb") as stream:
            return stream.read()
    except OSError:
        return b""


def _descendants() -> list[int]:
    children: dict[int, list[int]] = {}
    for name in filter(str.isdigit, os.listdir("/proc")):
        if fields := _read(f"/proc/{name}/stat").rpartition(b")")[2].split():
            children.setdefault(int(fields[1]), []).append(int(name))
    found = children.get(os.getpid(), [])
    for process in found:
        found += children.get(process, [])
    return found


def _enforce(processes: list[int], memory: int) -> None:
    """Memory is counted as the pages in use, so reserving address space, as CUDA does, costs nothing."""
    used = {}
    for process in processes:
        pages = _read(f"/proc/{process}/statm").split()
        used[process] = (int(pages[1]) - int(pages[2])) * os.sysconf("SC_PAGE_SIZE") if pages else 0
        for stream in (1, 2):
            with contextlib.suppress(OSError):
                output = os.stat(f"/proc/{process}/fd/{stream}")
                if output.st_size > MOST_OUTPUT and not output.st_nlink:
                    _end(processes, f"printed more than {MOST_OUTPUT >> 20} MB")
                    return
    if sum(used.values()) > memory:
        _end(processes, f"used more than {memory / 2**30:.3g} GB of memory")


def _end(processes: list[int], why: str = "") -> None:
    if why:
        os.write(2, f"\n{MARK}{why}\n".encode())
    for process in processes:
        with contextlib.suppress(OSError):
            os.kill(process, signal.SIGKILL)


def _watch(child: int, memory: int) -> int:
    """Returns the child's wait status."""
    looked = time.monotonic()
    while True:
        arrived = signal.sigtimedwait({*_SIGNALS, signal.SIGCHLD}, _SECONDS_BETWEEN_LOOKS)
        if arrived and arrived.si_signo == signal.SIGTERM:
            _end([child])
        elif arrived and arrived.si_signo == signal.SIGINT:
            with contextlib.suppress(OSError):
                os.killpg(child, signal.SIGINT)
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == child:
                return ended[1]
        if time.monotonic() - looked >= _SECONDS_BETWEEN_LOOKS:
            _enforce(_descendants(), memory)
            looked = time.monotonic()


def _sweep() -> None:
    """Orphans come to the warden, so it has children for as long as any process is left."""
    with contextlib.suppress(ChildProcessError):
        while True:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                _end(_descendants())
                time.sleep(0.002)


def main() -> None:
    with open(sys.argv[1], "rb") as stream:
        orders = marshal.load(stream)
    parent = orders["parent"]
    unblocked = signal.pthread_sigmask(signal.SIG_BLOCK, {*_SIGNALS, signal.SIGCHLD})
    with contextlib.suppress(OSError):  # An emulated container has no such call.
        _call("prctl", _CHILD_SUBREAPER, 1, 0, 0, 0)
    _call("prctl", _PDEATHSIG, signal.SIGTERM, 0, 0, 0)
    status = 0
    if os.getppid() == parent:
        if not (child := os.fork()):
            os.setpgid(0, 0)
            if orders["writable"] is not None:
                _confine(orders["writable"], orders["readable"])
            signal.pthread_sigmask(signal.SIG_SETMASK, unblocked)
            os.execv(sys.argv[2], sys.argv[2:])
        status = os.waitstatus_to_exitcode(_watch(child, orders["memory"]))
        _sweep()
    if os.getppid() != parent:
        import shutil

        shutil.rmtree(orders["scratch"], ignore_errors=True)
    if status < 0:  # End as the child did, but leave no core file.
        _call("prctl", _DUMPABLE, 0, 0, 0, 0)
        with contextlib.suppress(OSError):
            signal.signal(-status, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        os.kill(os.getpid(), -status)
    os._exit(status)


if __name__ == "__main__":
    main()
