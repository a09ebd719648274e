"""A patch as a diff, and on disk."""

import ast
import difflib
import io
import os
import shutil
import tempfile
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path

from unskip.errors import RefusedError
from unskip.project.tree import Tree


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
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(source)
    except SyntaxError as error:
        return error
    return None


def write(tree: Tree, patch: Mapping[str, bytes | None]) -> None:
    """Writes every file beside its target first, so that a failure changes none. Each is whole at all times."""
    staged: dict[Path, Path] = {}
    try:
        for file, new in patch.items():
            path = tree.root / file
            if path.read_bytes() != tree.read(file):
                raise RefusedError(f"{file} changed while unskip was at work. Nothing was written; run again.")
            if new is None:
                continue
            if file.endswith(".py") and (error := _syntax_error(new)) and not _syntax_error(tree.read(file)):
                raise RefusedError(f"The edit would break {file}:{error.lineno}. Nothing was written; edit it by hand.")
            if not path.stat().st_mode & 0o222:
                raise RefusedError(f"{file} is read-only. Nothing was written; make it writable and run again.")
            with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".unskip-", delete=False) as stream:
                staged[path] = Path(stream.name)
                stream.write(new)
                stream.flush()
                os.fsync(stream.fileno())
            shutil.copymode(path, staged[path])
        for path, temporary in staged.items():
            temporary.replace(path)
        for file in (file for file, new in patch.items() if new is None):
            (tree.root / file).unlink()
    finally:
        for temporary in staged.values():
            temporary.unlink(missing_ok=True)
