"""A Gaussian process through a model's runs, which also knows its own error."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import linalg

from cardiuq.calibration.goal import wrapped
from cardiuq.calibration.kernel import Kernel, correlation, inverse, learn_kernel
from cardiuq.core.arrays import Booleans, Floats, Integers

MOST_RUNS_FOR_KERNEL = 384
# Predictions are made in blocks of this many correlations, which stay in the processor's cache.
_BLOCK = 2**16
# A nugget above this is roughness in the model, and not just there for the arithmetic.
_ROUGH = 1e-6


@dataclass(frozen=True, eq=False)
class Features:
    """What the process follows: an output or its logarithm, or an angle's cosine and sine."""

    logarithmic: Booleans
    periods: Floats

    @cached_property
    def _angles(self) -> Integers:
        return np.flatnonzero(~np.isnan(self.periods))

    def encode(self, outputs: Floats) -> Floats:
        angles = 2 * np.pi * outputs[:, self._angles] / self.periods[self._angles]
        features = np.log(outputs, where=self.logarithmic, out=outputs.copy())
        features[:, self._angles] = np.cos(angles)
        return np.hstack([features, np.sin(angles)])

    def decode(self, features: Floats) -> Floats:
        outputs, sines = features[:, : len(self.periods)].copy(), features[:, len(self.periods) :]
        outputs[:, self.logarithmic] = np.exp(np.minimum(outputs[:, self.logarithmic], 300))
        turns = np.arctan2(sines, outputs[:, self._angles]) / (2 * np.pi)
        outputs[:, self._angles] = turns * self.periods[self._angles]
        return outputs

    def in_tolerances(self, outputs: Floats, tolerances: Floats) -> Floats:
        """Features scaled so that those which are hardest to fit shape the kernel."""
        slopes = np.where(self.logarithmic, outputs.mean(axis=0), 1)
        slopes[self._angles] = self.periods[self._angles] / (2 * np.pi)
        scales = slopes / tolerances
        return self.encode(outputs) * np.concatenate([scales, scales[self._angles]])


@dataclass(frozen=True, eq=False)
class Emulator:
    """`points` lie in the unit cube. All columns of `outputs` share the kernel."""

    points: Floats
    outputs: Floats
    kernel: Kernel
    features: Features

    @classmethod
    def learn(
        cls, points: Floats, outputs: Floats, tolerances: Floats, periods: Floats
    ) -> "Emulator":
        """Choose the kernel, and take logarithms where that predicts left-out runs better."""
        few = spread_out(points, MOST_RUNS_FOR_KERNEL)
        at, seen = points[few], outputs[few]
        features = Features(np.zeros(len(periods), bool), periods)
        kernel = learn_kernel(at, features.in_tolerances(seen, tolerances))
        positive = (outputs > 0).all(axis=0) & np.isnan(periods)
        if positive.any() and len(at) > 2:
            plain, logged = (
                np.abs(cls(at, seen, kernel, Features(mask, periods)).left_out_errors).mean(axis=0)
                for mask in (features.logarithmic, positive)
            )
            features = Features(positive & (logged < plain), periods)
        if features.logarithmic.any():
            kernel = learn_kernel(at, features.in_tolerances(seen, tolerances), kernel)
        return cls(points, outputs, kernel, features)

    @cached_property
    def _warped(self) -> Floats:
        return self.kernel.warp(self.points)

    @cached_property
    def _factor(self) -> Floats:
        return self.kernel.factor(self._warped)

    @cached_property
    def _encoded(self) -> Floats:
        return self.features.encode(self.outputs)

    @cached_property
    def _mean(self) -> Floats:
        return self._encoded.mean(axis=0)

    @cached_property
    def _innovations(self) -> Floats:
        """Each run's error as predicted from those before it, at unit variance of the process."""
        return self._solve(self._encoded - self._mean)

    @cached_property
    def _weights(self) -> Floats:
        return self._solve(self._innovations, "T")

    def _solve(self, columns: Floats, trans: str = "N") -> Floats:
        return linalg.solve_triangular(self._factor, columns, trans, True, check_finite=False)

    def _features_at(self, points: Floats) -> Floats:
        warped, rows = self.kernel.warp(points), max(_BLOCK // len(self.points), 128)
        blocks = [
            correlation(warped[first : first + rows], self._warped) @ self._weights
            for first in range(0, len(points), rows)
        ]
        return np.vstack(blocks) + self._mean

    def predict(self, points: Floats) -> Floats:
        return self.features.decode(self._features_at(points))

    @cached_property
    def left_out_errors(self) -> Floats:
        """The error in predicting each run from all the others."""
        errors = self._weights / np.diag(inverse(self._factor))[:, None]
        predicted = self.features.decode(self._encoded - errors)
        return wrapped(predicted - self.outputs, self.features.periods)

    def doubt(self, points: Floats, anchor: Floats) -> Floats:
        """The variance of the change from `anchor` to each point, for a process of variance 1."""
        warped = self.kernel.warp(np.vstack([anchor, points]))
        to_runs = correlation(self._warped, warped)
        squares = ((warped[1:] - warped[0]) ** 2).sum(axis=1)
        explained = (self._solve(to_runs[:, 1:] - to_runs[:, :1]) ** 2).sum(axis=0)
        rough = self.kernel.nugget if self.kernel.nugget > _ROUGH else 0
        return np.maximum(2 * squares / (1 + squares) - explained, 0) + rough

    def disturbed(self, point: Floats, doubt: float) -> Floats:
        """Predictions at one point that scatter as the errors do where `doubt` is the variance."""
        return self.features.decode(self._features_at(point[None]) + doubt**0.5 * self._innovations)

    def including(self, points: Floats, outputs: Floats) -> "Emulator":
        """With further runs, at a cost that grows only with the square of their number."""
        usable = (outputs[:, self.features.logarithmic] > 0).all(axis=1)
        points, outputs = points[usable], outputs[usable]
        larger = replace(
            self,
            points=np.vstack([self.points, points]),
            outputs=np.vstack([self.outputs, outputs]),
        )
        warped, count = self.kernel.warp(points), len(self.points)
        shared = self._solve(correlation(self._warped, warped)).T
        own = correlation(warped, warped) - shared @ shared.T
        factor = np.zeros((len(larger.points),) * 2, order="F")
        factor[:count, :count], factor[count:, :count] = self._factor, shared
        factor[count:, count:] = np.linalg.cholesky(own + self.kernel.nugget * np.eye(len(own)))
        vars(larger)["_factor"] = factor
        return larger


def spread_out(points: Floats, most: int) -> Integers:
    """The rows of at most `most` points, each in turn the farthest from those before."""
    if len(points) <= most:
        return np.arange(len(points))
    chosen, distances = [0], np.full(len(points), np.inf)
    squares = (points**2).sum(axis=1)
    while len(chosen) < most:
        last = chosen[-1]
        np.minimum(distances, squares + squares[last] - 2 * points @ points[last], out=distances)
        chosen.append(int(distances.argmax()))
    return np.unique(chosen)


def failure_map(points: Floats, failed: Booleans) -> Emulator | None:
    """An emulator whose one output is the chance that a run fails, if any has."""
    if not failed.any():
        return None
    size, kept = points.shape[1], spread_out(points, MOST_RUNS_FOR_KERNEL)
    kernel = Kernel(np.full(size, 1.5), np.zeros(size), 0.02)
    plain = Features(np.array([False]), np.array([np.nan]))
    return Emulator(points[kept], failed[kept, None].astype(float), kernel, plain)


def may_fail(failures: Emulator | None, points: Floats) -> Booleans:
    if failures is None:
        return np.zeros(len(points), bool)
    return failures.predict(points)[:, 0] > 0.5
