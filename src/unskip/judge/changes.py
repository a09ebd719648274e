"""Compares the skips of two versions. Moving code, renaming it and reformatting it are no change."""

import ast
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from unskip.judge import kinds, worlds
from unskip.model.changes import Change, Dimmed
from unskip.model.evidence import Census, Stop
from unskip.model.skips import Skip

Key = Callable[[Skip], Hashable]
_OF_THE_PROJECT = ("wrapper", "helper", "row", "custom-mark")


@dataclass(frozen=True)
class Side:
    skips: Sequence[Skip]
    has: Callable[[str, str], bool]
    """Whether it has a file, and in that a function or class by this qualified name. An empty name is the file."""


def _plain(code: str) -> str:
    parsed = worlds.parse(code)
    return ast.unparse(parsed) if parsed else re.sub(r"""[\s"']|,(?=\s*[)\]])""", "", code)


def _sense(skip: Skip, *, as_written: bool = False) -> Hashable:
    name = skip.name.rpartition(".")[2] if skip.idiom in _OF_THE_PROJECT else ""
    condition = _plain(skip.condition if as_written else skip.expanded)
    return skip.effect, name, condition, frozenset(map(_plain, skip.parts)), skip.idiom == "parameter"


def _pair(old: list[Skip], new: list[Skip], key: Key, other: Key | None = None) -> list[tuple[Skip, Skip]]:
    """Takes the pairs out of both lists. A key of None matches nothing."""
    waiting: dict[Hashable, list[Skip]] = defaultdict(list)
    for skip in reversed(old):
        waiting[key(skip)].append(skip)
    waiting.pop(None, None)
    pairs = [(waiting[found].pop(), skip) for skip in new if waiting.get(found := (other or key)(skip))]
    for side, taken in ((old, {id(pair[0]) for pair in pairs}), (new, {id(pair[1]) for pair in pairs})):
        side[:] = [skip for skip in side if id(skip) not in taken]
    return pairs


def compare(before: Side, after: Side, require: Collection[str]) -> list[Change]:
    old, new = list(before.skips), list(after.skips)

    def where(skip: Skip) -> Hashable:
        return skip.pattern if skip.idiom.endswith("-entry") else (skip.file, skip.target, skip.pattern)

    def left(other: Side) -> Callable[[Skip], bool]:
        """Whether the skip's test is not in that place on the other side."""

        def is_elsewhere(skip: Skip) -> bool:
            if skip.idiom.endswith("-entry"):
                return "::" in skip.pattern and not other.has(skip.pattern.partition("::")[0], "")
            return not other.has(skip.file, skip.target)

        return is_elsewhere

    def among_the_moved(key: Key) -> list[tuple[Skip, Skip]]:
        gone, came = left(after), left(before)
        return _pair(old, new, lambda s: key(s) if gone(s) else None, lambda s: key(s) if came(s) else None)

    def name(skip: Skip) -> tuple[str, str]:
        return skip.target.rpartition(".")[2], skip.pattern.partition("::")[2] or skip.pattern

    _pair(old, new, lambda skip: (where(skip), _sense(skip), skip.reason))
    _pair(old, new, lambda skip: (where(skip), _sense(skip)))
    among_the_moved(lambda skip: (name(skip), _sense(skip)))
    among_the_moved(lambda skip: (name(skip), _sense(skip, as_written=True)))
    among_the_moved(
        lambda skip: (_sense(skip), skip.reason, skip.comment, skip.idiom, bool(skip.target), name(skip)[1])
    )
    edited = _pair(old, new, lambda skip: (where(skip), skip.name, skip.reason))
    edited += _pair(old, new, lambda skip: (where(skip), skip.idiom == "parameter"))
    edited += among_the_moved(name)
    changes = [Change(_direction(*pair), pair[1], pair[0]) for pair in edited]
    changes += _rescoped(old, new)
    return sorted((_judged(change, require) for change in changes), key=lambda c: (c.skip.file, c.skip.line))


def _rescoped(old: list[Skip], new: list[Skip]) -> Iterator[Change]:
    """A skip that moves from a test to its class is widened, and one that moves the other way is narrowed."""
    by_file, used = defaultdict(list), set[str]()
    for skip in old:
        by_file[skip.file].append(skip)
    for skip in new:
        wider = [
            other for other in by_file[skip.file] if _encloses(other, skip) and _direction(other, skip) == "narrowed"
        ]
        within = [other for other in by_file[skip.file] if _encloses(skip, other)]
        used.update(other.id for other in wider or within)
        yield Change("narrowed" if wider else "widened" if within else "added", skip, next(iter(wider or within), None))
    yield from (Change("removed", skip) for skip in old if skip.id not in used)


def _encloses(outer: Skip, inner: Skip) -> bool:
    if outer.idiom.endswith("-entry") or inner.idiom.endswith("-entry"):
        return outer.idiom == inner.idiom and outer.pattern in inner.pattern
    if outer.idiom == "parameter" or outer.pattern:
        return False
    if outer.target == inner.target:
        return inner.idiom == "parameter"
    return not outer.target or inner.target.startswith(outer.target + ".")


def _direction(old: Skip, new: Skip) -> Literal["widened", "narrowed"]:
    """It is narrowed only if that can be seen."""
    if (old.effect, new.effect) == ("xfail", "skip"):
        return "widened"
    if old.idiom in _OF_THE_PROJECT and old.name == new.name and old.parts and new.parts:
        ours, theirs = ({*map(_plain, skip.parts)} for skip in (new, old))
        is_allow_list = re.search("only|run_on|unless|requir", old.name, re.IGNORECASE)
        if ours != theirs:
            return "narrowed" if (ours > theirs if is_allow_list else ours < theirs) else "widened"
    if not old.expanded and old.idiom not in _OF_THE_PROJECT:
        return "narrowed"
    conditions = worlds.parse(new.expanded), worlds.parse(old.expanded)
    return "narrowed" if conditions[0] and conditions[1] and _implies(conditions[0], conditions[1]) else "widened"


def _implies(one: ast.expr, other: ast.expr) -> bool:
    if len(alternatives := _alternatives(one)) > 1:
        return all(_implies(each, other) for each in alternatives)
    if isinstance(other, ast.BoolOp) and isinstance(other.op, ast.And):
        return all(_implies(one, each) for each in other.values)
    if isinstance(one, ast.BoolOp) and any(_implies(each, other) for each in one.values):
        return True
    if len(alternatives := _alternatives(other)) > 1:
        return any(_implies(one, each) for each in alternatives)
    return ast.dump(_alternatives(one)[0]) == ast.dump(alternatives[0])


def _alternatives(node: ast.expr) -> list[ast.expr]:
    match node:
        case ast.BoolOp(ast.Or(), operands):
            return operands
        case ast.Compare(left, [ast.In()], [ast.Tuple(many) | ast.List(many) | ast.Set(many)]) if many:
            return [ast.Compare(left, [ast.Eq()], [each]) for each in many]
    return [node]


def _judged(change: Change, require: Collection[str]) -> Change:
    skip = change.skip
    if change.kind not in ("added", "widened"):
        return change
    if "reason" in require and not (re.search(r"\w", skip.reason + skip.comment) or skip.idiom == "importorskip"):
        return replace(change, fault="it gives no reason")
    # What is missing, slow or so by design is no bug to track.
    if "issue" in require and not skip.issues and not kinds.kinds(skip):
        return replace(change, fault="it cites no issue")
    return change


def stopped(
    before: Mapping[str, Census], after: Mapping[str, Census], is_defined: Callable[[str], bool]
) -> Iterator[tuple[str, str, Stop]]:
    """The tests that ran on one job and no longer do, each with its file and cause. Deleting a test is no such case."""
    for file in before.keys() & after.keys():
        now = after[file]
        functions = {test.partition("[")[0] for test in now.tests}
        for test in (test for test, stop in before[file].tests.items() if not stop and test not in now.pending):
            if test in now.tests:
                stop = now.tests[test]
            else:
                is_lost = test.partition("[")[0] not in functions and is_defined(test)
                stop = (now.stop or Stop("not collected", "pytest no longer finds it")) if is_lost else None
            yield from [(test, file, stop)] if stop else []


def judged(test: Dimmed, require: Collection[str]) -> Dimmed:
    return replace(test, fault="it runs on no job") if test.is_dark and "no-new-dark" in require else test
