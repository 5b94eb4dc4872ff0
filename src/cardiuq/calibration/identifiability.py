"""Which parameters, and which combinations of them, a patient's data determine."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from cardiuq.calibration.posterior import Posterior
from cardiuq.calibration.space import Space
from cardiuq.core.arrays import Booleans, Floats

# A parameter is determined if the data leave less than this share of the prior's spread.
DETERMINED = 0.5
# Along a blind direction, one sd of the prior moves the outputs by under this many of the noise.
BLIND = 0.02
# A parameter takes part in a direction if it makes up this much of it.
_PART = 0.05
# A combination is named if its variance is below this, with each parameter in its posterior sds.
_STEADY = 0.12
_MOST_SEARCHED, _MOST_COMBINATIONS = 12, 4


@dataclass(frozen=True, eq=False)
class Identifiability:
    """`remaining` is each parameter's posterior sd over its prior's.

    No precision of these measurements would fix the `blind` parameters. The `tangled` ones make up
    the `combinations` that the data determine far better than them. The `split` ones have separate
    solutions.
    """

    remaining: Floats
    identified: list[str]
    blind: list[str]
    tangled: list[str]
    combinations: list[str]
    split: list[str]


def identify(space: Space, posterior: Posterior) -> Identifiability:
    points, names = posterior.points, np.array(space.names)
    remaining = points.std(axis=0) / space.prior_sd
    blind = _blind(posterior.slopes, points / space.prior_sd, remaining)
    vague = blind | (remaining >= DETERMINED)
    found = _combinations(space.values(points), names, remaining, vague)
    return Identifiability(
        remaining,
        names[~vague].tolist(),
        names[blind].tolist(),
        names[sorted({member for members in found for member in members})].tolist(),
        list(found.values()),
        names[_has_gap(points)].tolist(),
    )


def _blind(slopes: Floats, samples: Floats, remaining: Floats) -> Booleans:
    squares, directions = np.linalg.eigh(slopes.T @ slopes)
    sizes = np.sqrt(squares.clip(0))
    # A slope of 0 at a turning point is no blindness: the samples show that.
    wide = (samples @ directions).std(axis=0) > DETERMINED / 2
    flat = (sizes < max(BLIND, 1e-4 * sizes[-1])) & wide
    flat[: max(len(sizes) - len(slopes), 0)] = True
    parts = (directions[:, flat] ** 2).sum(axis=1)
    return (parts > _PART) | (parts > _PART**2) & (remaining > DETERMINED / 2)


def _has_gap(points: Floats) -> Booleans:
    """Whether a large part of the central range is all but empty of samples."""
    quantiles = np.quantile(points, np.linspace(0.05, 0.95, 46), axis=0)
    return np.diff(quantiles, axis=0).max(axis=0) > 0.35 * np.ptp(quantiles, axis=0)


def _combinations(
    values: Floats, names: np.ndarray, remaining: Floats, vague: Booleans
) -> dict[tuple[int, ...], str]:
    """Expressions that hardly vary over the samples, by their parameters: the shortest first."""
    widest = sorted(np.argsort(-remaining)[:_MOST_SEARCHED].tolist())
    subsets = [*combinations(widest, 2), *combinations(widest, 3)]
    found: dict[tuple[int, ...], str] = {}
    for members in [*subsets, tuple(np.flatnonzero(vague).tolist())]:
        columns, covered = list(members), {member for earlier in found for member in earlier}
        is_new = not any(set(earlier) <= set(members) for earlier in found)
        wanted = len(members) > 1 and any(vague[i] and i not in covered for i in members)
        if is_new and wanted and len(found) < _MOST_COMBINATIONS:
            variance, text = _expression(names[columns], values[:, columns])
            if variance < _STEADY:
                found[members] = text
    return found


def _expression(names: np.ndarray, values: Floats) -> tuple[float, str]:
    """The sum or the product of powers that varies least over the samples, and by how much."""
    variance, weights = _steadiest(values)
    if (values > 0).all() and (product := _steadiest(np.log(values)))[0] < variance:
        terms = [f"{n}^{p:g}".removesuffix("^1") for n, p in zip(names, product[1], strict=True)]
        return product[0], " · ".join(terms)
    terms = [
        f"{'+' if weight > 0 else '−'} " + f"{abs(weight):g} {name}".removeprefix("1 ")
        for name, weight in zip(names, weights, strict=True)
    ]
    return variance, " ".join(terms).removeprefix("+ ")


def _steadiest(values: Floats) -> tuple[float, list[float]]:
    """The least variance of a combination, and its coefficients: the first is 1."""
    sds = values.std(axis=0)
    if not sds.all():
        return np.inf, [1.0] * len(sds)
    variances, directions = np.linalg.eigh(np.corrcoef(values.T))
    weights = directions[:, 0] / sds
    weights /= weights[0]
    # The samples cannot tell a coefficient from a whole number that is this close.
    weights = np.where(
        np.abs(weights - weights.round()) < 0.04 * np.abs(weights), weights.round(), weights
    )
    return float(variances[0]), [float(f"{weight:.2g}") for weight in weights]
