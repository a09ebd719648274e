"""Evaluates a condition as it would stand on another platform or Python, as far as its text allows."""

import ast
import copy
import operator
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from itertools import product
from typing import Any

from unskip.model.jobs import Facts, Support

UNKNOWN: Any = type("Unknown", (), {})()

_SYSTEMS = {
    "linux": "Linux",
    "darwin": "Darwin",
    "win32": "Windows",
    "freebsd14": "FreeBSD",
    "emscripten": "Emscripten",
}
_SPOKEN = {"darwin": "macOS", "emscripten": "WebAssembly"}
_MACHINES = ("x86_64", "aarch64", "arm64", "ppc64le", "s390x", "i686", "riscv64")
_OPERATORS: dict[type[ast.AST], Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda item, container: item in container,
    ast.NotIn: lambda item, container: item not in container,
    ast.Pow: lambda base, power: base**power if power <= 64 else UNKNOWN,
    ast.Sub: operator.sub,
}
_VERSION_OF = re.compile(r"[\w.]+\((?:(\w+)\.__version__|[\w.]*version\('(\w+)'\))\)")
_VERSION = re.compile(r"(?:[\w.]+\()?'(\d+(?:\.\d+)*)'\)?")
_RELEASE_LEVELS = ("alpha", "beta", "candidate", "final")
_METHODS = ("startswith", "endswith", "lower", "upper")


@cache
def parse(condition: str) -> ast.expr | None:
    try:
        return ast.parse(condition.strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError):
        return None


@cache
def values(facts: Facts) -> dict[str, Any]:
    return {
        "sys.platform": facts.platform,
        "os.name": "nt" if facts.platform == "win32" else "posix",
        "platform.system()": _SYSTEMS.get(facts.platform, UNKNOWN),
        "platform.machine()": facts.machine,
        "sys.maxsize": 2 ** (facts.bits - 1) - 1,
        "platform.architecture()": (f"{facts.bits}bit", ""),
        "sys.byteorder": facts.byteorder,
        "platform.python_implementation()": facts.implementation,
        "sys.implementation.name": facts.implementation.lower(),
        "sys.version_info": facts.version,
        "sys.version_info.major": facts.version[0],
        "sys.version_info.minor": facts.version[1],
    }


def _numbers_near(condition: ast.expr) -> list[int]:
    """A comparison with a version changes its value only beside a number that it names."""
    named = {node.value for node in ast.walk(condition) if isinstance(node, ast.Constant) and type(node.value) is int}
    return sorted({0, *(near for number in named for near in (number, number + 1))})


def neighbours(
    facts: Facts, pythons: Iterable[tuple[int, int]], condition: ast.expr
) -> Iterator[tuple[str, str, Facts]]:
    """Each world that differs from a job's in one fact: its name, that fact, and the world."""
    for platform, system in _SYSTEMS.items():
        yield _SPOKEN.get(platform, system), "platform", replace(facts, platform=platform)
    for machine in _MACHINES:
        yield machine, "machine", replace(facts, machine=machine)
    for bits in (32, 64):
        yield f"{bits}-bit builds", "bits", replace(facts, bits=bits)
    for order in ("big", "little"):
        yield f"{order}-endian machines", "byteorder", replace(facts, byteorder=order)
    for implementation in ("CPython", "PyPy"):
        yield implementation, "implementation", replace(facts, implementation=implementation)
    for (major, minor), micro in product(pythons, _numbers_near(condition)):
        yield f"Python {major}.{minor}", "version", replace(facts, version=(major, minor, micro))


def evaluate(node: ast.AST | None, known: Mapping[str, Any]) -> Any:
    """The value, or UNKNOWN."""
    try:
        return _evaluate(node, known)
    except (TypeError, ValueError, LookupError, AttributeError):
        return UNKNOWN


def _evaluate(node: ast.AST | None, known: Mapping[str, Any]) -> Any:
    def of(*nodes: ast.AST) -> list[Any]:
        found = [evaluate(inner, known) for inner in nodes]
        if any(value is UNKNOWN for value in found):
            raise ValueError
        return found

    match node:
        case ast.Constant(value):
            return value
        case ast.Attribute() | ast.Call() if ast.unparse(node) in known:
            return known[ast.unparse(node)]
        case ast.Tuple(elements) | ast.List(elements) | ast.Set(elements):
            return tuple(of(*elements))
        case ast.UnaryOp(ast.Not(), operand):
            return not of(operand)[0]
        case ast.BoolOp(kind, operands):
            found = [evaluate(operand, known) for operand in operands]
            decisive = isinstance(kind, ast.Or)
            if any(value is not UNKNOWN and bool(value) == decisive for value in found):
                return decisive
            return UNKNOWN if any(value is UNKNOWN for value in found) else not decisive
        case ast.Compare(left, kinds, rights):
            sides = of(left, *rights)
            return all(_OPERATORS[type(kind)](*sides[at : at + 2]) for at, kind in enumerate(kinds))
        case ast.BinOp(left, kind, right):
            return _OPERATORS[type(kind)](*of(left, right))
        case ast.Slice(lower, upper, None):
            return slice(*(of(bound)[0] if bound else None for bound in (lower, upper)))
        case ast.Subscript(whole, index):
            return operator.getitem(*of(whole, index))
        case ast.Call(ast.Attribute(owner, method), given) if method in _METHODS:
            return getattr(of(owner)[0], method)(*of(*given))
    return UNKNOWN


def is_false(condition: str, facts: Facts) -> bool:
    value = evaluate(parse(condition), values(facts))
    return value is not UNKNOWN and not value


def never_again(condition: str, support: Support) -> str:
    """What keeps a condition from ever holding again, if the project's lower bounds do."""
    tree = parse(condition)
    if tree is None:
        return ""
    bounded = _Bounded(support.packages)
    tree = bounded.visit(copy.deepcopy(tree))
    if bounded.used and evaluate(tree, {}) is False:
        return f"the project requires {bounded.used}"
    if support.python is None or "sys.version_info" not in condition:
        return ""
    names = ("sys.version_info", "sys.version_info.major", "sys.version_info.minor")
    possible = (dict(zip(names, (version, *version), strict=False)) for version in _versions(tree, support.python))
    if all(evaluate(tree, known) is False for known in possible):
        return "the project requires Python {}.{}".format(*support.python)
    return ""


def _versions(condition: ast.expr, oldest: tuple[int, int]) -> Iterator[tuple[int | str, ...]]:
    """From the oldest on, a `sys.version_info` for each value that the condition could take."""
    near = _numbers_near(condition)
    minors = [oldest, *(pair for pair in product({oldest[0], oldest[0] + 1}, near) if pair > oldest)]
    is_fine = any(isinstance(node, ast.Constant) and node.value in _RELEASE_LEVELS for node in ast.walk(condition))
    releases = [(), *(product(_RELEASE_LEVELS, near) if is_fine else [("final", 0)])]
    return ((*minor, micro, *release) for minor, micro, release in product(minors, near, releases))


class _Bounded(ast.NodeTransformer):
    """Settles comparisons such as `Version(numpy.__version__) < Version("1.20")`."""

    def __init__(self, bounds: Mapping[str, tuple[int, ...]]) -> None:
        self._bounds = bounds
        self.used = ""

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        package = _VERSION_OF.fullmatch(ast.unparse(node.left))
        literal = _VERSION.fullmatch(ast.unparse(node.comparators[0]))
        if not package or not literal or len(node.ops) > 1 or not (bound := self._bounds.get(package[1] or package[2])):
            return node
        oldest, named = ((*version, 0, 0, 0)[:4] for version in (bound, map(int, literal[1].split("."))))
        kind = type(node.ops[0])
        if oldest < named or (oldest == named and kind not in (ast.Lt, ast.GtE)):
            return node
        self.used = f"{package[1] or package[2]} {'.'.join(map(str, bound))}"
        return ast.Constant(kind in (ast.Gt, ast.GtE, ast.NotEq))
