"""The points at which an emulator is asked, and whether it is good there."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from cardiuq.core.arrays import Floats
from cardiuq.core.errors import InputError, listing, unknown_name
from cardiuq.core.marginal import Marginal
from cardiuq.core.parameters import Parameters

# An endless distribution is taken to end at this normal score, or else at its furthest run.
_FURTHEST_SCORE = 5.0


def as_points(
    parameters: Parameters, values: Mapping[str, ArrayLike]
) -> tuple[Floats, tuple[int, ...]]:
    """One row for each point, and the shape in which the points were given."""
    for name in values.keys() - {*parameters.names, *parameters.fixed}:
        raise unknown_name("parameter", name, parameters.names)
    if missing := [name for name in parameters.names if name not in values]:
        raise InputError(f"Give a value for {listing(missing)} too.")
    for name in values.keys() & parameters.fixed.keys():
        if not np.all(np.asarray(values[name]) == parameters.fixed[name]):
            raise InputError(
                f"{name} was fixed at {parameters.fixed[name]:g}, so the emulator knows no other "
                "value. Give it a range and run again."
            )
    try:
        columns = np.broadcast_arrays(*(np.asarray(values[n], float) for n in parameters.names))
    except (TypeError, ValueError) as error:
        raise InputError(f"Give numbers, or arrays of one shape: {error}") from None
    return np.column_stack([column.ravel() for column in columns]), columns[0].shape


def sweep(marginal: Marginal, count: int) -> Floats:
    """Values across a parameter's range, or across most of an endless or discrete one."""
    if np.isfinite(marginal.support).all() and not marginal.discrete:
        return np.linspace(*marginal.support, count)
    return np.unique(marginal.near_score(np.linspace(-2.6, 2.6, count)))


def outside_range(parameters: Parameters, runs: Floats, points: Floats) -> list[str]:
    """A sentence for each parameter that some point takes beyond its range."""
    problems = []
    for i, (name, marginal) in enumerate(zip(parameters.names, parameters.marginals, strict=True)):
        ends = np.array(marginal.support)
        if not np.isfinite(ends).all():
            furthest = marginal.from_score(np.array([-_FURTHEST_SCORE, _FURTHEST_SCORE]))
            ends = np.where(np.isfinite(ends), ends, furthest)
        low, high = min(ends[0], runs[:, i].min()), max(ends[1], runs[:, i].max())
        slack = 1e-9 * (high - low)
        outside = ~((points[:, i] >= low - slack) & (points[:, i] <= high + slack))
        if outside.any():
            problems.append(
                f"{name} = {points[outside, i][0]:g} is outside the range from {low:g} to {high:g} "
                "for which the emulator was fitted, so its answer there would be an extrapolation."
            )
    return problems
