"""Products of orthonormal polynomials, one in each input."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cardiuq.chaos.variables import Variable
from cardiuq.core.arrays import Floats, Integers


@dataclass(frozen=True, eq=False)
class Basis:
    """`terms` holds each term's degree in each variable. The first term is the constant."""

    variables: tuple[Variable, ...]
    terms: Integers

    def __len__(self) -> int:
        return len(self.terms)

    @property
    def highest(self) -> Integers:
        """The highest degree that each variable allows."""
        return np.array([variable.degree for variable in self.variables])

    def __call__(self, points: Floats) -> Floats:
        """The value of each term (columns) at each point (rows)."""
        degrees, rows = self._factors
        tables = [v(points[:, i], degrees[i]) for i, v in enumerate(self.variables)]
        table = np.concatenate(tables)
        values = table[rows[0]]
        for row in rows[1:]:
            busy = np.flatnonzero(row)
            values[busy] *= table[row[busy]]
        return values.T

    @cached_property
    def _factors(self) -> tuple[Integers, Integers]:
        """Terms have few factors that are not 1, so only those are listed, as rows of a table."""
        degrees = self.terms.max(axis=0)
        starts = np.cumsum(degrees + 1) - degrees - 1
        rows = -np.sort(-np.where(self.terms > 0, self.terms + starts, 0), axis=1)
        return degrees, rows[:, : max(1, np.count_nonzero(rows, axis=1).max())].T

    def induced(self, count: int, rng: np.random.Generator, shares: Floats | None = None) -> Floats:
        """Points whose density is the inputs' times the mean square of the terms.

        That is a mixture of product distributions, so the cost is linear in the dimension.
        """
        degrees = self.terms[rng.choice(len(self), count, p=shares)]
        return np.column_stack(
            [v.induced(degrees[:, i], rng.random(count)) for i, v in enumerate(self.variables)]
        )
