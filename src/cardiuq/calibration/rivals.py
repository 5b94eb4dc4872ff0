"""Whether parameters far from a fit could meet the same targets."""

from functools import partial

import numpy as np
from scipy.spatial.distance import cdist

from cardiuq.calibration.search import Search, Trial
from cardiuq.calibration.training import Training
from cardiuq.calibration.trust_region import descend
from cardiuq.core.arrays import Floats
from cardiuq.core.outputs import Model

# For each parameter: the runs that a hunt without training spreads out first, and its descents.
SWEEP, DESCENTS = 8, 3
# Slopes that change by less than this share across the whole range cannot turn round in it.
STRAIGHT = 0.5
# Runs show no curvature if a parabola through them is this close to a plane.
_TOO_CLOSE = 1e-4


def ruled_out(model: Model, search: Search, training: Training | None) -> bool:
    """Whether a posterior would show every solution, without a hunt for them."""
    if _has_single_solution(model, search):
        return True
    if training:
        return bool((training.errors <= search.goal.tolerances)[search.goal.measured].all())
    space, change = search.space, _slope_change(search)
    corner = np.where(search.best.point < 0.5, 0.9, 0.1)
    for point in (corner, *space.design(space.size, 0)):
        if change is None and search.left:
            search.evaluate(point[None])
            change = _slope_change(search)
    return change is not None and change < STRAIGHT


def _has_single_solution(model: Model, search: Search) -> bool:
    """As the model states. Fewer free parameters, or more measurements, add no solution."""
    measured = set(np.array(search.goal.labels)[search.goal.measured])
    return any(
        set(search.space.names) <= set(parameters) and set(outputs) <= measured
        for parameters, outputs in getattr(model, "single_solutions", ())
    )


def _slope_change(search: Search) -> float | None:
    """Across the whole range, as a share of the weakest slope. None if the runs cannot tell."""
    best, runs = search.best, search.finished
    steps = np.array([trial.point - best.point for trial in runs])
    changes = search.goal.wrap(np.array([trial.misfit - best.misfit for trial in runs]))
    inverse, parabola = np.linalg.pinv(steps), (steps**2).sum(axis=1)
    unit = np.linalg.norm(parabola - steps @ inverse @ parabola)
    if unit < _TOO_CLOSE or np.linalg.matrix_rank(steps) < search.space.size:
        return None
    slopes = inverse @ changes
    sizes = np.linalg.svd(slopes, compute_uv=False)
    if not sizes[0] > 0:
        return np.inf
    weakest = sizes[sizes > 1e-6 * sizes[0]][-1]
    return float(2 * np.linalg.norm(changes - steps @ slopes) / unit / weakest)


def hunt(search: Search, training: Training | None, rng: np.random.Generator) -> bool:
    """Descend with true runs from starts far from each other. Says if the budget allowed it."""
    space, count = search.space, SWEEP * search.space.size
    if search.left < 2 * count:
        return False
    seed, spare = int(rng.integers(2**32)), search.left // 4
    if training:
        points = space.design(32 * count, seed)
        squares = (training.guess(space, search.goal)(points) ** 2).sum(axis=1)
    else:
        swept = [trial for trial in search.evaluate(space.design(count, seed)) if not trial.error]
        points = np.array([trial.point for trial in swept]).reshape(-1, space.size)
        squares = np.array([trial.misfit @ trial.misfit for trial in swept])
    starts, seen = points[np.argsort(squares)[: len(points) * 3 // 4]], [search.best.point]
    for done in range(min(DESCENTS * space.size, len(starts))):
        if search.left <= spare:
            return done >= space.size
        start = starts[cdist(starts, seen).min(axis=1).argmax()]
        search.follow(partial(_descend_from, start, training))
        seen += [start, search.trials[-1].point]
    return True


def _descend_from(point: Floats, training: Training | None, search: Search) -> None:
    made = [trial for trial in search.finished if np.allclose(trial.point, point)]
    start = made[0] if made else search.attempt(point)
    if not (start.error or start.fits):
        descend(search, training, start)


def left_out(search: Search, samples: Floats) -> Trial | None:
    """A run that fits, and that the prior allows, but that lies far outside the 90% intervals."""
    space = search.space
    low, high = np.quantile(samples, [0.05, 0.95], axis=0)
    # A run need only be within the tolerances, which may be far wider than the noise.
    reach = (high - low) * max(2, 1 / search.goal.noise_in_tolerances.min())
    reach = np.maximum(reach * len(search.best.misfit) ** 0.5, 0.05)
    least = space.log_prior(samples).min()
    for trial in search.finished:
        apart = ((trial.point < low - reach) | (trial.point > high + reach)).any()
        if trial.fits and apart and space.log_prior(trial.point[None])[0] >= least:
            return trial
    return None
