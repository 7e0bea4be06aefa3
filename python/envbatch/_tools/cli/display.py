"""Shows how training goes: a live bar on a terminal, and a few lines in a log."""

import math
from typing import TYPE_CHECKING

from rich import progress as bars
from rich.console import Console

if TYPE_CHECKING:
    from envbatch.learn import Progress

_LINES_WITHOUT_TERMINAL = 10


class Display(bars.Progress):
    def __init__(self, steps: int, unit: str) -> None:
        console = Console()
        super().__init__(
            bars.BarColumn(bar_width=12),
            bars.TimeRemainingColumn(),
            bars.TextColumn("{task.description}"),
            console=console,
            disable=not console.is_terminal,
            refresh_per_second=4,
        )
        self._steps, self._unit = steps, unit
        self._task = self.add_task("", total=steps)
        self._lines = 0

    def show(self, progress: "Progress") -> None:
        lines_due = progress.steps * _LINES_WITHOUT_TERMINAL // self._steps
        if self.disable and lines_due <= self._lines:
            return
        score = f"mean return {progress.mean_return:.1f}"
        if math.isnan(progress.mean_return) and progress.metrics:
            score = "{} {:.3g}".format(*next(iter(progress.metrics.items())))
        split = [
            f"{name} {each / progress.seconds:.0%}" for name, each in progress.split.items() if each
        ]
        text = (
            f"{progress.steps:,} {self._unit}, {score}, "
            f"{progress.steps / progress.seconds:,.0f} {self._unit}/s ({', '.join(split)})"
        )
        self.update(self._task, completed=progress.steps, description=text)
        if self.disable:
            self._lines = lines_due
            print(text, flush=True)
