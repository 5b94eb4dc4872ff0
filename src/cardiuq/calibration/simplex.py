"""The reference method of Neumann et al.: Nelder-Mead on the squared misfits."""

import numpy as np
from scipy import optimize

from cardiuq.calibration.search import Search
from cardiuq.calibration.training import Training
from cardiuq.core.arrays import Floats

ITERATIONS_PER_PARAMETER = 50


def simplex(search: Search, training: Training | None, rng: np.random.Generator) -> None:
    """Starts in the middle of the ranges, with or without training."""
    space = search.space
    low, high = space.values(np.outer([0, 1], np.ones(space.size)))
    middle = np.full(space.size, 0.5)

    def squares(values: Floats) -> float:
        trial = search.attempt(space.points(values))
        return np.inf if trial.error else float(trial.misfit @ trial.misfit)

    options = {
        "maxiter": ITERATIONS_PER_PARAMETER * space.size,
        "initial_simplex": space.values(np.vstack([middle, middle + 0.1 * np.eye(space.size)])),
        "xatol": 0,
        "fatol": 0,
    }
    with np.errstate(invalid="ignore"):  # SciPy subtracts the infinities of failed runs
        optimize.minimize(
            squares,
            space.values(middle),
            method="Nelder-Mead",
            bounds=optimize.Bounds(low, high),
            options=options,
        )
