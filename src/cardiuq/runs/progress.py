"""Showing how far a study has come: a bar on a terminal, and a plain log elsewhere."""

import math
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

QUIET_SECONDS = 2.0
LOG_SECONDS = 10.0


@dataclass(frozen=True)
class Progress:
    """`done` counts the runs that have ended, of which `failed` failed."""

    done: int
    failed: int
    budget: int | None
    error: float | None
    seconds_left: float | None

    def __str__(self) -> str:
        parts = [f"{self.done} of {self.budget} runs" if self.budget else f"{self.done} runs"]
        parts.append(f"{self.failed} failed")
        if self.error is not None and math.isfinite(self.error):
            parts.append(f"error {self.error:.2g}")
        if self.seconds_left:
            parts.append(f"up to {timedelta(seconds=math.ceil(self.seconds_left))} left")
        return ", ".join(parts)


class Display:
    """Shows nothing. It is asked for an update at most every `interval` seconds."""

    interval = math.inf

    def show(self, progress: Progress) -> None:
        """Take note of the study's present state."""

    def close(self, progress: Progress) -> None:
        """Take note of its last state."""


class Callback(Display):
    interval = 0.0

    def __init__(self, function: Callable[[Progress], object]) -> None:
        self._function = function

    def show(self, progress: Progress) -> None:
        self._function(progress)


class PlainLog(Display):
    interval = LOG_SECONDS

    def show(self, progress: Progress) -> None:
        print(time.strftime("%Y-%m-%d %H:%M:%S"), progress, file=sys.stderr, flush=True)

    def close(self, progress: Progress) -> None:
        self.show(progress)


class Bar(Display):
    """Appears only once the study has lasted for `delay` seconds."""

    interval = 0.05

    def __init__(self, delay: float) -> None:
        self._appears = time.monotonic() + delay
        self._bar: Any = None

    def show(self, progress: Progress) -> None:
        if self._bar is None and time.monotonic() >= self._appears:
            from rich import console
            from rich import progress as rich

            columns = (
                rich.SpinnerColumn(),
                rich.BarColumn(20),
                rich.TextColumn("{task.description}"),
            )
            self._bar = rich.Progress(
                *columns, console=console.Console(stderr=True), redirect_stdout=sys.stdout.isatty()
            )
            self._task = self._bar.add_task(str(progress), total=progress.budget)
            self._bar.start()
        if self._bar is not None:
            self._bar.update(self._task, completed=progress.done, description=str(progress))

    def close(self, progress: Progress) -> None:
        if self._bar is not None:
            self.show(progress)
            self._bar.update(self._task, total=progress.done)
            self._bar.stop()


def display_for(choice: bool | Callable[[Progress], object] | None) -> Display:
    if callable(choice):
        return Callback(choice)
    if choice is not False and sys.stderr.isatty():
        return Bar(0.0 if choice else QUIET_SECONDS)
    return PlainLog() if choice else Display()
