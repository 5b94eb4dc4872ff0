"""What a user of SciPy would do. Each method stops at its first run within all tolerances."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np
from patients import Values
from scipy import interpolate, optimize
from scipy.stats import qmc

import cardiuq as cq

FAILED = 1e3


class Stop(Exception):
    pass


class Misfit:
    """The misfits in tolerances at a point of the unit cube. Counts the runs."""

    def __init__(self, ranges: dict, tolerances: Values, targets: Values) -> None:
        self.ranges, self.tolerances, self.targets = ranges, tolerances, targets
        self.size, self.runs, self.success = len(ranges), 0, False

    def outputs(self, point: np.ndarray) -> np.ndarray:
        values = qmc.scale([point.clip(0, 1)], *np.transpose(list(self.ranges.values())))[0]
        try:
            found = cq.models.circulation(**dict(zip(self.ranges, values, strict=True)))
        except cq.InputError:
            return np.full(self.size, np.nan)
        return self.scaled(found)

    def scaled(self, outputs: Values) -> np.ndarray:
        return np.array([outputs[name] / size for name, size in self.tolerances.items()])

    def __call__(self, point: np.ndarray) -> np.ndarray:
        self.runs += 1
        misfit = np.nan_to_num(self.outputs(point) - self.scaled(self.targets), nan=FAILED)
        self.success = bool(np.abs(misfit).max() <= 1)
        if self.success or self.runs >= 100 * self.size:
            raise Stop
        return misfit

    def follow(self, method: Callable[["Misfit"], object]) -> tuple[bool, int]:
        with suppress(Stop):
            method(self)
        return self.success, self.runs


def nelder_mead(misfit: Misfit) -> None:
    optimize.minimize(
        lambda point: (misfit(point) ** 2).sum(),
        np.full(misfit.size, 0.5),
        method="Nelder-Mead",
        bounds=[(0, 1)] * misfit.size,
        options={"maxiter": 50 * misfit.size},
    )


def least_squares(misfit: Misfit) -> None:
    optimize.least_squares(misfit, np.full(misfit.size, 0.5), bounds=(0, 1), diff_step=1e-3)


def trained_broyden(ranges: dict, tolerances: Values, runs: int) -> Callable[[Misfit], None]:
    """A cubic spline through training runs gives the start and the slopes for Broyden's method."""
    points = qmc.Sobol(len(ranges), rng=0).random(runs)
    outputs = np.array([Misfit(ranges, tolerances, {}).outputs(point) for point in points])
    ran = ~np.isnan(outputs[:, 0])
    points, outputs = points[ran], outputs[ran]
    spline = interpolate.RBFInterpolator(points, outputs, kernel="cubic", degree=2)

    def method(misfit: Misfit) -> None:
        wanted = misfit.scaled(misfit.targets)
        nearest = points[((outputs - wanted) ** 2).sum(axis=1).argmin()]
        start = optimize.least_squares(lambda x: spline([x])[0] - wanted, nearest, bounds=(0, 1))
        point, slopes = start.x, start.jac
        now = misfit(point)
        while True:
            low, high = np.maximum(-point, -0.2), np.minimum(1 - point, 0.2)
            step = optimize.lsq_linear(slopes, -now, (low, high)).x
            while (after := misfit(point + step))[0] == FAILED:
                step /= 2
            slopes += np.outer(after - now - slopes @ step, step) / max(step @ step, 1e-20)
            point, now = (point + step).clip(0, 1), after

    return method
