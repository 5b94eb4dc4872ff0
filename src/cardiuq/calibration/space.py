"""The unit cube in which every method searches, and the prior on it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import special
from scipy.stats import qmc

from cardiuq.calibration.constraints import Constraints
from cardiuq.calibration.sampler import sample
from cardiuq.core.arrays import Booleans, Floats
from cardiuq.core.errors import InputError
from cardiuq.core.parameters import Parameters

MOST_PARAMETERS = 50
# A parameter with a peaked prior is searched over normal scores from −4 to 4.
SCORES = 8.0
# Far below the log density of any possible point, yet finite, so that it can be tempered.
IMPOSSIBLE = -1e6
_MOST_DRAWS = 2**21


@dataclass(frozen=True, eq=False)
class Space:
    """A point has one coordinate from 0 to 1 for each uncertain parameter that is not `known`."""

    parameters: Parameters
    known: Mapping[str, float] = field(default_factory=dict)
    constraints: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.parameters.samples is not None:
            raise InputError("Calibration takes ranges or distributions, not joint samples.")
        for name, marginal in zip(self.parameters.names, self.parameters.marginals, strict=True):
            if marginal.discrete:
                raise InputError(
                    f"The parameter {name!r} is discrete, and calibration needs continuous ones. "
                    "Give it a range, or fix it and calibrate once for each value."
                )
        if not self.names:
            raise InputError("Every parameter is known, which leaves none to fit. Leave one open.")
        if len(self.names) > MOST_PARAMETERS:
            raise InputError(
                f"Calibration fits at most {MOST_PARAMETERS} parameters, not {len(self.names)}. "
                "Fix those that matter least."
            )
        _ = self._orders

    @cached_property
    def _orders(self) -> Constraints | None:
        if not self.constraints:
            return None
        ends = self.values(np.outer([0, 1], np.ones(self.size)))
        held = {**self.parameters.fixed, **self.known}
        return Constraints.of(self.constraints, self.names, ends, held)

    def breaches(self, points: Floats) -> Floats:
        """By how much rows of points break each constraint, roughly in units of the cube."""
        if self._orders is None:
            return np.empty((*points.shape[:-1], 0))
        return self._orders.breaches(self.values(points.clip(0, 1)))

    def allowed(self, points: Floats) -> Booleans:
        return self.breaches(points).sum(axis=-1) == 0

    def permitted(self, values: Floats) -> Floats:
        """The values, moved if need be so that they keep the constraints."""
        return values if self._orders is None else self._orders.nearby(values)

    def design(self, count: int, seed: int) -> Floats:
        """The first allowed points of a Sobol sequence, so that more of them extend fewer."""
        power = (count - 1).bit_length()
        while 2**power <= _MOST_DRAWS:
            points = qmc.Sobol(self.size, rng=seed).random_base2(power)
            points = points[self.allowed(points)]
            if len(points) >= count:
                return points[:count]
            power += 1
        raise InputError(
            "The constraints leave almost none of the ranges. Narrow the ranges, or fit the "
            "differences between the parameters instead."
        )

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(name for name in self.parameters.names if name not in self.known)

    @property
    def size(self) -> int:
        return len(self.names)

    @cached_property
    def free(self) -> Booleans:
        """Which of the uncertain parameters have a coordinate."""
        return np.array([name not in self.known for name in self.parameters.names])

    @cached_property
    def _flat(self) -> Booleans:
        return np.array([m.name in ("uniform", "loguniform") for m in self.parameters.marginals])

    @cached_property
    def prior_sd(self) -> Floats:
        if self._orders is None:
            return np.where(self._flat, 12**-0.5, 1 / SCORES)[self.free]
        return sample(self.log_prior, (2000, self.size), np.random.default_rng(0)).std(axis=0)

    @cached_property
    def pinned(self) -> Floats:
        """Where each uncertain parameter is held in the whole cube; NaN for the free ones."""
        values = np.array([self.known.get(name, np.nan) for name in self.parameters.names])
        return self._coordinates(values, np.ones_like(self.free))

    def whole(self, points: Floats) -> Floats:
        """Points with the coordinates of the known parameters put in."""
        if self.free.all():
            return points
        whole = np.tile(self.pinned, (*points.shape[:-1], 1))
        whole[..., self.free] = points
        return whole

    def values(self, points: Floats) -> Floats:
        """The free parameters in their own units."""
        values = np.empty(points.shape)
        for column, index in enumerate(np.flatnonzero(self.free)):
            marginal, at = self.parameters.marginals[index], points[..., column]
            if marginal.name == "uniform":
                low, high = marginal.support
                values[..., column] = np.clip(low + at * (high - low), low, high)
            else:
                flat = self._flat[index]
                values[..., column] = marginal.ppf(
                    at if flat else special.ndtr(SCORES * (at - 0.5))
                )
        return values

    def points(self, values: Floats) -> Floats:
        """The inverse of `values`."""
        return self._coordinates(values, self.free)

    def _coordinates(self, values: Floats, chosen: Booleans) -> Floats:
        points = np.empty(values.shape)
        for column, index in enumerate(np.flatnonzero(chosen)):
            below = self.parameters.marginals[index].cdf(values[..., column])
            points[..., column] = (
                below if self._flat[index] else special.ndtri(below) / SCORES + 0.5
            )
        return np.clip(points, 0, 1)

    def inputs(self, values: Floats) -> dict[str, float]:
        """The keywords for one run."""
        fitted = dict(zip(self.names, values.tolist(), strict=True))
        return {**fitted, **self.parameters.fixed, **self.known}

    def values_of(self, inputs: Mapping[str, float]) -> Floats:
        return np.array([inputs[name] for name in self.names])

    def log_prior(self, points: Floats) -> Floats:
        """The prior's density on the cube, up to a constant."""
        whole = self.whole(points)
        scores = SCORES * (whole - 0.5)
        density = -0.5 * (scores[..., ~self._flat] ** 2).sum(axis=-1)
        if self.parameters.correlation is not None:
            scores = np.where(self._flat, special.ndtri(np.clip(whole, 1e-9, 1 - 1e-9)), scores)
            copula = np.linalg.inv(self.parameters.correlation) - np.eye(whole.shape[-1])
            density -= 0.5 * (scores @ copula * scores).sum(axis=-1)
        if self._orders is not None:
            breach = self.breaches(points).sum(axis=-1)
            density += IMPOSSIBLE * (breach + (breach > 0))
        return density

    def beyond_ranges(self) -> list[str]:
        """The known inputs that runs over these parameters have never taken."""
        ranges = {name: (value, value) for name, value in self.parameters.fixed.items()}
        ends = Space(self.parameters).values(np.outer([0, 1], np.ones(len(self.free))))
        ranges |= {name: tuple(ends[:, i]) for i, name in enumerate(self.parameters.names)}
        return [
            name
            for name, value in self.known.items()
            if name not in ranges or not ranges[name][0] <= value <= ranges[name][1]
        ]
