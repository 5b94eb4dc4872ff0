"""The points at which an emulator is asked, and whether it is good there."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import spatial, special, stats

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


@dataclass(frozen=True, eq=False)
class Domain:
    """Each parameter's range, less the combinations that their dependence rules out."""

    parameters: Parameters
    runs: Floats

    def problems(self, points: Floats) -> list[str]:
        problems = _outside_range(self.parameters, self.runs, points)
        if problems or self.parameters.independent:
            return problems
        strays = points[self._remoteness(points) > self._limit]
        if not len(strays):
            return []
        values = zip(self.parameters.names, strays[0], strict=True)
        return [
            f"The point {listing(f'{name} = {x:g}' for name, x in values)} is outside the joint "
            "range for which the emulator was fitted, so its answer there is an extrapolation."
        ]

    def _remoteness(self, points: Floats) -> Floats:
        """From a copula's centre, or from the nearest sample, with the correlations undone."""
        if self.parameters.correlation is None:
            tree, whitener = self._samples
            return tree.query(points @ whitener)[0]
        marginals = self.parameters.marginals
        # A discrete value has no one score. A range's end has an endless one, but is fair to ask.
        kept = np.flatnonzero([not marginal.discrete for marginal in marginals])
        unit = self.parameters.to_unit(points)[:, kept].clip(1e-12, 1 - 1e-12)
        ends = 0.025 * np.isfinite([marginal.support for marginal in marginals])[kept]
        scores = special.ndtri([unit, unit.clip(ends[:, 0], 1 - ends[:, 1])])
        whitener = _whitener(self.parameters.correlation[np.ix_(kept, kept)])
        return np.linalg.norm(scores @ whitener, axis=2).min(axis=0)

    @cached_property
    def _limit(self) -> float:
        if self.parameters.correlation is None:
            tree = self._samples[0]
            usual = max(0.5, 2 * tree.query(tree.data[:: 1 + tree.n // 2000], [2])[0].max())
        else:
            usual = stats.chi.isf(2 * special.ndtr(-_FURTHEST_SCORE), len(self.parameters.names))
        return max(usual, 1.001 * self._remoteness(self.runs).max())

    @cached_property
    def _samples(self) -> tuple[spatial.KDTree, Floats]:
        samples = np.unique(np.asarray(self.parameters.samples), axis=0)
        whitener = _whitener(np.corrcoef(samples.T)) / samples.std(axis=0)[:, None]
        return spatial.KDTree(samples @ whitener), whitener


def _whitener(correlation: Floats) -> Floats:
    values, vectors = np.linalg.eigh(correlation)
    return vectors / np.sqrt(values.clip(1e-6))


def _outside_range(parameters: Parameters, runs: Floats, points: Floats) -> list[str]:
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
