"""The files of a project."""

import hashlib
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from unskip.model.files import is_options, is_test_code, may_be_list
from unskip.project import git, hashes

_ROOT_FILES = ("unskip.toml", "pyproject.toml", "pytest.ini", "pytest.toml", "tox.ini", "setup.cfg", "setup.py")
LARGEST_FILE = 16 * 2**20
_FOREIGN_FOLDERS = {"__pycache__", "node_modules", "site-packages", "build", "dist"}
_SOURCE = (".py", ".toml", ".ini", ".cfg")
_BUILT = (".so", ".pyd", ".dll", ".dylib")


def find_root(start: Path) -> Path:
    """The nearest folder upwards that holds a project's settings or its repository; otherwise `start`."""
    for folder in (start, *start.parents):
        if any((folder / name).exists() for name in (*_ROOT_FILES, ".git")):
            return folder
    return start


class Tree:
    """A project's files, each read at most once, so that one command sees one state of them."""

    def __init__(self, root: Path, lists: Sequence[str] = ()) -> None:
        self.root = root
        self._lists = lists
        self._read: dict[str, bytes] = {}

    def read(self, file: str) -> bytes:
        if file not in self._read:
            with open(os.path.join(self.root, file), "rb", buffering=0) as stream:
                if os.fstat(stream.fileno()).st_size > LARGEST_FILE:
                    raise OSError(f"it is over the limit of {LARGEST_FILE >> 20} MB")
                self._read[file] = stream.read()
        return self._read[file]

    def with_contents(self, contents: Mapping[str, bytes | None]) -> "Tree":
        """The same project with some files replaced, added or, for None, deleted."""
        other = Tree(self.root, self._lists)
        other._read = {file: content for file, content in contents.items() if content is not None}
        other.files = sorted({*self.files, *other._read} - (contents.keys() - other._read.keys()))
        return other

    def peek(self, file: str) -> bytes:
        """As `read`, for searches. The scanner is the one to report a file that cannot be read."""
        try:
            return self.read(file)
        except OSError:
            return b""

    @cached_property
    def files(self) -> list[str]:
        """Tracked files, and source that is not ignored. Other new files may be the output of tests."""
        tracked = git.listed(self.root, "--cached", "--recurse-submodules")
        new = git.listed(self.root, "--others", "--exclude-standard", "--directory") if tracked else ["./"]
        found = [file for name in new for file in (self._walk(name) if name.endswith("/") else [name])]
        if tracked and any(name.endswith("/") for name in new):
            found = [*set(found) & set(git.listed(self.root, "--others", "--exclude-standard"))]
        names = {
            *tracked,
            *(name for name in found if name.endswith(_SOURCE) or may_be_list(name) or self.is_declared(name)),
        }
        return sorted(name for name in names if os.path.isfile(f"{self.root}/{name}"))

    @cached_property
    def modules(self) -> list[str]:
        """Python files. A link to another of them is left out, or its skips would count twice."""
        return [file for file in self.files if file.endswith(".py") and not self._is_twin(file)]

    def _is_twin(self, file: str) -> bool:
        if not os.path.islink(f"{self.root}/{file}") or not (path := self.root / file).resolve().is_relative_to(
            self.root
        ):
            return False
        return path.resolve().relative_to(self.root).as_posix() in self.files

    @cached_property
    def sources(self) -> list[str]:
        """Every file that could hold a skip."""
        others = (file for file in self.files if not file.endswith(".py") and self.may_hold_skips(file))
        return sorted({*self.modules, *(file for file in others if not self._is_twin(file))})

    def may_hold_skips(self, file: str) -> bool:
        return file.endswith(".py") or may_be_list(file) or is_options(file) or self.is_declared(file)

    def is_declared(self, file: str) -> bool:
        """Whether the settings name the file as a list of skipped tests."""
        return any(fnmatchcase(file, pattern) for pattern in self._lists)

    def matching(self, patterns: Sequence[str]) -> list[str]:
        return [file for file in self.modules if any(fnmatchcase(file, pattern) for pattern in patterns)]

    def _walk(self, top: str) -> Iterator[str]:
        for folder, subfolders, names in os.walk(self.root / top):
            path = Path(folder)
            foreign = path.name.startswith(".") or path.name in _FOREIGN_FOLDERS
            environment = "pyvenv.cfg" in names or "conda-meta" in subfolders
            if path != self.root and (environment or (foreign and "__init__.py" not in names)):
                subfolders.clear()
            else:
                inside = path.relative_to(self.root).as_posix()
                yield from (name if inside == "." else f"{inside}/{name}" for name in names)

    def everything(self) -> list[str]:
        """All that tests may need in another place: what git does not ignore, and what is built beside the source."""
        tracked = git.listed(self.root, "--cached", "--recurse-submodules")
        walked = set(self._walk(""))
        new = walked & set(git.listed(self.root, "--others", "--exclude-standard")) if tracked else walked
        folders = {os.path.dirname(file) for file in self.modules}
        made = (file for file in walked if file.endswith((".py", *_BUILT)) and os.path.dirname(file) in folders)
        names = {*self.files, *tracked, *new, *made}
        return sorted(name for name in names if os.path.isfile(self.root / name) or os.path.islink(self.root / name))

    @cached_property
    def hashes(self) -> dict[str, str]:
        """The SHA-256 of each file that can be read."""
        return hashes.of(self.root, self.files)

    @cached_property
    def digest(self) -> str:
        """Changes whenever the source does, and is the same on every machine."""
        parts = (os.fsencode(file) + bytes.fromhex(content) for file, content in self.hashes.items())
        return hashlib.sha256(b"".join(parts)).hexdigest()

    @cached_property
    def built(self) -> list[str]:
        """The size and time of each extension module beside the source."""
        folders = sorted({os.path.dirname(file) for file in self.modules})
        names = (f"{folder}/{name}" for folder in folders for name in sorted(os.listdir(self.root / folder)))
        found = {name: os.lstat(f"{self.root}/{name}") for name in names if name.endswith(_BUILT)}
        return [f"{name} {status.st_size} {status.st_mtime_ns}" for name, status in found.items()]

    @cached_property
    def packages(self) -> list[str]:
        """The names of the packages under test."""
        found = (re.fullmatch(r"(?:src/)?(\w+)/__init__\.py", file) for file in self.modules)
        return [match[1] for match in found if match and not is_test_code(match[1])]
