"""Where in the space of two measurements they determine each parameter."""

import numpy as np
import xarray as xr

from cardiuq.calibration.calibrator import Calibrator
from cardiuq.calibration.goal import wrapped
from cardiuq.core.errors import InputError

_DRAWS, _CELLS = 8192, 48
_FEWEST_DRAWS = 3.0  # the weight below which a cell counts as out of the model's reach


def observability(calibrator: Calibrator) -> xr.Dataset:
    """The `mean` and `sd` of the parameters that give the same two measurements, within noise.

    `remaining` is that sd over the prior's. Each is by parameter and by the two measurements,
    and NaN where the model does not reach. The emulator fills in between the database's runs,
    and its error counts as noise.
    """
    problem, training = calibrator.problem(), calibrator.training
    space, goal = problem.space(), problem.goal(training.layout, {})
    if len(goal.labels) != 2:
        raise InputError(f"Observability maps need two measurements, not {len(goal.labels)}.")
    points = space.design(_DRAWS, 0)
    values, outputs = space.values(points), training.emulator.predict(points)
    prior = np.exp(space.log_prior(points) - space.log_prior(points).max())
    outputs = outputs[prior.argmax()] + wrapped(outputs - outputs[prior.argmax()], goal.periods)
    widths = np.hypot(goal.noise, training.errors)
    low, high = np.quantile(outputs, [0.002, 0.998], axis=0) + np.outer([-2, 2], widths)
    axes = np.linspace(low, high, _CELLS)
    first, second = np.exp(-0.5 * ((axes[:, None] - outputs) / widths) ** 2).transpose(2, 0, 1)
    weight = (first * prior) @ second.T
    weight[weight < _FEWEST_DRAWS] = np.nan
    mean, square = (
        np.array([(first * prior * column**power) @ second.T for column in values.T]) / weight
        for power in (1, 2)
    )
    sd = np.sqrt((square - mean**2).clip(0))
    spread = np.sqrt(np.diag(np.atleast_2d(np.cov(values.T, aweights=prior))))
    dims, units = ("parameter", *goal.labels), problem.units()
    coords = {
        name: (name, axis, {"units": units.get(name, "")})
        for name, axis in zip(goal.labels, axes.T, strict=True)
    }
    return xr.Dataset(
        {"mean": (dims, mean), "sd": (dims, sd), "remaining": (dims, sd / spread[:, None, None])},
        {"parameter": list(space.names), **coords},
    )
