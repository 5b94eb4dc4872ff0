"""The one loop that makes a patient's runs, counts them and says when to stop."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cardiuq.calibration.goal import Goal, merit, select
from cardiuq.calibration.space import Space
from cardiuq.core.arrays import Floats
from cardiuq.runs.runner import Run, Runner


@dataclass(frozen=True, eq=False)
class Trial:
    """A true run. One that failed has an `error`, and neither outputs nor misfit."""

    point: Floats
    inputs: dict[str, float]
    outputs: Floats
    misfit: Floats
    error: str = ""

    @cached_property
    def merit(self) -> float:
        return np.inf if self.error else float(merit(self.misfit))

    @property
    def fits(self) -> bool:
        return not self.error and bool((np.abs(self.misfit) <= 1).all())


class _Finished(Exception):
    """Unwinds a method, so that none needs a stopping rule for success or for the budget."""


class Search:
    """A method is a function that proposes points to `attempt` and is told the results."""

    def __init__(
        self, runner: Runner, space: Space, goal_for: Callable[[], Goal], budget: int
    ) -> None:
        self.space, self.budget = space, budget
        self.trials: list[Trial] = []
        self._runner, self._goal_for = runner, goal_for

    @cached_property
    def goal(self) -> Goal:
        """Without training, the outputs are known only once a run has succeeded."""
        return self._goal_for()

    @property
    def left(self) -> int:
        return self.budget - len(self.trials)

    @property
    def finished(self) -> list[Trial]:
        """The runs that did not fail."""
        return [trial for trial in self.trials if not trial.error]

    @property
    def best(self) -> Trial:
        return min(self.trials, key=lambda t: (not t.fits, t.merit, (t.misfit**2).sum()))

    def follow(self, method: Callable[["Search"], None]) -> None:
        """Until a run fits, the budget is spent, or the method gives up."""
        with suppress(_Finished):
            method(self)
        _ = self._runner.layout  # says why, if every run has failed

    def attempt(self, point: Floats) -> Trial:
        (trial,) = self.evaluate(point[None])
        if trial.fits or not self.left:
            raise _Finished
        return trial

    def evaluate(self, points: Floats) -> list[Trial]:
        """Run as many of the points as the budget allows, at once."""
        points = np.clip(points[: self.left], 0, 1)
        values, moved = self.space.values(points), ~self.space.allowed(points)
        if moved.any():
            values[moved] = self.space.permitted(values[moved])
            points[moved] = self.space.points(values[moved])
        proposed = [self.space.inputs(row) for row in values]
        runs = self._runner.evaluate(proposed)
        trials = [self._trial(*made) for made in zip(runs, proposed, points, strict=True)]
        self.trials += trials
        return trials

    def _trial(self, run: Run, proposed: dict[str, float], point: Floats) -> Trial:
        if run.inputs != proposed:
            point = self.space.points(self.space.values_of(run.inputs))
        point, inputs = np.clip(point, 0, 1), dict(run.inputs)
        if run.values is None:
            return Trial(point, inputs, np.empty(0), np.empty(0), run.error)
        outputs = select(run.values, self._runner.layout, self.goal.layout)
        return Trial(point, inputs, outputs, self.goal.misfit(outputs))
