"""Work on many files or skips: kept from one command to the next, and spread over the cores."""

import itertools
import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec

from unskip.probe.describe import cores
from unskip.project import memo

T = TypeVar("T")
_WORTH_KEEPING = 20
_WORTH_SPREADING = 100
_PIECES_FOR_A_CORE = 8
_MOST_FOR_A_FORK = 2000
"""A fork keeps all the source that it has read, so new ones take over after this many files."""
_work: Callable[[str], Any]


class Memo(Generic[T]):
    """`work` for each key, done once."""

    def __init__(
        self,
        root: Path,
        name: str,
        state: Callable[[], str] | None,
        kind: type[T],
        work: Callable[[str], T],
        *,
        spread: bool,
    ) -> None:
        """`state` gives a digest of all that the work depends on. With none, nothing is kept."""
        self._root = root
        self._name = name
        self._state = state
        self._decoder = msgspec.msgpack.Decoder(kind)
        self._work = work
        self._spread = spread
        self._known: dict[str, T] = {}
        self._kept: dict[str, msgspec.Raw] | None = None

    def of(self, keys: Iterable[str]) -> dict[str, T]:
        keys = list(keys)
        new = [key for key in keys if key not in self._known]
        if self._state and (len(new) >= _WORTH_KEEPING or (new and self._kept is not None)):
            self._recall(new, self._state())
        else:
            self._known.update(self._done(new))
        return {key: self._known[key] for key in keys}

    def _recall(self, keys: Sequence[str], state: str) -> None:
        if self._kept is None:
            then, kept = memo.load(self._root, self._name, tuple[str, dict[str, msgspec.Raw]]) or ("", {})
            self._kept = kept if then == state else {}
        self._known.update((key, self._decoder.decode(self._kept[key])) for key in keys if key in self._kept)
        if missing := [key for key in keys if key not in self._kept]:
            self._known.update(self._done(missing))
            memo.save(self._root, self._name, (state, {**self._known, **self._kept}))

    def _done(self, keys: Sequence[str]) -> Iterator[tuple[str, T]]:
        can_fork = sys.platform == "linux" and threading.active_count() == 1 and cores() > 1
        if not self._spread or not can_fork or len(keys) < _WORTH_SPREADING:
            return ((key, self._work(key)) for key in keys)
        size = _MOST_FOR_A_FORK * cores()
        rounds = (_in_forks(self._work, keys[start : start + size]) for start in range(0, len(keys), size))
        return zip(keys, itertools.chain.from_iterable(rounds), strict=True)


def _call(key: str) -> Any:
    return _work(key)


def _in_forks(work: Callable[[str], T], keys: Sequence[str]) -> list[T]:
    """A fork has what was parsed so far, so nothing but the keys and the results is sent."""
    import multiprocessing
    import signal
    from concurrent.futures import ProcessPoolExecutor

    global _work
    _work, count = work, min(cores(), 1 + len(keys) // (_WORTH_SPREADING // 2))
    parent = os.getpid()

    def begin() -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        threading.Thread(target=_end_with, args=[parent], daemon=True).start()

    pool = ProcessPoolExecutor(count, multiprocessing.get_context("fork"), initializer=begin)
    try:
        return list(pool.map(_call, keys, chunksize=1 + len(keys) // (count * _PIECES_FOR_A_CORE)))
    finally:
        pool.shutdown(cancel_futures=True)


def _end_with(parent: int) -> None:
    """A fork that outlived a killed unskip would wait for ever, and hold its lock."""
    while os.getppid() == parent:
        threading.Event().wait(0.05)
    os._exit(1)
