"""Serves edited source in place of the checkout's, and keeps its bytecode out of the checkout.

Child processes load this file alone, so it imports nothing from the probe.
"""

from __future__ import annotations

import builtins
import io
import marshal
import os
import sys
from collections.abc import Callable
from functools import lru_cache
from importlib import _bootstrap_external, util
from importlib.machinery import SourceFileLoader
from typing import Any

_open = open
_BINARY = getattr(os, "O_BINARY", 0)


class _Opener:
    """Not a function, since classes keep `open` as an attribute and must not bind it."""

    def __init__(self, real: Callable[..., Any], overlay: Overlay) -> None:
        self.__wrapped__ = real
        self.__name__ = self.__qualname__ = real.__name__
        self._overlay = overlay

    def __call__(self, file: Any, *args: Any, **keywords: Any) -> Any:
        mode = args[0] if args else keywords.get("mode", "r")
        if mode in ("r", "rb", "rt") and (copy := self._overlay.copy_of(file)):
            file = copy
            keywords.pop("opener", None)  # Python 3.9's pathlib gives one that ignores the name.
        return self.__wrapped__(file, *args, **keywords)

    def __reduce__(self) -> str:
        return self.__name__


def write_whole(path: str, content: bytes, mode: int = 0o666) -> None:
    """Python's own way keeps the half of a bytecode file that fits on a full disk, and then cannot import it."""
    draft = f"{path}.{os.getpid()}"
    with _open(os.open(draft, os.O_CREAT | os.O_WRONLY | os.O_TRUNC | _BINARY, mode & 0o666), "wb") as stream:
        stream.write(content)
    os.replace(draft, path)


def _is_fresh(bytecode: str, source: str) -> bool:
    try:
        return os.stat(bytecode).st_mtime >= os.stat(source).st_mtime
    except OSError:
        return False


class _Entries:
    """What `os.scandir` returns, less some files."""

    def __init__(self, entries: Any, is_deleted: Callable[[object], bool]) -> None:
        self.close = entries.close
        self._left = (entry for entry in entries if not is_deleted(entry.path))

    def __iter__(self) -> _Entries:
        return self

    def __next__(self) -> Any:
        return next(self._left)

    def __enter__(self) -> _Entries:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


def _hiders(deleted: set[str]) -> dict[str, Callable[..., Any]]:
    """Replacements for the functions of `os` by which a project finds the files that stand for skips."""
    listdir, scandir, stat = os.listdir, os.scandir, os.stat

    def is_deleted(path: object) -> bool:
        return isinstance(path, (str, os.PathLike)) and os.path.abspath(path) in deleted

    def hiding_listdir(path: Any = ".") -> Any:
        return [name for name in listdir(path) if isinstance(path, int) or not is_deleted(os.path.join(path, name))]

    def hiding_stat(path: Any, **keywords: Any) -> Any:
        return stat(os.fspath(path) + ".deleted" if is_deleted(path) else path, **keywords)

    return {
        "listdir": hiding_listdir,
        "scandir": lambda path=".": _Entries(scandir(path), is_deleted),
        "stat": hiding_stat,
    }


class Overlay:
    def __init__(self, copies: dict[str, str], deleted: list[str], cache: str, trees: list[str]) -> None:
        """`copies` maps real paths to edited copies, each in a folder named after its content."""
        self.copies = copies
        self.served = set(deleted)
        self._deleted = deleted
        self._names = {os.path.basename(path) for path in copies}
        self._cache = cache
        self._trees = trees

    @classmethod
    def load(cls, manifest: str) -> Overlay:
        with open(manifest, "rb") as stream:
            return cls(*marshal.load(stream))

    def save(self, manifest: str) -> None:
        with open(manifest, "wb") as stream:
            marshal.dump((self.copies, self._deleted, self._cache, self._trees), stream, 2)

    def copy_of(self, file: object) -> str | None:
        if not isinstance(file, (str, bytes, os.PathLike)):
            return None
        path = os.fsdecode(file)
        if os.path.basename(path) not in self._names:
            return None
        path = os.path.realpath(path)
        if path in self.copies:
            self.served.add(path)
        return self.copies.get(path)

    def bytecode_for(self, source: str, usual: str) -> str:
        """Where to keep a file's bytecode: the usual place only if it is unedited, and has fresh bytecode there."""
        copy = self.copy_of(source)
        if copy is not None:
            return os.path.join(os.path.dirname(copy), os.path.basename(usual))
        if _is_fresh(usual, source) or not source.startswith(tuple(self._trees)):
            return usual
        folder = os.path.splitdrive(os.path.dirname(source))[1].lstrip(os.sep)
        return os.path.join(self._cache, folder, os.path.basename(usual))

    def install(self) -> None:
        usual_bytecode = util.cache_from_source
        read, bytecode_for = SourceFileLoader.get_data, lru_cache(1)(self.bytecode_for)  # Each import asks twice.

        def cache_from_source(path: Any, *args: Any, **keywords: Any) -> str:
            return bytecode_for(os.fsdecode(path), usual_bytecode(path, *args, **keywords))

        opener = _Opener(builtins.open, self)
        replacements: list[tuple[object, str, object]] = [
            (builtins, "open", opener),
            (io, "open", opener),
            (io, "open_code", _Opener(io.open_code, self)),
            (SourceFileLoader, "get_data", lambda loader, path: read(loader, self.copy_of(path) or path)),
            (_bootstrap_external, "cache_from_source", cache_from_source),
            (util, "cache_from_source", cache_from_source),
            (_bootstrap_external, "_write_atomic", write_whole),
        ]
        # These two hold on to `open` if something imported them first.
        if "tokenize" in sys.modules:
            replacements.append((sys.modules["tokenize"], "_builtin_open", opener))
        if hasattr(sys.modules.get("pathlib"), "_NormalAccessor") and sys.version_info[:2] == (3, 10):
            replacements.append((sys.modules["pathlib"]._NormalAccessor, "open", opener))
        if self._deleted:
            replacements += [(os, name, hider) for name, hider in _hiders(set(self._deleted)).items()]
        for owner, name, replacement in replacements:
            setattr(owner, name, replacement)
        sys.dont_write_bytecode = False

    def install_in_pytest(self) -> None:
        """pytest keeps the bytecode of the modules whose assertions it rewrites by itself."""
        from _pytest.assertion import rewrite

        usual_folder = rewrite.get_cache_dir

        def get_cache_dir(file_path: Any) -> Any:
            usual = usual_folder(file_path) / (file_path.stem + rewrite.PYC_TAIL)
            return type(file_path)(self.bytecode_for(str(file_path), str(usual))).parent

        rewrite.get_cache_dir = get_cache_dir
