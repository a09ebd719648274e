"""The files that differ from an earlier commit."""

import os
import subprocess
from pathlib import Path

from unskip.errors import UnskipError
from unskip.project import git


def merge_base(root: Path, ref: str) -> str:
    """Empty where nothing has been committed yet."""
    if not git.output(root, "rev-parse", "--git-dir"):
        raise UnskipError(f"{root} is not in a git repository, so there is no base to compare with.")
    if found := git.output(root, "merge-base", "--end-of-options", ref, "HEAD").decode().strip():
        return found
    if ref == "HEAD":
        return ""
    if git.output(root, "rev-parse", "--is-shallow-repository").strip() == b"true":
        raise UnskipError(
            f'This is a shallow clone, and it does not reach back to {ref}. Run "git fetch --unshallow", '
            "or give actions/checkout `fetch-depth: 0`."
        )
    if git.output(root, "rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}"):
        raise UnskipError(f"{ref} shares no history with this checkout. Name the branch that it is to be merged into.")
    raise UnskipError(f'git knows no commit "{ref}". Fetch it, or name another with --base.')


def changed(root: Path, commit: str, *, untracked: bool) -> list[str]:
    differing = git.output(root, "diff", "--name-only", "--no-renames", "--relative", "-z", commit) if commit else b""
    new = [*(() if commit else git.listed(root)), *(git.listed(root, "--others", "--exclude-standard") * untracked)]
    return sorted({*map(os.fsdecode, filter(None, differing.split(b"\0"))), *new})


def contents(root: Path, commit: str, files: list[str]) -> dict[str, bytes | None]:
    """None for a file that the commit does not have."""
    names = [file for file in files if "\n" not in file] if commit else []
    prefix = git.prefix(root)
    asked = b"".join(os.fsencode(f"{commit}:{prefix}{file}\n") for file in names)
    said = subprocess.run(["git", "cat-file", "--batch"], cwd=root, input=asked, capture_output=True, check=True).stdout
    found, at = dict[str, bytes | None].fromkeys(files), 0
    for file in names:
        header = said[at : (at := said.index(b"\n", at) + 1)].split()
        if header[-1].isdigit():
            found[file] = said[at : at + int(header[-1])] if header[-2] == b"blob" else None
            at += int(header[-1]) + 1
    return found
