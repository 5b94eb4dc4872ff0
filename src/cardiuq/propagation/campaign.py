"""Spending a budget of runs, and keeping the record of them."""

from collections.abc import Mapping, Sequence

import numpy as np

from cardiuq.core.arrays import Floats
from cardiuq.core.parameters import Parameters
from cardiuq.propagation.record import Record
from cardiuq.runs.runner import Run, Runner


class Campaign:
    def __init__(self, runner: Runner, parameters: Parameters, budget: int) -> None:
        self.runner, self.parameters, self.budget = runner, parameters, budget
        self.runs: list[Run] = []

    @property
    def left(self) -> int:
        return self.budget - len(self.runs)

    @property
    def successes(self) -> int:
        return sum(run.ok for run in self.runs)

    @property
    def points(self) -> Floats:
        return self._points([run.inputs for run in self.runs])

    @property
    def planned(self) -> Floats:
        """The points that a store holds from an earlier start, which come first."""
        planned = self.runner.planned
        return self._points([planned[number] for number in range(min(len(planned), self.budget))])

    def run(self, points: Floats) -> None:
        self.runs += self.runner.evaluate([self.parameters.point(p) for p in points[: self.left]])

    def record(self) -> Record:
        layout = self.runner.layout
        rows = [run.values for run in self.runs if run.values is not None]
        return Record(
            self.points,
            ["" if run.ok else run.error or "failed" for run in self.runs],
            np.array(rows) if len(rows[0]) <= 64 else rows,
            layout,
        )

    def _points(self, inputs: Sequence[Mapping[str, float]]) -> Floats:
        names = self.parameters.names
        points = [[values[name] for name in names] for values in inputs]
        return np.array(points, dtype=float).reshape(-1, len(names))
