"""Which parameters, and which combinations of them, a patient's data determine."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from cardiuq.calibration.posterior import Posterior
from cardiuq.calibration.space import Space
from cardiuq.core.arrays import Booleans, Floats

# A parameter is determined if the data leave less than this share of the prior's spread.
DETERMINED = 0.5
# Along a weak direction, one sd of the prior moves the outputs by less than one of the noise. Along
# a blind one it moves them by less than this.
BLIND = 0.02
# A parameter takes part in a direction if it makes up this much of it.
_PART = 0.05


@dataclass(frozen=True, eq=False)
class Identifiability:
    """`remaining` is each parameter's posterior sd over its prior's.

    The data cannot separate the `tangled` parameters, of which they determine only the
    `combinations`. They cannot at any precision if `is_blind`. The `split` parameters have
    separate solutions.
    """

    remaining: Floats
    tangled: list[str]
    combinations: list[str]
    is_blind: bool
    split: list[str]


def identify(space: Space, posterior: Posterior) -> Identifiability:
    points, slopes = posterior.points, posterior.slopes
    remaining = points.std(axis=0) / space.prior_sd
    squares, directions = np.linalg.eigh(slopes.T @ slopes)
    sizes = np.sqrt(squares.clip(0))
    # A slope of 0 at a turning point is no weakness: the samples show that.
    spreads = (points / space.prior_sd @ directions).std(axis=0)
    weak = ((sizes < 1) | (sizes < 1e-4 * sizes[-1])) & (spreads > DETERMINED / 2)
    weak[: max(space.size - len(slopes), 0)] = True
    tangled = (directions[:, weak] ** 2).sum(axis=1) > _PART**2
    tangled &= (remaining > DETERMINED / 2) | ((directions[:, weak] ** 2).sum(axis=1) > _PART)
    names = np.array(space.names)
    return Identifiability(
        remaining,
        names[tangled].tolist(),
        _combinations(space, points, directions[:, weak], tangled),
        bool((weak & (sizes < max(BLIND, 1e-4 * sizes[-1]))).any()),
        names[_has_gap(points)].tolist(),
    )


def _has_gap(points: Floats) -> Booleans:
    """Whether a large part of the central range is all but empty of samples."""
    quantiles = np.quantile(points, np.linspace(0.05, 0.95, 46), axis=0)
    return np.diff(quantiles, axis=0).max(axis=0) > 0.35 * np.ptp(quantiles, axis=0)


def _combinations(space: Space, points: Floats, weak: Floats, tangled: Booleans) -> list[str]:
    """Expressions in the tangled parameters that stay constant along the weak directions."""
    count = int(tangled.sum()) - weak.shape[1]
    if count <= 0 or not tangled.any():
        return []
    rows = linalg.svd(weak[tangled])[0][:, -count:].T
    leading = np.sort(linalg.qr(rows, pivoting=True)[2][:count])
    rows = np.linalg.solve(rows[:, leading], rows)
    rows[np.abs(rows) < 2 * _PART] = 0
    names, values = np.array(space.names)[tangled], space.values(points)[:, tangled]
    return [
        _expression(row / space.prior_sd[tangled], names, points[:, tangled], values)
        for row in rows
    ]


def _expression(normal: Floats, names: np.ndarray, points: Floats, values: Floats) -> str:
    """A sum or a product of powers, whichever varies less over the samples."""
    used = normal != 0
    names, values, weights = names[used], values[:, used], (normal * points.std(axis=0))[used]
    sums, scatter = _steadiest(weights, values)
    if (values > 0).all():
        powers, other = _steadiest(weights, np.log(values))
        if other < scatter:
            terms = [
                n if f"{p:.2g}" == "1" else f"{n}^{p:.2g}"
                for n, p in zip(names, powers, strict=True)
            ]
            return " · ".join(terms)
    terms = [
        f"{'+' if w > 0 else '−'} {'' if f'{abs(w):.2g}' == '1' else f'{abs(w):.2g} '}{n}"
        for n, w in zip(names, sums, strict=True)
    ]
    return " ".join(terms).removeprefix("+ ")


def _steadiest(weights: Floats, values: Floats) -> tuple[Floats, float]:
    """Coefficients for `values`, the first being 1, from `weights` on them in their own sds."""
    sds = values.std(axis=0)
    coefficients = weights / sds
    scatter = float((values @ coefficients).std())
    return coefficients / coefficients[0], scatter
