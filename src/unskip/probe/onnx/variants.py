"""The variants of a case: how they are written, and the search for the widest that passes.

A dynamic variant is a set of (input, dimension). A constant one is a set of (input, WHOLE).
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

Variant = frozenset[tuple[int, int]]
WHOLE = -1
WRONG = "wrong result: "
KINDS = ("static", "dynamic", "constant")


def widest(kind: str, dimensions: Sequence[Sequence[int]], tensors: Sequence[bool]) -> Variant:
    if kind == "dynamic":
        return frozenset((number, one) for number, some in enumerate(dimensions) for one in some)
    return frozenset((number, WHOLE) for number, is_tensor in enumerate(tensors) if is_tensor and kind == "constant")


def _of_input(variant: Variant, number: int) -> Variant:
    return frozenset(part for part in variant if part[0] == number)


def write(kind: str, variant: Variant, full: Variant, inputs: int) -> str:
    """In onnx-mlir's grammar, where -1 is all: `0:-1|1:0,1` for dimensions, and `0,2` for constants."""
    numbers = sorted({number for number, _ in variant})
    if kind != "dynamic":
        return "-1" if variant and len(numbers) == inputs else ",".join(map(str, numbers))
    if variant == full:
        return "-1:-1"

    def dimensions(number: int) -> str:
        own = _of_input(variant, number)
        return "-1" if own == _of_input(full, number) else ",".join(str(one) for _, one in sorted(own))

    return "|".join(f"{number}:{dimensions(number)}" for number in numbers)


def read(text: str, full: Variant) -> Variant:
    """What the text names of `full`. An input or a dimension that the case lacks counts for nothing."""
    groups = (
        [group.split(":") for group in text.split("|")] if ":" in text else [[n, "-1"] for n in text.split(",") if n]
    )
    named = {(int(number), int(one)) for number, some in groups for one in some.split(",") if one}
    return frozenset(p for p in full if not named.isdisjoint((p, (p[0], WHOLE), (WHOLE, p[1]), (WHOLE, WHOLE))))


def test_id(fingerprint: str, case: str, kind: str, text: str) -> str:
    return f"{fingerprint}::{case}[{kind}{' ' * bool(text)}{text}]"


def parts_of(test: str) -> tuple[str, str, str]:
    """The case, the kind and the variant's text."""
    case, _, rest = test.partition("::")[2].rpartition("[")
    kind, _, text = rest[:-1].partition(" ")
    return case, kind, text


class UntriedError(Exception):
    """What `best`'s caller raises where it has no answer yet. It asks again once it has."""


def best(
    kind: str,
    dimensions: Sequence[Sequence[int]],
    tensors: Sequence[bool],
    passes: Callable[[str, str], bool],
    start: str = "",
) -> str | None:
    """The widest variant of a kind that passes, as text. `start` is one that is known to, and that it must hold."""
    if kind == "static":
        return "" if passes(kind, "") else None
    full = widest(kind, dimensions, tensors)

    def works(variant: Variant) -> bool:
        return passes(kind, write(kind, variant, full, len(tensors)))

    found = full
    if full and not works(full):
        # Constants can mend a case that fails as it is. Fewer symbolic dimensions only come closer to it.
        is_hopeless = kind == "dynamic" and not start and not passes("static", "")
        found = frozenset() if is_hopeless else _search(full, read(start, full), works)
    return write(kind, found, full, len(tensors)) if found else None


def _search(full: Variant, found: Variant, works: Callable[[Variant], bool]) -> Variant:
    """Adds whole inputs, lowest first, then single dimensions. So it takes about as many runs as there are of those."""
    wholes = [_of_input(full, number) for number in sorted({number for number, _ in full})]
    for steps in (wholes, [frozenset([part]) for part in sorted(full)]):
        for step in steps * 2:  # What failed by itself may pass beside what was added after it.
            if not step <= found and works(found | step):
                found |= step
        if steps is wholes and not found:  # Some inputs pass only together, as the two sides of a sum can.
            found = next((full - one for one in reversed(wholes) if full - one and works(full - one)), found)
    return found
