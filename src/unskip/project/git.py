"""What git knows of a project. A project need not be in git."""

import os
import subprocess
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path


@dataclass(frozen=True, slots=True)
class Commit:
    id: str
    date: str
    author: str
    subject: str


def output(root: Path, *args: str) -> bytes:
    """The output, or nothing where there is no git or no repository."""
    try:
        return subprocess.run(["git", "--no-optional-locks", *args], cwd=root, capture_output=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        return b""


def listed(root: Path, *which: str) -> list[str]:
    return [os.fsdecode(name) for name in output(root, "ls-files", "-z", *which).split(b"\0") if name]


def prefix(root: Path) -> str:
    """The path from the top of the repository to the root, which `git apply` expects in a diff."""
    return os.fsdecode(output(root, "rev-parse", "--show-prefix")).strip("\n")


def commit(root: Path) -> str:
    return output(root, "rev-parse", "HEAD").decode().strip()


def head(root: Path) -> str:
    """The commit, with `+changes` if a tracked file differs from it."""
    found = commit(root)
    return found + "+changes" * bool(found and output(root, "status", "--porcelain", "--untracked-files=no"))


def blame(root: Path, file: str, lines: list[int]) -> dict[int, Commit]:
    """The commit that wrote each line, looking past moves and changes of white space."""
    ranges = [f"-L{line},{line}" for line in lines]
    said = output(root, "blame", "--line-porcelain", "-w", "-M", *ranges, "--", file)
    commits = {}
    entry: list[str] = []
    for row in said.decode(errors="replace").split("\n"):
        if not row.startswith("\t"):
            entry.append(row)
            continue
        name, _, line = entry[0].split()[:3]
        fields = dict(header.partition(" ")[::2] for header in entry[1:])
        if name.strip("0"):
            date = datetime.fromtimestamp(int(fields["author-time"]), UTC).date().isoformat()
            commits[int(line)] = Commit(name[:10], date, fields["author"], fields["summary"])
        entry = []
    return commits
