"""A polynomial emulator of many outputs, with its uncertainty, whatever fit it came from."""

from dataclasses import dataclass, replace

import numpy as np

from cardiuq.chaos.basis import Basis
from cardiuq.chaos.columns import chunks
from cardiuq.chaos.warp import Warp
from cardiuq.core.arrays import Floats, Integers

ERROR_DRAWS = 64


@dataclass(frozen=True, eq=False)
class Expansion:
    """outputs = offset + scores @ modes, where scores = basis @ coefficients.

    With a `warp` there is one score, which passes through its inverse. Without `coefficients`,
    the first modes are the terms' own coefficients.

    The columns of `errors` are draws of the coefficients' error, and `unexplained` is the
    variance that no term carries. Both are to be scaled by each output's `error_scale`.
    """

    basis: Basis
    coefficients: Floats | None
    modes: Floats
    offset: Floats
    errors: Floats
    unexplained: float
    error_scale: Floats
    warp: Warp | None = None

    def __call__(self, points: Floats) -> Floats:
        return self.outputs(self.scores(points))

    def outputs(self, scores: Floats) -> Floats:
        return self.offset + scores @ self.modes[: scores.shape[-1]]

    def scores(self, points: Floats, with_errors: bool = False) -> Floats:
        """One row for each point, followed if asked for by the draws of its error."""
        pieces = chunks(len(points), len(self.basis))
        return np.concatenate([self._scores(points[rows], with_errors) for rows in pieces])

    def _scores(self, points: Floats, with_errors: bool) -> Floats:
        terms = self.basis(points)
        scores = terms if self.coefficients is None else terms @ self.coefficients
        errors = terms @ self.errors if with_errors else terms[:, :0]
        if self.warp:
            # To first order: a draw far from the runs would otherwise explode.
            scores, errors = self.warp.inverse(scores), self.warp.stretch(scores) * errors
        return np.hstack([scores, errors])

    def take(self, columns: Integers | slice) -> "Expansion":
        return replace(
            self,
            modes=self.modes[:, columns],
            offset=self.offset[columns],
            error_scale=self.error_scale[columns],
        )


@dataclass(frozen=True, eq=False)
class Fit:
    """An expansion, with each run's scores as observed, as fitted, and as predicted without it."""

    expansion: Expansion
    observed: Floats
    fitted: Floats
    left_out: Floats
