"""Virtual environments, built with uv. In a registry, each is an image that holds only its folder."""

import os
import re
import shutil
import sys
import tarfile
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from unskip.environments import images, inputs, tools
from unskip.errors import JobError
from unskip.jobs.matrix import IN_ENVIRONMENT
from unskip.model.files import is_conftest, looks_like_tests
from unskip.model.jobs import Job
from unskip.project.tree import Tree

_INCLUDE = re.compile(r"(?:-r|-c|--requirement|--constraint)[\s=]*(?!\w+://)(\S+)")
_LOCAL = re.compile(r"(?P<editable>(?:-e|--editable)[\s=]*)?(?:[\w.-]+ *@ *)?(?P<path>\.[^\s\[;]*|[\w.-]+/[^\s\[;]*)")
_METADATA = ("pyproject.toml", "setup.py", "setup.cfg")


def _uv() -> str:
    from uv import find_uv_bin

    return find_uv_bin()


def base_interpreter(python: str) -> str:
    """The interpreter that an environment is made from."""
    find = ("python", "find", "--system", "--no-project", "--no-config", "--directory", os.path.abspath(os.sep))
    return tools.ask(_uv(), *find, python or sys.executable) or python


def _lines(lines: Iterable[str], root: Path, folder: str, read: set[str]) -> Iterator[str]:
    """The requirements, with those of the files that they include. Those files are added to `read`."""
    for line in map(str.strip, lines):
        if not (included := _INCLUDE.match(line)):
            yield line
        elif (file := os.path.normpath(os.path.join(folder, included[1]))) not in read:
            if not (root / file).is_file() or not (root / file).resolve().is_relative_to(root):
                raise JobError(f"its requirements name {file}, which is no file of the project. Mend them.")
            read.add(file)
            text = (root / file).read_text("utf-8-sig", errors="replace")
            yield from _lines(text.splitlines(), root, os.path.dirname(file), read)


def _is_test(file: str) -> bool:
    return looks_like_tests(file) or is_conftest(file) or bool(re.search(r"(^|[/_])tests?/", file))


class Venv:
    def __init__(self, job: Job, tree: Tree, folder: Path, *, sealed: bool) -> None:
        assert job.setup
        self._setup = setup = job.setup
        self._tree = tree
        self._sealed = sealed
        self._python = job.python or sys.executable
        self._editable = False
        files = inputs.declared(setup.inputs, tree)
        for local in filter(None, map(_LOCAL.match, list(_lines(setup.requirements, tree.root, "", files)))):
            self._editable |= bool(local["editable"])
            inside = inputs.declared([local["path"]], tree)
            # A wheel is made of all but the tests, unless the job says what of.
            is_whole = (tree.root / local["path"]).is_file()
            every = not local["editable"] and not setup.inputs
            metadata = {Path(local["path"], name).as_posix() for name in _METADATA}
            files |= {file for file in inside if is_whole or file in metadata or (every and not _is_test(file))}
        version = job.python or "{}.{}".format(*sys.version_info)
        self.key = inputs.key(tree.root, files, version, setup.requirements, str(tree.root) * self._editable)
        self._home = folder / self.key
        self._draft = folder / f"{self.key}.draft"
        self._remote = f"{setup.registry}:{self.key}"

    def found(self) -> str:
        python = self._home / IN_ENVIRONMENT
        return str(python) if python.exists() else ""

    def _make(self) -> str:
        options = ("--quiet", "--relocatable", "--allow-existing", "--no-project", *["--no-config"] * self._sealed)
        python = base_interpreter(self._python) if self._sealed else self._python  # Not one that the checkout holds.
        tools.do("making its environment", _uv(), "venv", *options, "--python", python, str(self._draft))
        return str(self._draft / IN_ENVIRONMENT)

    def build(self) -> str:
        python, root = self._make(), self._tree.root
        with tempfile.TemporaryDirectory(prefix="unskip-") as scratch:
            source = root
            if not self._editable or self._sealed:  # A build writes beside its source.
                inputs.copy(root, self._tree.everything(), source := Path(scratch, "source"))
                if (root / ".git").exists() and not self._sealed:
                    (source / ".git").symlink_to(root / ".git")  # A version may come from the tags.
            lines = [
                _INCLUDE.sub(lambda m: m[0].replace(m[1], str(source / m[1])), r) for r in self._setup.requirements
            ]
            listed = Path(scratch, "requirements.txt")
            listed.write_text("\n".join(re.sub(r"^(-e|--editable)[\s=]*", "", r) if self._sealed else r for r in lines))
            command = [_uv(), "pip", "install", "--python", python, "--requirement", str(listed)]
            env = None
            if self._sealed:
                from unskip.jobs import seal

                command = [
                    *seal.command(
                        scratch, [_uv(), *seal.installation(base_interpreter(self._python))], [str(self._draft)]
                    ),
                    *command,
                ]
                env = seal.variables(scratch)
            tools.do("installing its requirements", *command, cwd=source, env=env)
        return python

    def pull(self) -> str:
        if not images.pull(self._remote):
            return ""
        container = tools.ask(tools.engine(), "create", self._remote, "none")
        try:
            tools.do("unpacking its environment", tools.engine(), "cp", f"{container}:/env", str(self._draft))
        finally:
            tools.ask(tools.engine(), "rm", container)
            tools.ask(tools.engine(), "rmi", self._remote)
        for link in (self._draft / IN_ENVIRONMENT).parent.glob("python*"):
            link.unlink()  # They lead to the interpreter of the machine that built it.
        return self._make()

    def keep(self) -> None:
        shutil.rmtree(self._home, ignore_errors=True)  # Its interpreter may have been uninstalled.
        self._draft.rename(self._home)

    def discard(self) -> None:
        shutil.rmtree(self._draft, ignore_errors=True)

    def push(self) -> None:
        with tempfile.NamedTemporaryFile(prefix="unskip-", suffix=".tar") as archive:
            with tarfile.open(archive.name, "w") as packed:
                packed.add(self._home, "env")
            tools.do("packing its environment", tools.engine(), "import", archive.name, self._remote)
        images.push(self._remote)
