"""What the recorder says of the ordinary suite, as a census of each file."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from unskip.model.evidence import Census, Failure, State, Stop
from unskip.model.skips import Reach, Skip
from unskip.project.tree import Tree

DESELECTED = Stop("deselected", "the job's options or hooks leave it out")


@dataclass(frozen=True, slots=True)
class Tested:
    status: Literal["passed", "failed", "skipped", "xfailed"]
    seconds: float = 0
    message: str = ""
    detail: str = ""
    reruns: int = 0
    entered: bool = True
    returned: str = ""
    """The early return that it left by."""


def file_stop(file: str, state: State, message: str) -> Stop | None:
    if state == "error":
        return Stop("not collected", f"its file cannot be imported: {message}", file, 1)
    if state == "skipped":
        return Stop("skipped", message)
    return Stop("not collected", "pytest does not collect its file") if state == "absent" else None


def exits(skips: Iterable[Skip], reaches: Mapping[str, Reach]) -> list[dict[str, Any]]:
    """The early returns, as the recorder wants them."""
    return [
        {
            "skip": skip.id,
            **{name: getattr(skip, name) for name in ("file", "holder", "line", "end_line", "settled")},
            "callers": [(skip.file, skip.holder), *reaches[skip.id].callers],
        }
        for skip in skips
        if is_exit(skip)
    ]


def is_exit(skip: Skip) -> bool:
    return skip.idiom == "early-return" and skip.name == "return"


def has_no_check_left(skip: Skip, function: str, source: bytes) -> bool:
    """A helper's return leaves a test dark only if the test asserts nothing itself."""
    if skip.target.rpartition(".")[2] == function:
        return True
    name = re.escape(function).encode()
    body = re.search(rb"^([ \t]*)(?:async )?def %b\(.*?(?=^\1[^\s)#]|\Z)" % name, source, re.M | re.S)
    return body is None or not re.search(rb"\bassert|\braises\b", body[0].replace(skip.target.encode(), b""))


def census(
    file: str,
    state: tuple[State, str],
    tested: Mapping[str, Tested],
    *,
    deselected: Collection[str],
    pending: Collection[str],
    bodies: Sequence[tuple[str, int]],
    importing: float,
    skips: Mapping[str, Skip],
    tree: Tree,
) -> Census:
    def stop(name: str, test: Tested) -> Stop | None:
        if test.status != "passed":
            return None if test.status == "failed" else Stop(test.status, test.message)
        skip, function = skips.get(test.returned), name.partition("[")[0].rpartition("::")[2]
        if skip and has_no_check_left(skip, function, tree.peek(file)):
            return Stop("returns early", skip.reason or skip.condition, skip.file, skip.line)
        return None if test.entered else Stop("swallowed", "it is reported as passed, but its body never runs")

    failures = {name: Failure(test.message, test.detail) for name, test in tested.items() if test.status == "failed"}
    return Census(
        file,
        state[0],
        file_stop(file, *state),
        {**dict.fromkeys(deselected, DESELECTED), **{name: stop(name, test) for name, test in tested.items()}},
        tuple(bodies),
        {name: round(test.seconds, 4) for name, test in tested.items()},
        failures | ({file: Failure(f"on import: {state[1]}")} if state[0] == "error" else {}),
        {name: test.reruns for name, test in tested.items() if test.reruns},
        importing,
        tuple(pending),
    )


def bodies_by_file(bodies: Iterable[Sequence[Any]], files: Collection[str]) -> dict[str, list[tuple[str, int]]]:
    """Each function goes with its own file, and one from a base class or helper with the first file."""
    found, first = defaultdict(list), min(files, default="")
    for file, line in bodies:
        found[file if file in files else first].append((file, line))
    return found
