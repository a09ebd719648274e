"""Progress on stderr: bars on a terminal, and a line now and then anywhere else."""

import sys
import time
from collections import Counter
from dataclasses import dataclass, field
from datetime import timedelta
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from rich.progress import Progress as Bars
    from rich.progress import TaskID

_SECONDS_BETWEEN_LINES = 15


@dataclass
class _Stage:
    total: int = 0
    done: int = 0
    results: Counter[str] = field(default_factory=Counter)
    began: float = field(default_factory=time.monotonic)
    shown: float = field(default_factory=time.monotonic)
    bar: "TaskID | None" = None

    def note(self) -> str:
        notes = [f"{number} {result}" for result, number in sorted(self.results.items(), reverse=True)]
        if 0 < self.done < self.total:
            left = (time.monotonic() - self.began) / self.done * (self.total - self.done)
            notes.append(f"about {timedelta(seconds=round(left))} left")
        return ", ".join(notes)


class Progress:
    def __init__(self) -> None:
        self._stages: dict[str, _Stage] = {}
        self._bars: Bars | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bars:
            self._bars.stop()

    def expect(self, stage: str, count: int) -> None:
        if stage not in self._stages or (count > 0 and self._stages[stage].total <= self._stages[stage].done):
            self._stages[stage] = _Stage(bar=self._stages[stage].bar if stage in self._stages else None)
        self._stages[stage].total += count
        self._show(stage, force=0 < count == self._stages[stage].total)

    def cut_short(self) -> None:
        for state in self._stages.values():
            state.total = state.done

    def advance(self, stage: str, result: str = "") -> None:
        state = self._stages[stage]
        state.done += 1
        state.results.update([result] if result else [])
        self._show(stage, force=state.done == state.total and bool(state.results))

    def _show(self, stage: str, *, force: bool) -> None:
        state = self._stages[stage]
        if sys.stderr.isatty():
            bars = self._bars = self._bars or _start_bars()
            if state.bar is None:
                state.bar = bars.add_task(stage, total=None, note="")
            bars.update(state.bar, total=state.total or None, completed=state.done, note=state.note())
        elif force or (state.total and time.monotonic() - state.shown > _SECONDS_BETWEEN_LINES):
            state.shown = time.monotonic()
            print(f"{stage}: {state.done}/{state.total}  {state.note()}".rstrip(), file=sys.stderr, flush=True)


def _start_bars() -> "Bars":
    from rich import console, progress

    bars = progress.Progress(
        progress.SpinnerColumn(finished_text="✓"),
        progress.TextColumn("{task.description}"),
        progress.BarColumn(bar_width=24),
        progress.MofNCompleteColumn(),
        progress.TextColumn("{task.fields[note]}", style="dim"),
        console=console.Console(stderr=True),
        refresh_per_second=4,
        transient=True,
    )
    bars.start()
    return bars
