"""Edits to bytes. A trial and `fix` get their source from the same method."""

import re
from collections import defaultdict
from collections.abc import Iterable

from unskip.model.skips import Skip
from unskip.patch import beacons, imports, lists, splices
from unskip.patch.orphans import orphans
from unskip.patch.prune import prune
from unskip.project.imports import Imports
from unskip.project.tree import Tree
from unskip.syntax import Document

Patch = dict[str, bytes | None]
"""The new content of each file that changes. None deletes it."""


def _by_file(skips: Iterable[Skip]) -> dict[str, list[Skip]]:
    files = defaultdict(list)
    for skip in skips:
        files[skip.file].append(skip)
    return files


class Patcher:
    def __init__(self, tree: Tree, imports: Imports) -> None:
        self._tree = tree
        self._imports = imports
        self._lifted: dict[frozenset[str], bytes | None] = {}

    def lift(self, skips: Iterable[Skip]) -> Patch:
        patch = {}
        for file, here in _by_file(skips).items():
            key = frozenset(skip.id for skip in here)
            if key not in self._lifted:
                self._lifted[key] = self._lift(file, here)
            patch[file] = self._lifted[key]
        return patch

    def _lift(self, file: str, skips: list[Skip]) -> bytes | None:
        before = Document.decode(self._tree.read(file))
        edits = [edit for skip in skips for edit in skip.edits]
        if not file.endswith(".py"):
            return None if edits[0].node == "file" else lists.edit(before, edits).encode()
        after = prune(before, edits)
        for module in sorted({module for skip in skips for module in skip.imports}):
            after = imports.add(after, module)

        def is_exported(name: str) -> bool:
            return file.endswith("__init__.py") or self._imports.is_imported_from(file, name)

        if unused := list(orphans(before, after, is_exported)):
            after = prune(after, unused, take_comments=False)
        return after.encode()

    def instrument(self, skips: Iterable[Skip]) -> Patch:
        return {
            file: beacons.instrument(Document.decode(self._tree.read(file)), here).encode()
            for file, here in _by_file(skip for skip in skips if skip.beacons).items()
        }

    def keep(self, skips: Iterable[Skip]) -> Patch:
        """Marks the last line of each skip `# unskip: keep`."""
        patch: Patch = {}
        for file, here in _by_file(skip for skip in skips if skip.hold != "keep").items():
            document = Document.decode(self._tree.read(file))
            if not file.endswith(".py"):
                patch[file] = lists.keep(file, document, [skip.edits[0] for skip in here]).encode()
                continue
            ends = [line.start() for line in re.finditer(rb"\r?\n|\Z", document.data)]
            places = {ends[skip.end_line - 1] for skip in here}
            marks = [splices.Splice(place, place, b"  # unskip: keep") for place in places]
            patch[file] = Document(splices.apply(document.data, marks), document.encoding).encode()
        return patch
