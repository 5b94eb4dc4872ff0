"""Regression of the parameters on the measurements, after Zettinig et al. (2014)."""

from itertools import combinations_with_replacement
from math import comb

import numpy as np

from cardiuq.calibration.goal import Goal
from cardiuq.calibration.search import Search
from cardiuq.calibration.space import Space
from cardiuq.calibration.training import Training
from cardiuq.calibration.trust_region import descend, trust_region
from cardiuq.core.arrays import Floats
from cardiuq.core.errors import InputError

DEGREE = 3
_RUNS_PER_TERM = 4


def regression(search: Search, training: Training | None, rng: np.random.Generator) -> None:
    """The first run is at the regression's estimate, and any others refine it."""
    if training is None:
        raise InputError('Regression needs a database. Call train(..., method="regression").')
    first = search.attempt(estimate(search.space, search.goal, training))
    if not first.error:
        descend(search, training, first)
    trust_region(search, training, rng)


def estimate(space: Space, goal: Goal, training: Training) -> Floats:
    """The point that a cubic in the measurements and the known inputs gives for the targets.

    Positive parameters are regressed as logarithms. With few runs, the degree is lower.
    """
    points = training.points[training.ran]
    misfits = goal.misfit(training.outputs[training.ran])
    centre = misfits.mean(axis=0)
    # Many measurements vary together, and few of their combinations suffice.
    modes = np.linalg.svd(misfits - centre, full_matrices=False)[2][: space.size + 1]
    features = np.hstack([misfits @ modes.T, (points - space.pinned)[:, ~space.free]])
    values = space.values(points[:, space.free])
    positive = (values > 0).all(axis=0)
    np.log(values, where=positive, out=values)
    # The features are zero at the targets, so the estimate is the constant term.
    found = np.linalg.lstsq(_terms(features), values)[0][0].clip(values.min(0), values.max(0))
    return space.points(space.permitted(np.exp(found, where=positive, out=found)))


def _terms(features: Floats) -> Floats:
    runs, count = features.shape
    scaled = features / np.sqrt(np.square(features).mean(axis=0)).clip(1e-300)
    affordable = [d for d in range(DEGREE + 1) if _RUNS_PER_TERM * comb(count + d, d) <= runs]
    return np.column_stack(
        [
            scaled[:, factors].prod(axis=1)
            for degree in range(max([1, *affordable]) + 1)
            for factors in combinations_with_replacement(range(count), degree)
        ]
    )
