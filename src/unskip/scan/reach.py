"""Which files and functions a skip can affect. Going by names, it errs towards too many."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field

from unskip.model.files import is_conftest, looks_like_tests
from unskip.model.skips import Reach, Skip
from unskip.project.imports import Imports
from unskip.scan.modules import Modules
from unskip.scan.units import Unit, mentions, units

_MOST_LIBRARY_FILES = 30


@dataclass
class _Taint:
    """The names in one file that lead to a skip."""

    carriers: set[str] = field(default_factory=set)
    """Top-level names that hold it or are built on something that does."""
    calls: set[str] = field(default_factory=set)
    """Functions whose call may run it. A method has its dot."""

    def size(self) -> int:
        return len(self.carriers) + len(self.calls)

    def take(self, unit: Unit) -> None:
        self.carriers.add(unit.top)
        if unit.name == unit.top or unit.name.startswith("__"):
            self.calls.add(unit.top)
        else:
            self.calls.update([f".{unit.name}", *([unit.name] if unit.fixture else [])])


class Reacher:
    def __init__(self, modules: Modules, imports: Imports, within: Collection[str] | None = None) -> None:
        """With `within`, other files of tests are not read, and may be missing from a reach."""
        self._within = within
        self._modules = modules
        self._imports = imports
        self._units: dict[str, list[Unit]] = {}
        self._words: dict[str, set[str]] = {}
        self._known: dict[tuple[object, ...], Reach] = {}

    def reach(self, skip: Skip) -> Reach:
        if skip.idiom in ("list-entry", "runner-entry"):
            return Reach(frozenset())  # Only a collection of the whole suite tells.
        if skip.stops_the_import:
            key: tuple[object, ...] = (skip.file,)
        elif not skip.holder and looks_like_tests(skip.file) and not self._imports.importers(skip.file):
            return Reach(frozenset([skip.file]))
        else:
            key = (skip.file, skip.holder, *(unit.top for unit in self._units_of(skip.file) if skip.line in unit.lines))
        if key not in self._known:
            self._known[key] = Reach(self._importers(skip.file)) if len(key) == 1 else self._spread(skip)
        return self._known[key]

    def _served_by(self, file: str) -> set[str]:
        """The test files that a conftest.py or a plugin serves."""
        folder, tree = file.removesuffix("conftest.py") if is_conftest(file) else "", self._modules.tree
        below = (other for other in tree.modules if other.startswith(folder))
        below = (other for other in below if self._within is None or other in self._within)
        return {other for other in below if "test" in other.lower() or b"def test_" in tree.peek(other)}

    def _importers(self, file: str) -> frozenset[str]:
        files, pending = {file}, [file]
        while pending:
            current = pending.pop()
            new = (self._served_by(current) if is_conftest(current) else self._imports.importers(current)) - files
            files |= new
            pending += new
        return frozenset(files)

    def _spread(self, skip: Skip) -> Reach:
        taints: dict[str, _Taint] = defaultdict(_Taint)
        callers: set[tuple[str, int]] = set()
        for unit in self._units_of(skip.file):
            if skip.holder in unit.functions:
                taints[skip.file].take(unit)
                callers.add((skip.file, unit.functions[0]))  # It may hand out the function nested in it.
            elif skip.line in unit.lines:
                taints[skip.file].carriers.add(unit.top)
        files, pending = {skip.file}, [skip.file]
        while pending:
            file = pending.pop(0)
            if sum("test" not in other.lower() for other in files) > _MOST_LIBRARY_FILES:
                return Reach(frozenset([skip.file]), boundless=True)
            taint = taints[file]
            callers |= {(file, line) for unit in self._close(file, taint) for line in unit.functions}
            touched = [unit for unit in self._units_of(file) if unit.name in taint.carriers]
            users = self._imports.importers(file)
            if not looks_like_tests(file) and any(unit.fixture or unit.automatic for unit in touched):
                users |= self._served_by(file) - {file}
                if any(unit.automatic for unit in touched):
                    files |= users
            stars = self._imports.star_importers(file)
            for user in users:
                if self._within is not None and user not in self._within and looks_like_tests(user):
                    continue
                names = taint.carriers if user in stars else self._mentioned(user, taint.carriers)
                theirs, before = taints[user], taints[user].size()
                if names:
                    theirs.carriers |= names
                    theirs.calls |= {call for call in taint.calls if call in names or call not in taint.carriers}
                    theirs.calls |= {f".{name}" for name in names & taint.calls}
                if theirs.size() > before:
                    files.add(user)
                    pending += [user] if user not in pending else []
        return Reach(frozenset(files), frozenset(callers - {(skip.file, skip.holder)}))

    def _close(self, file: str, taint: _Taint) -> list[Unit]:
        """Spreads a taint through a file. Returns the units that may call the skip."""
        while True:
            before = taint.size()
            spelled = taint.carriers | {f".{name}" for name in taint.carriers}
            near = [u for u in self._units_of(file) if u.top in taint.carriers or not u.mentions.isdisjoint(spelled)]
            calling = [unit for unit in near if not unit.mentions.isdisjoint(taint.calls)]
            taint.carriers.update(unit.top for unit in near)
            for unit in calling:
                taint.take(unit)
            if taint.size() == before:
                return calling

    def _mentioned(self, file: str, names: set[str]) -> set[str]:
        if file not in self._words:
            source = self._modules.tree.peek(file)
            if not any(name.encode() in source for name in names):
                return set()
            self._words[file] = {word.lstrip(".") for word in mentions(source.decode(errors="replace"))}
        return names & self._words[file]

    def _units_of(self, file: str) -> list[Unit]:
        if file not in self._units:
            module = self._modules.readable(file)
            self._units[file] = list(units(module.document, module.document.root)) if module else []
        return self._units[file]
