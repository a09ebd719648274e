"""The skips that the user names: PATH or FILE:LINE."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from unskip.errors import UnskipError
from unskip.model.skips import Problem, Skip


@dataclass(frozen=True, slots=True)
class Target:
    path: str
    """Relative to the root, and empty for the root itself."""
    line: int | None = None

    def holds(self, file: str) -> bool:
        return not self.path or file == self.path or file.startswith(self.path + "/")


def parse(word: str, root: Path) -> Target:
    site = re.fullmatch(r"(.+):(\d+)", word)
    name, line = (site[1], int(site[2])) if site else (word, None)
    path = Path(os.path.realpath(name))
    if not path.exists():
        advice = "Name a file, a folder or FILE:LINE."
        if "::" in word:
            advice = f'Find the skips on a test with "unskip why {word}".'
        raise UnskipError(f"{name} does not exist. {advice}")
    if not path.is_relative_to(root) and os.path.islink(name):
        path = Path(name).absolute().parent.resolve() / os.path.basename(name)
    if not path.is_relative_to(root):
        raise UnskipError(f"{name} is outside the project at {root}. Run unskip from inside its project.")
    return Target("" if path == root else path.relative_to(root).as_posix(), line)


def files_under(targets: Sequence[Target], files: Sequence[str]) -> list[str]:
    for target in targets or [Target("")]:
        if not any(map(target.holds, files)):
            raise UnskipError(
                f"{target.path or 'This project'} holds no Python file or list of tests to look at. unskip passes "
                "over what git ignores, environments and build folders. Declare a list under `lists` in the settings."
            )
    return [file for file in files if not targets or any(target.holds(file) for target in targets)]


def select(targets: Sequence[Target], skips: Sequence[Skip], problems: Sequence[Problem]) -> list[Skip]:
    chosen = set()
    for target in targets or [Target("")]:
        here = [skip for skip in skips if target.holds(skip.file)]
        if target.line is not None:
            here = [skip for skip in here if skip.line <= target.line <= skip.end_line]
            for problem in problems if not here else ():
                if problem.file == target.path:
                    raise UnskipError(f"{problem.file}:{problem.line} {problem.message}. Mend it, and run again.")
            if not here:
                raise UnskipError(f'{target.path}:{target.line} holds no skip. See "unskip list {target.path}".')
            narrowest = min(skip.end_line - skip.line for skip in here)
            here = [skip for skip in here if skip.end_line - skip.line == narrowest]
        chosen |= {skip.id for skip in here}
    return [skip for skip in skips if skip.id in chosen]


@dataclass(frozen=True, slots=True)
class Filter:
    """A skip must match one value of each list that has any."""

    idioms: Sequence[str] = ()
    names: Sequence[str] = ()
    reasons: Sequence[str] = ()
    issues: Sequence[str] = ()

    def admits(self, skip: Skip) -> bool:
        said = f"{skip.reason} {skip.comment}".lower()
        numbers = {issue_number(issue) for issue in skip.issues}
        tests = (
            [skip.idiom == idiom for idiom in self.idioms],
            [fnmatchcase(f".{skip.name}", f"*.{name.removeprefix('@')}") for name in self.names],
            [reason.lower() in said for reason in self.reasons],
            [issue_number(issue) in numbers for issue in self.issues],
        )
        return all(any(results) for results in tests if results)


def issue_number(issue: str) -> str:
    return "".join(re.findall(r"\d+", issue.partition("#issuecomment")[0])[-1:])
