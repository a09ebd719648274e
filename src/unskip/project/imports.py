"""Who may import what, by name alone. It errs towards too many, and parses nothing."""

import re
from collections import defaultdict
from functools import cache, cached_property

from unskip.project import memo
from unskip.project.tree import Tree

_IMPORT = re.compile(rb"\n[ \t]*+(?:from[ \t]+([\w.]+)[ \t]+)?import\b[ \t]*(\([^)]*\)|(?:[^\n\\#]|\\\r?\n)*)")
_WORD = re.compile(r"\w+")
_Known = dict[str, tuple[str, list[tuple[bytes, bytes, list[str]]]]]


def module_name(file: str) -> str:
    return file.removesuffix(".py").removesuffix("/__init__").rpartition("/")[2]


_Statement = tuple[str, bytes, bytes]
"""The file, what follows `from`, and what follows `import`."""


class Imports:
    def __init__(self, tree: Tree, *, remembers: bool = False) -> None:
        self._tree = tree
        self._remembers = remembers
        self._of = cache(self._find)

    @cached_property
    def _statements(self) -> dict[str, list[_Statement]]:
        """Each import, under each word in it. Only the files that have changed are read."""
        tree = self._tree
        known = (memo.load(tree.root, "imports", _Known) if self._remembers else None) or {}
        now: _Known = {}
        for file in tree.modules:
            digest = tree.hashes.get(file, "") if self._remembers else ""
            now[file] = known[file] if file in known and known[file][0] == digest else (digest, self._read(file))
        if self._remembers and any(found is not known.get(file) for file, found in now.items()):
            memo.save(tree.root, "imports", now)
        statements = defaultdict(list)
        for file, (_, found) in now.items():
            for origin, names, words in found:
                for word in words:
                    statements[word].append((file, origin, names))
        return statements

    def _read(self, file: str) -> list[tuple[bytes, bytes, list[str]]]:
        found = []
        for origin, names in _IMPORT.findall(b"\n" + self._tree.peek(file).removeprefix(b"\xef\xbb\xbf")):
            words = _WORD.findall((origin.rpartition(b".")[2] + b" " + names).decode(errors="replace"))
            if origin and not origin.strip(b"."):
                words += file.split("/")[-1 - len(origin) :][:1]
            found.append((origin, names, words))
        return found

    def _find(self, file: str) -> list[_Statement]:
        name = module_name(file)
        path = "." + file.removesuffix(".py").removesuffix("/__init__").replace("/", ".")

        def fits(origin: bytes) -> bool:
            dotted = "." + origin.decode(errors="replace").lstrip(".")
            if dotted == ".":
                return True
            return path.endswith((dotted, f"{dotted}.{name}")) or dotted.endswith(path)

        return [entry for entry in self._statements.get(name, ()) if entry[0] != file and fits(entry[1])]

    def importers(self, file: str) -> set[str]:
        return {importer for importer, _, _ in self._of(file)}

    def test_support(self, files: set[str]) -> set[str]:
        """The modules with "test" in their path that these files import, directly or through each other."""
        support = {file: self.importers(file) for file in self._tree.modules if "test" in file.lower()}
        found = set(files)
        while new := {file for file in support.keys() - found if not support[file].isdisjoint(found)}:
            found |= new
        return found - files

    def star_importers(self, file: str) -> set[str]:
        return {importer for importer, _, names in self._of(file) if names.strip() == b"*"}

    def is_imported_from(self, file: str, name: str) -> bool:
        """Whether another module may take `name` from this file."""
        word, module = re.escape(name.encode()), re.escape(module_name(file).encode())
        for importer, origin, names in self._of(file):
            source = self._tree.peek(importer)
            if not re.search(rb"\b%b\b" % module, names) and origin:
                found = re.search(rb"\b%b\b" % word, source if names.strip() == b"*" else names)
            else:
                aliases = b"|".join([module, *re.findall(rb"\b%b\s+as\s+(\w+)" % module, names)])
                found = re.search(rb"\b(%b)\.%b\b" % (aliases, word), source)
            if found:
                return True
        return False
