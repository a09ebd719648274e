"""A patch as a diff, and on disk."""

import contextlib
import difflib
import io
import os
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from unskip.errors import RefusedError
from unskip.project import state
from unskip.project.tree import Tree
from unskip.syntax import compiled


def diff(tree: Tree, patch: Mapping[str, bytes | None], prefix: str = "") -> bytes:
    """In the form that `git apply` takes."""
    return b"".join(line for file in sorted(patch) for line in _diff(prefix + file, tree.read(file), patch[file]))


def _diff(file: str, old: bytes, new: bytes | None) -> Iterator[bytes]:
    name = os.fsencode(file) + (b"\t" if " " in file else b"")
    before, after = io.BytesIO(old).readlines(), io.BytesIO(new or b"").readlines()
    yield b"diff --git a/%b b/%b\n" % (os.fsencode(file), os.fsencode(file))
    if new is None:
        yield b"deleted file mode 100644\n"
    target = b"/dev/null" if new is None else b"b/" + name
    for line in difflib.diff_bytes(difflib.unified_diff, before, after, b"a/" + name, target):
        yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"


def _syntax_error(source: bytes) -> SyntaxError | None:
    return found if isinstance(found := compiled(source), SyntaxError) else None


def _check(tree: Tree, file: str, new: bytes | None) -> None:
    path = tree.root / file
    if path.read_bytes() != tree.read(file):
        raise RefusedError(f"{file} changed while unskip was at work. Nothing was written; run again.")
    if not path.stat().st_mode & 0o222 or not os.access(path.resolve().parent, os.W_OK):
        raise RefusedError(f"{file} is read-only. Nothing was written; make it writable and run again.")
    if new and file.endswith(".py") and (error := _syntax_error(new)) and not _syntax_error(tree.read(file)):
        raise RefusedError(f"The edit would break {file}:{error.lineno}. Nothing was written; edit it by hand.")


def _stage(path: Path, copy: Path, new: bytes) -> None:
    with open(copy, "wb") as stream:
        stream.write(new)
        stream.flush()
        os.fsync(stream.fileno())
    if hasattr(os, "chown"):
        with contextlib.suppress(PermissionError):
            os.chown(copy, path.stat().st_uid, path.stat().st_gid)
    shutil.copymode(path, copy)


def write(tree: Tree, patch: Mapping[str, bytes | None]) -> None:
    """Each file is whole at all times. All are staged first, so that a full disk changes none. Hold the lock."""
    for file, new in patch.items():
        _check(tree, file, new)
    folder = state.prepare(tree.root)
    staged: dict[Path, Path] = {}
    try:
        for number, (file, new) in enumerate(patch.items()):
            if new is not None:
                path = (tree.root / file).resolve()
                # A rename is atomic only within one file system.
                home = folder if folder.stat().st_dev == path.stat().st_dev else path.parent
                staged[path] = home / f".unskip-staged-{number}"
                _stage(path, staged[path], new)
        for path, copy in staged.items():
            copy.replace(path)
        for file in (file for file, new in patch.items() if new is None):
            (tree.root / file).unlink()
    finally:
        for copy in staged.values():
            copy.unlink(missing_ok=True)
