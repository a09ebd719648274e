"""All that the runs on one job share."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol, TypeVar

from unskip.jobs.hosts import Host
from unskip.model.evidence import Record
from unskip.model.jobs import Backend, Job
from unskip.model.runs import Trial
from unskip.model.skips import Reach, Skip
from unskip.patch import Patch, Patcher
from unskip.project.tree import Tree

T = TypeVar("T")


class Progress(Protocol):
    def expect(self, stage: str, count: int) -> None: ...

    def advance(self, stage: str, result: str = "") -> None: ...

    def cut_short(self) -> None:
        """What was expected and is not done will be announced again."""


class Quiet:
    def expect(self, stage: str, count: int) -> None:
        pass

    def advance(self, stage: str, result: str = "") -> None:
        pass

    def cut_short(self) -> None:
        pass


@dataclass
class Machine:
    """The cores, and the tests that are running on them."""

    workers: int
    cores: asyncio.Semaphore = field(init=False)
    turns: dict[str, asyncio.Lock] = field(default_factory=lambda: defaultdict(asyncio.Lock))
    """A test that holds a port or a file of a fixed name would fail beside another run of itself."""
    running: Counter[str] = field(default_factory=Counter)
    crowded: bool = False
    """Whether other processes may be running the same tests here, unseen."""

    def __post_init__(self) -> None:
        self.cores = asyncio.Semaphore(self.workers)


@dataclass(frozen=True)
class Brief:
    """What the runs on one job are about. It is plain data, so that it can be sent to a worker."""

    job: Job
    skips: Mapping[str, Skip] = field(default_factory=dict)
    reaches: Mapping[str, Reach] = field(default_factory=dict)
    """For each skip that could meet a test of this run."""
    liftable: frozenset[str] = frozenset()
    named: Sequence[str] = ()
    timeout: float = 60
    seed: int = 1
    """The hash seed of confirming runs, which are compared with each other."""
    session: str = ""
    backend: Backend | None = None
    """If set, the tests are variants of ONNX's cases, and not pytest's."""


@dataclass(frozen=True, kw_only=True)
class Bench(Brief):
    """A brief, with the means to carry it out."""

    host: Host
    tree: Tree
    machine: Machine
    progress: Progress
    patcher: Patcher
    record: Callable[[Sequence[Record]], None]

    @cached_property
    def scripts(self) -> list[str]:
        return self.tree.matching(self.job.scripts)

    def apart(self, items: Iterable[T], trial_of: Callable[[T], Trial]) -> list[list[T]]:
        """Splits items into as few groups as can each be served by one source."""
        groups: list[tuple[dict[str, str], list[T]]] = []
        for item in items:
            trial = trial_of(item)
            slots = dict.fromkeys(trial.kept, "") | {self.skips[skip].slot or skip: skip for skip in trial.lifted}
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
