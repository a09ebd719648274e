"""All that the runs on one job share."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol, TypeVar

from unskip.model.evidence import Record
from unskip.model.jobs import Job
from unskip.model.skips import Reach, Skip
from unskip.patch import Patch, Patcher
from unskip.project.tree import Tree

T = TypeVar("T")


class Progress(Protocol):
    def expect(self, stage: str, count: int) -> None: ...

    def advance(self, stage: str, result: str = "") -> None: ...


@dataclass
class Machine:
    """The cores, and the tests that are running on them."""

    workers: int
    cores: asyncio.Semaphore = field(init=False)
    turns: dict[str, asyncio.Lock] = field(default_factory=lambda: defaultdict(asyncio.Lock))
    """A test that holds a port or a file of a fixed name would fail beside another run of itself."""
    running: Counter[str] = field(default_factory=Counter)

    def __post_init__(self) -> None:
        self.cores = asyncio.Semaphore(self.workers)


@dataclass(frozen=True)
class Bench:
    job: Job
    tree: Tree
    cache: Path
    machine: Machine
    progress: Progress
    patcher: Patcher
    skips: Mapping[str, Skip]
    reaches: Mapping[str, Reach]
    """For each skip that could meet a test of this run."""
    liftable: frozenset[str]
    named: Sequence[str]
    timeout: float
    seed: int
    """The hash seed of confirming runs, which are compared with each other."""
    session: str
    record: Callable[[Sequence[Record]], None]

    @property
    def root(self) -> Path:
        return self.tree.root

    def apart(self, items: Iterable[T], lifted: Callable[[T], Iterable[str]]) -> list[list[T]]:
        """Splits items into as few groups as can each be served by one source."""
        groups: list[tuple[dict[str, str], list[T]]] = []
        for item in items:
            slots = {self.skips[skip].slot or skip: skip for skip in lifted(item)}
            fitting = (
                group for group in groups if all(group[0].get(slot, skip) == skip for slot, skip in slots.items())
            )
            if (group := next(fitting, None)) is None:
                groups.append(group := ({}, []))
            group[0].update(slots)
            group[1].append(item)
        return [members for _, members in groups]

    def lift(self, skips: Iterable[str]) -> Patch:
        return self.patcher.lift(self.skips[skip] for skip in set(skips))


def chunks(items: Sequence[T], count: int) -> list[Sequence[T]]:
    """Runs of neighbours, since those share their imports."""
    count = min(count, len(items))
    return [items[index * len(items) // count : (index + 1) * len(items) // count] for index in range(count)]
