"""`check`: what a change does to the skips, from the source of the files that it touches."""

import re
from collections.abc import Callable, Collection, Mapping
from functools import cache

from unskip.engine.workspace import Workspace
from unskip.judge import changes
from unskip.judge.changes import Side
from unskip.model.changes import Review
from unskip.model.files import is_conftest, is_test_code, looks_like_tests
from unskip.model.skips import Problem
from unskip.scan.describe import qualified
from unskip.scan.units import Unit, units


def review(workspace: Workspace, base: str, before: Mapping[str, bytes | None]) -> tuple[Review, list[Problem]]:
    """`before` holds each changed file as the base has it."""
    earlier = workspace.with_contents(before)
    files = {*before, *(user for file in before for user in _users(file, earlier, workspace))}
    sides = [Side(each.skips_in(files.intersection(each.tree.sources)), lookup(each)) for each in (earlier, workspace)]
    found = changes.compare(sides[0], sides[1], workspace.settings.check.require)
    return Review(base, found), workspace.problems_in(files)


def lookup(workspace: Workspace) -> Callable[[str, str], bool]:
    """Whether the project has a file, and in it a function or class."""
    files = set(workspace.tree.files)

    @cache
    def targets(file: str) -> Collection[str]:
        module = workspace.scanner.modules.readable(file) if file.endswith(".py") else None
        found = module.document.find("[(function_definition) (class_definition)] @it").get("it", []) if module else []
        return set(map(qualified, found))

    return lambda file, target: file in files and (not target or target in targets(file))


def _users(file: str, earlier: Workspace, now: Workspace) -> set[str]:
    """The files that use a mark, decorator or constant whose definition in this file has changed."""
    sources = [each.tree.peek(file) for each in (earlier, now)]
    speaks = any(re.search(rb"[sS]kip|xfail", source) for source in sources)
    if not file.endswith(".py") or not speaks or not (is_test_code(file) or any(b"test" in s for s in sources)):
        return set()
    (old, _), (new, every) = (_definitions(file, each) for each in (earlier, now))
    names = {name for name in old.keys() & new.keys() if old[name] != new[name] and not re.match("[tT]est", name)}
    while more := {unit.top for unit in every if not unit.mentions.isdisjoint(names)} - names:
        names |= more
    names = {name for name in names if not re.match("[tT]est", name) or not looks_like_tests(file)}
    if is_conftest(file) and any(name.startswith("pytest_") for name in names):
        # A hook may have begun to skip by a mark.
        texts = (set(re.findall(r"""["'](\w+)["']""", "".join(side.values()))) for side in (old, new))
        names |= {f"mark.{word}" for word in set.symmetric_difference(*texts)}
    words = [name.encode() for name in names]
    stem = file.removesuffix(".py").removesuffix("/__init__").rpartition("/")[2].encode()
    others = ((other, now.tree.peek(other)) for other in now.tree.modules if words and is_test_code(other))
    return {
        other
        for other, source in others
        if (stem in source or is_conftest(file) or not looks_like_tests(file)) and any(word in source for word in words)
    }


def _definitions(file: str, workspace: Workspace) -> tuple[dict[str, str], list[Unit]]:
    """The text behind each top-level name, less its layout."""
    module = workspace.scanner.modules.readable(file) if file in workspace.tree.files else None
    if module is None:
        return {}, []
    lines, texts = module.document.data.decode().split("\n"), dict[str, str]()
    every = list(units(module.document, module.document.root))
    for unit in every:
        text = "".join(lines[unit.lines.start - 1 : unit.lines.stop - 1])
        texts[unit.top] = texts.get(unit.top, "") + "".join(text.replace("'", '"').split())
    return texts, every
