"""A project as one command sees it."""

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TypeVar

from unskip.engine.memos import Memo
from unskip.errors import JobError
from unskip.jobs import matrix
from unskip.jobs.secrets import Secrets
from unskip.model.files import is_conftest, looks_like_tests
from unskip.model.jobs import Job, JobState
from unskip.model.skips import Definition, Problem, Reach, Skip
from unskip.patch import Patch, Patcher
from unskip.patch.files import diff
from unskip.project import git, selection, settings
from unskip.project.git import Commit
from unskip.project.imports import Imports
from unskip.project.selection import Target
from unskip.project.settings import Settings
from unskip.project.tree import Tree, find_root
from unskip.scan import Scan, Scanner, inventory
from unskip.scan.modules import Modules
from unskip.scan.reach import Reacher

T = TypeVar("T")
_FEW_FILES = 100
_SCANNING = ("syntax.py", "scan/*.py", "model/*.py", "project/*.py")


class Workspace:
    def __init__(self, root: Path | None = None, given: Settings | None = None, *, sealed: bool = False) -> None:
        """`sealed` is for code that nobody has reviewed. Its settings are then `given`, from a trusted branch."""
        self.sealed = sealed
        self.root = root or find_root(Path.cwd().resolve())
        self.settings = given or settings.load(self.root)
        self.jobs: Sequence[Job] = matrix.jobs(self.root, self.settings, None, {}, ())
        """Their installed packages are searched for definitions. Set this before the first scan."""
        self.tree = Tree(self.root, self.settings.lists)
        self._remembers = True

    def with_contents(self, contents: Mapping[str, bytes | None]) -> "Workspace":
        other = Workspace(self.root, self.settings, sealed=self.sealed)
        other.jobs, other.tree = self.jobs, self.tree.with_contents(contents)
        other._remembers = False
        return other

    @cached_property
    def imports(self) -> Imports:
        return Imports(self.tree, remembers=self._remembers)

    @cached_property
    def patcher(self) -> Patcher:
        return Patcher(self.tree, self.imports)

    @cached_property
    def secrets(self) -> Secrets:
        sources = [os.environ, *(job.env for job in self.settings.jobs.values()), *(job.env for job in self.jobs)]
        return Secrets(variable for env in sources for variable in env.items())

    @cached_property
    def scanner(self) -> Scanner:
        return Scanner(Modules(self.tree, self._installed), self.settings.decorators)

    @cached_property
    def _installed(self) -> list[str]:
        return [folder for job in self.jobs for folder in matrix.site_packages(self._interpreter(job))]

    @cached_property
    def _state(self) -> str:
        """All that a scan depends on: the source, what is installed, the settings, and unskip's own code."""
        own = [*(str(path) for name in _SCANNING for path in Path(__file__).parent.parent.glob(name)), *self._installed]
        settings = self.settings.decorators, self.settings.lists
        return ascii((self.digest, settings, [os.stat(path).st_mtime_ns for path in own]))

    def _memo(self, name: str, kind: type[T], work: Callable[[str], T], *, spread: bool = True) -> Memo[T]:
        return Memo(self.root, name, (lambda: self._state) if self._remembers else None, kind, work, spread=spread)

    @cached_property
    def _scans(self) -> Memo[Scan]:
        return self._memo("skips", Scan, lambda file: self.scanner.scan(file))

    @cached_property
    def _definitions(self) -> Memo[list[Definition]]:
        def defined(file: str) -> list[Definition]:
            module = self.scanner.modules.readable(file)
            return list(inventory.definitions(module)) if module else []

        return self._memo("tests", list[Definition], defined)

    @cached_property
    def _reaches(self) -> Memo[dict[str, Reach]]:
        def reaches(file: str) -> dict[str, Reach]:
            return {skip.id: self._reacher.reach(skip) for skip in self.skips_in([file])}

        return self._memo("reaches", dict[str, Reach], reaches, spread=False)

    def _interpreter(self, job: Job) -> str:
        if not job.setup or not job.setup.requirements:
            return "" if job.setup and (job.setup.is_container or job.setup.rootfs) else job.python
        from unskip import environments

        try:
            return "" if self.sealed else environments.of(job, self.tree).found()
        except JobError:  # The commands that run it say so.
            return ""

    @cached_property
    def _reacher(self) -> Reacher:
        return Reacher(self.scanner.modules, self.imports)

    @property
    def digest(self) -> str:
        return self.tree.digest

    def unstarted(self, job: Job) -> JobState:
        return JobState(self.secrets.concealed(job), None, {})

    def targets(self, words: Sequence[str]) -> list[Target]:
        return [selection.parse(word, self.root) for word in words]

    def skips_in(self, files: Iterable[str]) -> list[Skip]:
        scans = self._scans.of(sorted(set(files))).values()
        return [skip for scan in scans for skip in scan.skips]

    def select(self, targets: Sequence[Target]) -> tuple[list[Skip], list[Problem]]:
        """The skips that the targets name, and the files among them that could not be read in full."""
        files = set(selection.files_under(targets, self.tree.sources))
        skips = self.skips_in(files)
        problems = self.problems_in(files)
        return selection.select(targets, skips, problems), problems

    def problems_in(self, files: Collection[str]) -> list[Problem]:
        scans = self._scans.of(file for file in self.tree.sources if file in files).values()
        return [problem for scan in scans for problem in scan.problems]

    def around(self, selected: Sequence[Skip]) -> tuple[dict[str, Skip], dict[str, Reach]]:
        """These skips and all others that may stand on the same tests, with the reach of each."""
        own = self.reaches(selected)
        files = {skip.file for skip in selected}.union(*(reach.files for reach in own.values()))
        folders = {skip.family for skip in selected if skip.edits[0].node == "file"}
        nearby = self.nearby(files | {file for file in self.tree.sources if file.rpartition("/")[0] in folders})
        if len(files) > _FEW_FILES:
            return {skip.id: skip for skip in nearby}, self.reaches(nearby)
        # A fixture in conftest.py may reach a thousand files, of which only these matter.
        reacher = Reacher(self.scanner.modules, self.imports, self.with_support(files))
        others = {skip.id: reacher.reach(skip) for skip in nearby if skip.id not in own}
        return {skip.id: skip for skip in nearby}, own | others

    def reaches(self, skips: Collection[Skip]) -> dict[str, Reach]:
        files = sorted({skip.file for skip in skips})
        if len(files) <= _FEW_FILES // 5:  # Those of the other skips in them may take long, and not be needed.
            return {skip.id: self._reacher.reach(skip) for skip in skips}
        by_file = self._reaches.of(files)
        return {skip.id: by_file[skip.file][skip.id] for skip in skips}

    def definitions(self, files: Iterable[str]) -> list[Definition]:
        return [test for tests in self._definitions.of(files).values() for test in tests]

    def nearby(self, files: set[str]) -> list[Skip]:
        """The skips in these files, in the test code that they import, and in the conftest.py files above them."""
        return self.skips_in(self.with_support(files))

    def with_support(self, files: set[str]) -> set[str]:
        conftests = [file for file in self.tree.modules if is_conftest(file)]
        above = [file for file in conftests if any(other.startswith(file[: -len("conftest.py")]) for other in files)]
        return {*files, *above, *self.imports.test_support(files)}

    def test_files(self, files: Iterable[str]) -> list[str]:
        """Those that may hold tests, whatever pytest makes of them."""
        return [file for file in files if looks_like_tests(file) or b"def test" in self.tree.peek(file)]

    def diff(self, patch: Sequence[Skip] | Patch) -> bytes:
        """As `git apply` takes it."""
        contents = patch if isinstance(patch, dict) else self.patcher.lift(patch)
        return diff(self.tree, contents, git.prefix(self.root)) if contents else b""

    def commits(self, skips: Sequence[Skip]) -> dict[str, Commit]:
        """The commit that wrote each skip, where there is one."""
        from concurrent.futures import ThreadPoolExecutor

        lines = defaultdict(list)
        for skip in skips:
            lines[skip.file].append(skip.line)
        with ThreadPoolExecutor() as pool:
            blamed = dict(zip(lines, pool.map(partial(git.blame, self.root), lines, lines.values()), strict=True))
        return {skip.id: blamed[skip.file][skip.line] for skip in skips if skip.line in blamed[skip.file]}
