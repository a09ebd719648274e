"""The hash of each file's content. A file whose status has not changed is not read again."""

import contextlib
import hashlib
import os
import time
from collections.abc import Iterable
from pathlib import Path

from unskip.project import memo

_Known = dict[str, tuple[tuple[int, int, int, int], str]]
_SETTLED = 2 * 10**9
"""Nanoseconds. A file that changed later than this could change again within one tick of the file system's clock."""


def of(root: Path, files: Iterable[str]) -> dict[str, str]:
    known = memo.load(root, "hashes", _Known) or {}
    found, settled, limit = {}, {}, time.time_ns() - _SETTLED
    for file in files:
        with contextlib.suppress(OSError):
            status = os.stat(path := f"{root}/{file}")
            stamp = (status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)
            if (entry := known.get(file)) is None or entry[0] != stamp:
                with open(path, "rb", buffering=0) as stream:
                    small = status.st_size < 2**22
                    digest = hashlib.sha256(stream.read()) if small else hashlib.file_digest(stream, "sha256")
                entry = (stamp, digest.hexdigest())
            found[file] = entry[1]
            if max(status.st_mtime_ns, status.st_ctime_ns) < limit:
                settled[file] = entry
    if settled != known:
        memo.save(root, "hashes", settled)
    return found
