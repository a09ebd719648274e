"""Splits work into shards, longest first, the same way on every machine."""

import hashlib
import heapq
from collections import defaultdict
from collections.abc import Iterable

from unskip.model.runs import Portion
from unskip.model.skips import Skip

Durations = dict[str, dict[str, float]]
"""Seconds by file, then by the name of a test function or skip. The empty name is what the file itself costs."""
_FINEST = 10
"""A file is cut by name if it takes more than this fraction of a shard."""


def name_of(test: str) -> str:
    return test.partition("::")[2].partition("[")[0] or "*"


def name_of_skip(skip: Skip) -> str:
    """Skips that are stacked on one test share it."""
    return skip.target or skip.pattern or "*"


def summed(every: Iterable[Durations]) -> Durations:
    total: Durations = defaultdict(lambda: defaultdict(float))
    for durations in every:
        for file, names in durations.items():
            for name, seconds in names.items():
                total[file][name] += seconds
    return total


def expected(sizes: Durations, known: Durations) -> Durations:
    """A file with no durations is taken to go at the pace of the others, for its size."""
    measured = sorted(sizes.keys() & known.keys())
    seconds, size = (sum(sum(each[file].values()) for file in measured) for each in (known, sizes))
    pace = seconds / size if seconds and size else 1
    return {file: known.get(file) or {name: n * pace for name, n in sizes[file].items()} for file in sorted(sizes)}


def split(work: Durations, count: int) -> tuple[list[list[Portion]], str]:
    """The portions of each shard, and a digest of the split."""
    largest = sum(sum(names.values()) for names in work.values()) / count / _FINEST
    units: list[tuple[float, str, str]] = []
    for file, names in work.items():
        parts = [(seconds, file, name) for name, seconds in names.items() if name]
        is_cut = (
            count > 1 and len(parts) > 1 and sum(seconds for seconds, _, _ in parts) > max(largest, names.get("", 0))
        )
        units += parts if is_cut else [(sum(names.values()), file, "")]
    loads = [(0.0, 0, number) for number in range(count)]
    given: dict[str, dict[int, dict[str, float]]] = defaultdict(lambda: defaultdict(dict))
    for seconds, file, name in sorted(units, key=lambda unit: (-unit[0], unit[1:])):
        load, taken, number = heapq.heappop(loads)
        seconds += work[file].get("", 0) if name and number not in given[file] else 0
        given[file][number][name] = seconds
        heapq.heappush(loads, (load + seconds, taken + 1, number))
    shards: list[list[Portion]] = [[] for _ in range(count)]
    for file, by_shard in sorted(given.items()):
        for number, own in by_shard.items():
            rest = number == min(by_shard)  # It also takes the names that are new.
            listed = (name for other, some in by_shard.items() if (other != number) == rest for name in some)
            shards[number].append(Portion(file, sum(own.values()), frozenset(listed), rest))
    plan = [[(portion.file, sorted(portion.names)) for portion in shard] for shard in shards]
    return shards, hashlib.sha256(ascii(plan).encode()).hexdigest()[:12]
