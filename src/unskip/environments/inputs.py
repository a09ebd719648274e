"""The files that a build is declared to depend on, and the key that their content gives."""

import glob
import hashlib
import os
import platform
import shutil
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from unskip.errors import JobError
from unskip.probe.agent import file_hash
from unskip.project.tree import Tree


def declared(patterns: Sequence[str], tree: Tree) -> set[str]:
    """A folder stands for the files in it that git does not ignore, so that a build's own output is no input."""
    found, everything = set(), None
    for pattern in patterns:
        if os.path.isabs(pattern) or ".." in Path(pattern).parts:
            raise JobError(f"its input {pattern} is outside the project. Name it by its path from the root.")
        files = {pattern} if (tree.root / pattern).is_file() else set()
        if not files:
            everything = everything or tree.everything()
            matches = {Path(path) for path in glob.glob(pattern, root_dir=tree.root, recursive=True)}
            files = {file for file in everything if not matches.isdisjoint((Path(file), *Path(file).parents))}
        if not files:
            raise JobError(f"its input {pattern} matches no file. Mend the job.")
        found |= {Path(file).as_posix() for file in files}
    return found


def key(root: Path, files: Iterable[str], *more: object) -> str:
    parts = [(file, file_hash(root / file), os.access(root / file, os.X_OK)) for file in sorted(files)]
    return hashlib.sha256(ascii([sys.platform, platform.machine(), *more, parts]).encode()).hexdigest()[:16]


def copy(root: Path, files: Iterable[str], target: Path) -> None:
    for file in files:
        (target / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(root / file, target / file, follow_symlinks=(root / file).is_file())
