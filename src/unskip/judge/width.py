"""Rule 7: evidence speaks only for the jobs it ran on."""

import ast
import re
from collections.abc import Collection, Iterator, Sequence

from unskip.judge import kinds, places, worlds
from unskip.judge.case import Known
from unskip.model.skips import Instance, Skip

_ARGUMENT = re.compile(r"\bargument\.(\w+)")
_A_FLAG = re.compile(
    r"""(\.get \( ?|\[ ?)["'](skip|xfail)\w*["']|\b(argument|self|cls)\.(\w+\.)*_?(skip|xfail)\w*\b(?! ?\()"""
)
"""A key, attribute or argument by which a table's row or a subclass asks to be skipped."""
_RANGES = (ast.Lt, ast.LtE, ast.Gt, ast.GtE)


def beyond_the_jobs(
    skip: Skip,
    jobs: Sequence[Known],
    pythons: Sequence[tuple[int, int]],
    parts: Collection[int],
    keeping: Sequence[Known],
    tests: Sequence[Instance],
) -> str:
    """What the skip covers that these jobs, on which it applies, do not show. Empty if nothing."""
    for place, source in places.unmet(skip, jobs, pythons, keeping):
        return f"its {source} points to {place}, and no job stands for that"
    for number, part in enumerate(skip.parts):
        if number not in parts:
            return f"`{part}` in it held on no job"
    if kinds.asks_for_something(skip) or (skip.idiom == "runner-entry" and skip.condition):
        return f"`{skip.name}` also covers cases that no job shows"
    if not skip.expanded:
        return ""
    if _A_FLAG.search(f"{skip.expanded} ; {skip.condition}"):
        return f"`{skip.condition}` only obeys a flag that is set elsewhere, perhaps for a place where no job runs"
    condition = worlds.parse(skip.expanded)
    if condition is None:
        return "unskip cannot read its condition, which may hold where no job runs"
    if elsewhere := list(dict.fromkeys(_worlds(condition, jobs, pythons))):
        return f"its condition also holds on {', '.join(elsewhere[:3])}, where no job runs"
    known = worlds.values(next(job.facts for job in jobs if job.facts))
    shown = {value for job in jobs for value in (job.job.name, *job.job.env.values())}
    listed = {name for name in _ARGUMENT.findall(skip.expanded) if all(test.is_listed(name) for test in tests)}
    is_open = _is_open(condition, known, listed, positive=True)
    if is_open or _alternatives(condition, known, shown, positive=True) > len(skip.parts):
        return f"`{skip.condition or skip.name}` also covers cases that no job shows"
    return ""


def _worlds(condition: ast.expr, jobs: Sequence[Known], pythons: Sequence[tuple[int, int]]) -> Iterator[str]:
    mentioned = {ast.unparse(node) for node in ast.walk(condition) if isinstance(node, (ast.Attribute, ast.Call))}
    ran = [job.facts for job in jobs if job.facts]
    for facts in ran:
        here = worlds.values(facts)
        for name, fact, world in worlds.neighbours(facts, pythons, condition):
            there = worlds.values(world)
            covered = any(
                other.version[:2] == world.version[:2]
                if fact == "version"
                else getattr(other, fact) == getattr(world, fact)
                for other in ran
            )
            # `os.name == "posix"` is about the platform, even between two that share that name.
            about = {key for key in here if here[key] != there[key]} | ({"os.name"} if fact == "platform" else set())
            if not covered and about & mentioned and worlds.evaluate(condition, there) is not False:
                yield name


def _alternatives(node: ast.expr, known: dict[str, object], shown: set[str], *, positive: bool) -> int:
    """How many alternatives the condition has that only a run can tell apart."""
    if worlds.evaluate(node, known) is not worlds.UNKNOWN:
        return 0
    match node:
        case ast.UnaryOp(ast.Not(), operand):
            return _alternatives(operand, known, shown, positive=not positive)
        case ast.BoolOp(kind, operands):
            operands = [operand for operand in operands if worlds.evaluate(operand, {}) is worlds.UNKNOWN]
            least = int(isinstance(kind, ast.Or) == positive and len(operands) > 1)
            return sum(max(least, _alternatives(operand, known, shown, positive=positive)) for operand in operands)
        case ast.Compare(_, [ast.In()], [ast.Tuple(many) | ast.List(many) | ast.Set(many)]) if positive:
            each_a_job = all(isinstance(element, ast.Constant) and element.value in shown for element in many)
            return len(many) if len(many) > 1 and not each_a_job else 0
    return 0


def _is_open(node: ast.expr, known: dict[str, object], listed: set[str], *, positive: bool) -> bool:
    """Whether it holds for "all but" something, or for a range, of which a job shows one case."""
    if worlds.evaluate(node, known) is not worlds.UNKNOWN:
        return False
    match node:
        case ast.UnaryOp(ast.Not(), operand):
            return _is_open(operand, known, listed, positive=not positive)
        case ast.BoolOp(_, operands):
            return any(_is_open(operand, known, listed, positive=positive) for operand in operands)
    text = ast.unparse(node)
    # A test's parameters take every value that they can take here, unless a hook chose them or they name a device.
    names = set(_ARGUMENT.findall(text))
    of_parameters = names and names <= listed and not any(place.is_in(kinds.spaced(text)) for place in places.PLACES)
    if of_parameters and "argument.self" not in text and "argument.request.config" not in text:
        return False
    if not isinstance(node, ast.Compare):
        return not positive
    kind = node.ops[0]
    if isinstance(kind, ast.In) and not isinstance(node.left, ast.Constant):
        return not positive or not isinstance(node.comparators[0], (ast.Tuple, ast.List, ast.Set))
    return isinstance(kind, _RANGES) or isinstance(kind, (ast.NotEq, ast.NotIn, ast.IsNot)) == positive
