"""A project as one command sees it."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from pathlib import Path

from unskip.errors import JobError
from unskip.jobs import matrix
from unskip.jobs.secrets import Secrets
from unskip.model.files import is_conftest, looks_like_tests
from unskip.model.jobs import Job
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


class Workspace:
    def __init__(self, root: Path | None = None, given: Settings | None = None, *, sealed: bool = False) -> None:
        """`sealed` is for code that nobody has reviewed. Its settings are then `given`, from a trusted branch."""
        self.sealed = sealed
        self.root = root or find_root(Path.cwd().resolve())
        self.settings = given or settings.load(self.root)
        self.jobs: Sequence[Job] = matrix.jobs(self.root, self.settings, None, {}, ())
        """Their installed packages are searched for definitions. Set this before the first scan."""
        self.tree = Tree(self.root, self.settings.lists)
        self._scanned: set[str] = set()
        self._found = Scan()

    def with_contents(self, contents: Mapping[str, bytes | None]) -> "Workspace":
        other = Workspace(self.root, self.settings, sealed=self.sealed)
        other.jobs, other.tree = self.jobs, self.tree.with_contents(contents)
        return other

    @cached_property
    def imports(self) -> Imports:
        return Imports(self.tree)

    @cached_property
    def patcher(self) -> Patcher:
        return Patcher(self.tree, self.imports)

    @cached_property
    def secrets(self) -> Secrets:
        sources = [os.environ, *(job.env for job in self.settings.jobs.values()), *(job.env for job in self.jobs)]
        return Secrets(variable for env in sources for variable in env.items())

    @cached_property
    def scanner(self) -> Scanner:
        installed = [folder for job in self.jobs for folder in matrix.site_packages(self._interpreter(job))]
        return Scanner(Modules(self.tree, installed), self.settings.decorators)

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

    def targets(self, words: Sequence[str]) -> list[Target]:
        return [selection.parse(word, self.root) for word in words]

    def skips_in(self, files: Iterable[str]) -> list[Skip]:
        files = set(files)
        new = self.scanner.scan(sorted(files - self._scanned))
        self._scanned |= files
        self._found.skips += new.skips
        self._found.problems += new.problems
        return sorted((skip for skip in self._found.skips if skip.file in files), key=lambda s: (s.file, s.line))

    def select(self, targets: Sequence[Target]) -> tuple[list[Skip], list[Problem]]:
        """The skips that the targets name, and the files among them that could not be read in full."""
        files = set(selection.files_under(targets, self.tree.sources))
        skips = self.skips_in(files)
        problems = self.problems_in(files)
        return selection.select(targets, skips, problems), problems

    def problems_in(self, files: Collection[str]) -> list[Problem]:
        return [problem for problem in self._found.problems if problem.file in files]

    def around(self, selected: Sequence[Skip]) -> tuple[dict[str, Skip], dict[str, Reach]]:
        """These skips and all others that may stand on the same tests, with the reach of each."""
        files = {file for skip in selected for file in (skip.file, *self._reacher.reach(skip).files)}
        folders = {skip.family for skip in selected if skip.edits[0].node == "file"}
        nearby = self.nearby(files | {file for file in self.tree.sources if file.rpartition("/")[0] in folders})
        return {skip.id: skip for skip in nearby}, {skip.id: self._reacher.reach(skip) for skip in nearby}

    def reach(self, skip: Skip) -> Reach:
        return self._reacher.reach(skip)

    def definitions(self, file: str) -> list[Definition]:
        module = self.scanner.modules.readable(file)
        return list(inventory.definitions(module)) if module else []

    def nearby(self, files: set[str]) -> list[Skip]:
        """The skips in these files, in the test code that they import, and in the conftest.py files above them."""
        conftests = [file for file in self.tree.modules if is_conftest(file)]
        above = [file for file in conftests if any(other.startswith(file[: -len("conftest.py")]) for other in files)]
        return self.skips_in({*files, *above, *self.imports.test_support(files)})

    def test_files(self, files: Iterable[str]) -> list[str]:
        """Those that may hold tests, whatever pytest makes of them."""
        return [file for file in files if looks_like_tests(file) or b"def test" in self.tree.peek(file)]

    def diff(self, patch: Sequence[Skip] | Patch) -> bytes:
        """As `git apply` takes it."""
        contents = patch if isinstance(patch, dict) else self.patcher.lift(patch)
        return diff(self.tree, contents, git.prefix(self.root)) if contents else b""

    def commits(self, skips: Sequence[Skip]) -> dict[str, Commit]:
        """The commit that wrote each skip, where there is one."""
        lines = defaultdict(list)
        for skip in skips:
            lines[skip.file].append(skip.line)
        with ThreadPoolExecutor() as pool:
            blamed = dict(zip(lines, pool.map(partial(git.blame, self.root), lines, lines.values()), strict=True))
        return {skip.id: blamed[skip.file][skip.line] for skip in skips if skip.line in blamed[skip.file]}
