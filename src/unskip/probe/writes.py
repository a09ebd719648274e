"""Notices what a test writes outside its own folder. Landlock does not say what it denies, and a test may hide it."""

from __future__ import annotations

import os
import re
import sys
from typing import Any

# For each audit event that changes a file: where its path and its `dir_fd` are, and whether the file must exist.
_EVENTS = {
    "os.remove": (0, 1, True),
    "os.rmdir": (0, 1, True),
    "os.rename": (1, 3, None),
    "os.truncate": (0, None, True),
    "os.mkdir": (0, 2, False),
    "os.symlink": (1, 2, False),
    "os.link": (1, 3, False),
}
_SHARING = {"socket.bind", "socket.connect", "subprocess.Popen", "os.system", "sqlite3.connect"}
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_TRUNC | os.O_CREAT
REFUSAL = re.compile(
    r"^.*(?:Permission denied|Read-only file system|readonly database|unable to open database|Invalid cross-device).*$",
    re.M,
)
_PATH = re.compile(r"""['"`‘]([^'"`’\n]+)['"’]|([\w./~-]+): (?:cannot \w+: )?(?:Permission denied|Read-only file)""")


class Writes:
    def __init__(self, writable: list[str] | None, own: list[str]) -> None:
        """`writable` is None with no sandbox. `own` holds the folders that no other run of a test shares."""
        self.shares = False
        """Whether the test used something that another run of it could be using: a file, a port, a program."""
        self._writable = tuple(os.path.join(path, "") for path in writable or ["/"])
        self._confined = writable is not None
        self._own = (*own, "/dev/")
        self._tried: list[str] = []
        self._listening = False

    def begin(self, *, listen: bool) -> None:
        self._tried.clear()
        self.shares = False
        if listen and not self._listening:
            self._listening = True
            sys.addaudithook(self._on_event)

    def _on_event(self, event: str, args: tuple[Any, ...]) -> None:
        if event == "open" and args[2] & _WRITING:
            self._note(args[0], None, None if args[2] & os.O_CREAT else True)
        elif event in _SHARING:
            self.shares = True
        elif event in _EVENTS:
            path, folder, exists = _EVENTS[event]
            self._note(args[path], args[folder] if folder else None, exists)
            if event == "os.rename":
                self._note(args[0], args[2], True)

    def _note(self, given: object, folder: int | None, exists: bool | None) -> None:
        if isinstance(given, (str, bytes, os.PathLike)):
            path = os.path.join(f"/proc/self/fd/{folder}" if folder and folder > 0 else "", os.fsdecode(given))
            self.shares |= (
                "__pycache__" not in path and not os.path.abspath(path).startswith(self._own) and (folder or -1) < 0
            )
            if "\0" not in path and exists in (None, os.path.lexists(path)) and (closed := self._closed(path)):
                self._tried.append(closed)

    def _closed(self, path: str) -> str:
        """The real path, if the sandbox and nothing else keeps it from being written."""
        folder, name = os.path.split(os.path.abspath(path))
        near, real = os.path.join(os.path.realpath(folder), name), os.path.realpath(path)
        is_open = any(os.path.join(one, "").startswith(self._writable) for one in (near, real))
        if is_open or "__pycache__" in real or path.startswith(("/dev/std", "/dev/fd/")):
            return ""
        there = real if os.path.lexists(real) else os.path.dirname(real)
        # A container gets the checkout as a read-only mount.
        mounted = os.path.exists(there) and os.statvfs(there).f_flag & os.ST_RDONLY and real.startswith(os.getcwd())
        return real if mounted or os.access(there, os.W_OK) else ""

    def denied(self, output: str, *, passed: bool) -> str:
        """What the test could not write. Native code and other programs show it only in what they print."""
        inside = os.path.join(os.getcwd(), "")
        # A library may try a new file of its own outside the project, and do without.
        harmful = [path for path in self._tried if not passed or os.path.lexists(path) or path.startswith(inside)]
        if harmful:
            return harmful[0]
        for refusal in REFUSAL.findall(output) if self._confined else ():
            named = [quoted or bare for quoted, bare in _PATH.findall(refusal)]
            if closed := next(filter(None, map(self._closed, reversed(named))), ""):
                return closed
            if not named and not passed:
                return f"a file ({refusal.strip()[:120]})"
        return ""
