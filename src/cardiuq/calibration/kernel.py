"""The covariance of the emulator's Gaussian process, and its fit to runs."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, optimize

from cardiuq.core.arrays import Floats

LEAST_NUGGET = 1e-11
# Normal priors on the logarithms of the rates and on the bends. They matter while runs are few.
_RATE, _RATE_SD, _BEND_SD = np.log(0.5), 1.0, 2.0


@dataclass(frozen=True, eq=False)
class Kernel:
    """1 / (1 + r²), where r is a distance after each axis is bent and then scaled by its rate.

    A bend of ln(high / low) makes an axis logarithmic. The form needs no exponential, so that
    sampling a posterior costs little more than two matrix products.
    """

    rates: Floats
    bends: Floats
    nugget: float

    def warp(self, points: Floats) -> Floats:
        bends = np.where(np.abs(self.bends) < 1e-9, 1e-9, self.bends)
        return self.rates * (np.log1p(np.expm1(bends) * points) / bends - 0.5)

    def factor(self, warped: Floats) -> Floats:
        """The lower Cholesky factor of the covariance of runs."""
        matrix = correlation(warped, warped)
        np.fill_diagonal(matrix, 1 + self.nugget)
        return linalg.cholesky(matrix, lower=True, overwrite_a=True, check_finite=False)

    def to_json(self) -> dict[str, object]:
        return {"rates": self.rates.tolist(), "bends": self.bends.tolist(), "nugget": self.nugget}

    @classmethod
    def from_json(cls, stored: dict) -> "Kernel":
        return cls(np.array(stored["rates"]), np.array(stored["bends"]), stored["nugget"])


def correlation(first: Floats, second: Floats) -> Floats:
    """Between rows of warped points."""
    left = np.column_stack([-2 * first, 1 + (first**2).sum(axis=1), np.ones(len(first))])
    right = np.column_stack([second, np.ones(len(second)), (second**2).sum(axis=1)])
    spread = left @ right.T
    return np.reciprocal(spread, out=spread)


def inverse(factor: Floats) -> Floats:
    """Of a matrix, from its lower Cholesky factor."""
    lower = linalg.lapack.dpotri(factor, lower=True)[0]
    return lower + np.tril(lower, -1).T


def learn_kernel(points: Floats, features: Floats, start: Kernel | None = None) -> Kernel:
    """The most probable kernel for all columns of `features`, which share one scale."""
    size = points.shape[1]
    left, sizes, _ = linalg.svd(features - features.mean(axis=0), full_matrices=False)
    start = start or Kernel(np.full(size, np.exp(_RATE)), np.zeros(size), 1e-8)
    if not sizes[0] > 0:
        return start
    found = optimize.minimize(
        _surprise,
        np.concatenate([np.log(start.rates), start.bends, [np.log(start.nugget)]]),
        (points, (left * sizes / sizes[0])[:, :32]),
        method="L-BFGS-B",
        jac=True,
        bounds=[(-7, 3.5)] * size + [(-7, 7)] * size + [(np.log(LEAST_NUGGET), -1)],
        options={"maxfun": 80, "ftol": 1e-5},
    )
    return _unpack(found.x)


def _unpack(vector: Floats) -> Kernel:
    rates, bends = np.split(vector[:-1], 2)
    return Kernel(np.exp(rates), bends, float(np.exp(vector[-1])))


def _surprise(vector: Floats, points: Floats, features: Floats) -> tuple[float, Floats]:
    """The negative log posterior of a kernel with the scale profiled out, and its gradient."""
    kernel, count = _unpack(vector), len(points)
    warped = kernel.warp(points)
    factor = kernel.factor(warped)
    weights = linalg.cho_solve((factor, True), features, check_finite=False)
    energy = (weights * features).sum()
    by_matrix = (inverse(factor) - count / energy * weights @ weights.T) / 2
    by_square = -by_matrix * correlation(warped, warped) ** 2
    by_warped = 4 * (by_square.sum(axis=1)[:, None] * warped - by_square @ warped)
    nudged = Kernel(kernel.rates, kernel.bends + 1e-6, kernel.nugget).warp(points)
    gradient = np.concatenate(
        [
            (by_warped * warped).sum(axis=0),
            (by_warped * (nudged - warped)).sum(axis=0) / 1e-6,
            [np.trace(by_matrix) * kernel.nugget],
        ]
    )
    size = points.shape[1]
    centre = np.repeat([_RATE, 0, np.log(LEAST_NUGGET)], [size, size, 1])
    precision = np.repeat([_RATE_SD, _BEND_SD, 8.0], [size, size, 1]) ** -2
    value = count / 2 * np.log(energy) + np.log(np.diag(factor)).sum()
    offset = vector - centre
    return value + precision @ offset**2 / 2, gradient + precision * offset
