"""A cheap stand-in for the misfit near one run, and the best point according to a stand-in."""

from collections.abc import Callable

import numpy as np
from scipy import linalg, optimize

from cardiuq.calibration.goal import SLACK, excess
from cardiuq.calibration.search import Search, Trial
from cardiuq.calibration.space import Space
from cardiuq.core.arrays import Floats

# From rows of points to rows of misfits.
Misfits = Callable[[Floats], Floats]

# The expected size of the second and third order against the first, across the unit cube.
CURVATURE, REMAINDER = 1.0, 1.0
# A point is expected to fit if its misfits are below this: the stand-in errs too.
SAFE = 0.9


class Surrogate:
    """The emulator's misfit, if there is one, plus a quadratic through what the true runs add.

    The quadratic is the posterior mean under a prior on its Taylor terms. It thus uses every run,
    near ones most, at any scale. With few runs it changes least, as Broyden's update does.
    """

    def __init__(self, search: Search, centre: Trial, guess: Misfits | None) -> None:
        self._goal, self._centre, self._guess = search.goal, centre.point, guess
        others = [t for t in search.finished if np.abs(t.point - centre.point).max() > 1e-14]
        others.sort(key=lambda trial: float(((trial.point - centre.point) ** 2).sum()))
        trials = [centre, *others[: 6 * search.space.size + 4]]
        points, unexplained = (
            np.array([t.point for t in trials]),
            np.array([t.misfit for t in trials]),
        )
        if guess:
            unexplained = unexplained - guess(points)
        self._offset, self._steps = unexplained[0], points[1:] - centre.point
        lengths = np.linalg.norm(self._steps, axis=1)[:, None]
        remainder = np.diag((REMAINDER * lengths[:, 0] ** 2) ** 2 + 1e-12)
        matrix = self._covariance(self._steps) / lengths / lengths.T + remainder
        factor = linalg.cho_factor(matrix)
        changes = self._goal.wrap(unexplained[1:] - self._offset)
        self._weights = linalg.cho_solve(factor, changes / lengths) / lengths
        directions = self._steps / lengths
        known = (directions * linalg.cho_solve(factor, directions)).sum(axis=0)
        #: For each axis, how unsure the slope is: 1 with no run, about h with one at a distance h.
        self.doubts = np.sqrt(np.maximum(1 - known, 0))

    def _covariance(self, steps: Floats) -> Floats:
        products = steps @ self._steps.T
        return products + (CURVATURE * products) ** 2

    def __call__(self, points: Floats) -> Floats:
        misfits = self._offset + self._covariance(points - self._centre) @ self._weights
        return self._goal.wrap(misfits + self._guess(points) if self._guess else misfits)


def best_point(
    misfits: Misfits, space: Space, start: Floats, radius: float, failures: Floats
) -> Floats:
    """The point within `radius` of `start`, on every axis, that fits with the most room to spare.

    It is the least-squares point if that fits. Otherwise ever more of each misfit is forgiven, so
    that the large ones count alone. It keeps to the near side of each of the failed runs.
    """
    bounds = np.maximum(-start / radius, -1), np.minimum((1 - start) / radius, 1)
    away = (failures - start) / radius
    walls = away / (away**2).sum(axis=1, keepdims=True).clip(1e-12)
    stiffness = 30 * max(float(np.linalg.norm(misfits(start[None]))), 1)
    step: Floats = np.zeros(len(start))
    for slack in (0, 0.75, SLACK):

        def residuals(steps: Floats, slack: float = slack) -> Floats:
            # A slight pull to the start keeps parameters that hardly matter where they are.
            pull = 0.3 * (1 - slack) ** 2 * radius * steps
            beyond = stiffness * np.maximum(steps @ walls.T - 0.5, 0)
            points = start + radius * steps
            broken = stiffness * space.breaches(points) / radius
            return np.hstack([excess(misfits(points), slack), pull, beyond, broken])

        step = _least_squares(residuals, step, bounds)
        if np.abs(misfits(start[None] + radius * step)).max() < SAFE:
            break
    return np.clip(start + radius * step, 0, 1)


def _least_squares(residuals: Misfits, start: Floats, bounds: tuple[Floats, Floats]) -> Floats:
    def jacobian(at: Floats) -> Floats:
        nudges = np.where(at + 1e-4 < bounds[1], 1e-4, -1e-4)
        found = residuals(np.vstack([at, at + np.diag(nudges)]))
        return (found[1:] - found[0]).T / nudges

    # SciPy's first step is as long as the start is far from 0, so the box is moved away from there.
    found = optimize.least_squares(
        lambda at: residuals(at[None] - 2)[0],
        start + 2,
        lambda at: jacobian(at - 2),
        (bounds[0] + 2, bounds[1] + 2),
        ftol=1e-3,
        max_nfev=40,
    )
    return np.clip(found.x - 2, *bounds)
