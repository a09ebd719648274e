"""The bot's own bare copy of a repository. The token is given to git by its environment, and stored nowhere."""

import base64
import os
import re
import subprocess
import tarfile
import tempfile
from collections.abc import Mapping
from pathlib import Path

from unskip.errors import JobError
from unskip.project import history, settings
from unskip.project.settings import Settings

_ADDRESS = "unskip@users.noreply.invalid"


class Mirror:
    def __init__(self, folder: Path, url: str, token: str) -> None:
        self._folder = folder
        self._url = url
        login = base64.b64encode(f"x-access-token:{token}".encode()).decode()
        self._env = {
            **os.environ,
            "GIT_DIR": str(folder),
            "GIT_TERMINAL_PROMPT": "0",
            "GIT_CONFIG_COUNT": "1",
            "GIT_CONFIG_KEY_0": f"http.{url}.extraHeader",
            "GIT_CONFIG_VALUE_0": f"Authorization: Basic {login}",
            **{
                f"GIT_{who}_{what}": value
                for who in ("AUTHOR", "COMMITTER")
                for what, value in (("NAME", "unskip"), ("EMAIL", _ADDRESS))
            },
        }
        if not (folder / "info/attributes").exists():
            (folder / "info").mkdir(parents=True, exist_ok=True)
            self._git("init", "--quiet", "--bare")
            (folder / "info/attributes").write_text("* -export-ignore -export-subst\n")

    def _git(self, *args: str, data: bytes = b"", env: Mapping[str, str] = {}) -> str:
        done = subprocess.run(
            ["git", *args], cwd=self._folder, env={**self._env, **env}, input=data, capture_output=True
        )
        if done.returncode:
            raise JobError(f"git {args[0]} failed: {' '.join(done.stderr.decode(errors='replace').split())[-300:]}")
        return os.fsdecode(done.stdout).strip("\n")

    def fetch(self, ref: str) -> str:
        """The commit of a branch or a pull request's head, as it is now."""
        self._git("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", self._url, f"+{ref}:{ref}")
        return self._git("rev-parse", ref)

    def branch(self, name: str) -> str:
        """As `fetch`, but empty if there is no such branch."""
        return self.fetch(f"refs/heads/{name}") if self._git("ls-remote", self._url, f"refs/heads/{name}") else ""

    def has(self, commit: str) -> bool:
        return not self._git("cat-file", "--batch-check", data=commit.encode()).endswith("missing")

    def settings(self, commit: str) -> Settings:
        with tempfile.TemporaryDirectory(prefix="unskip-") as folder:
            for name, content in self.contents(commit, ["unskip.toml", "pyproject.toml"]).items():
                if content is not None:
                    Path(folder, name).write_bytes(content)
            return settings.load(Path(folder))

    def contents(self, commit: str, files: list[str]) -> dict[str, bytes | None]:
        return history.contents(self._folder, commit, files)

    def changed(self, base: str, head: str) -> tuple[str, list[str]]:
        """The merge base, and the files that differ from it."""
        start = self._git("merge-base", base, head)
        return start, list(
            filter(None, self._git("diff", "--name-only", "--no-renames", "-z", start, head).split("\0"))
        )

    def archive(self, commit: str, path: Path) -> None:
        self._git("archive", "--format=tar", f"--output={path}", commit)

    def has_only_own_commits(self, tip: str, base: str) -> bool:
        return set(self._git("log", "--format=%ae %ce", f"{base}..{tip}").split()) <= {_ADDRESS}

    def commit(self, base: str, diff: bytes, message: str) -> str:
        with tempfile.TemporaryDirectory(prefix="unskip-") as folder:
            env = {"GIT_INDEX_FILE": os.path.join(folder, "index")}
            self._git("read-tree", base, env=env)
            self._git("apply", "--cached", "--whitespace=nowarn", data=diff, env=env)
            return self._git("commit-tree", self._git("write-tree", env=env), "-p", base, "-m", message)

    def is_same(self, one: str, other: str) -> bool:
        return len(set(self._git("rev-parse", f"{one}^{{tree}}", f"{other}^{{tree}}").split())) == 1

    def push(self, commit: str, branch: str, expected: str) -> None:
        """Fails if someone has pushed since `expected` was read."""
        ref = f"refs/heads/{branch}"
        self._git("push", "--quiet", f"--force-with-lease={ref}:{expected}", self._url, f"{commit}:{ref}")


def unpack(archive: Path, folder: Path) -> None:
    """Leaves out what could pass for unskip's or git's own state, and links that lead outside."""

    def harmless(member: tarfile.TarInfo, target: str) -> tarfile.TarInfo | None:
        if re.search(r"(^|/)\.(git|unskip)(/|$)", member.name, re.IGNORECASE):
            return None
        try:
            return tarfile.data_filter(member, target)
        except tarfile.FilterError:
            return None

    with tarfile.open(archive) as packed:
        packed.extractall(folder, filter=harmless)
    # A link may come to lead outside through one that was made after it.
    for path in [Path(top, name) for top, folders, files in os.walk(folder) for name in (*folders, *files)]:
        if path.is_symlink() and not Path(os.path.realpath(path)).is_relative_to(folder.resolve()):
            path.unlink()
    for step in (["init", "--quiet"], ["add", "--all", "--force", "--intent-to-add"]):
        subprocess.run(["git", *step], cwd=folder, check=True, capture_output=True)
