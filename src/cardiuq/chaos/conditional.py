"""Pairs of points of dependent inputs that share some inputs and draw the others anew."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import linalg, spatial, special, stats

from cardiuq.chaos.sampling import wide_scores
from cardiuq.core.arrays import Booleans, Floats
from cardiuq.core.parameters import Parameters

_MOST_SAMPLES, _MOST_TESTED = 16384, 4096
# How much more a far neighbour errs than the nearest shows how much the nearest does.
_FAR_NEIGHBOUR = 8


@dataclass(frozen=True, eq=False)
class Pairs:
    """In normal scores. `drawn` gives a point to go with each of `first`, for the shared inputs."""

    first: Floats
    drawn: Callable[[Booleans], Floats]
    correlation: Floats
    weights: Floats | None = None

    def partners(self, shared: Booleans) -> Floats:
        """Kriging moves the drawn points onto the shared inputs. Under a Gaussian copula that is
        exact from anywhere, and under any other it is from a near neighbour."""
        drawn, rows = self.drawn(shared), self.correlation[shared]
        partners = drawn + (self.first - drawn)[:, shared] @ linalg.solve(rows[:, shared], rows)
        return np.where(shared, self.first, partners)


def pairings(parameters: Parameters, count: int, rng: np.random.Generator) -> list[Pairs]:
    """Two independent sets of up to `count` pairs. Samples only hint at their dependence, so for
    them a third set repeats the first with another reading of it."""
    draws = [wide_scores(count, 2 * len(parameters.names), rng) for _ in range(2)]
    if parameters.correlation is not None:
        return [_copula_pairs(parameters.correlation, draw) for draw in draws]
    samples = rng.permutation(np.asarray(parameters.samples))
    scores = special.ndtri((stats.rankdata(samples, axis=0) - 0.5) / len(samples))
    correlation, curved = _correlation(scores), _not_gaussian(scores[:_MOST_TESTED])
    if not curved.any():
        resampled = _correlation(rng.choice(scores, len(scores)))
        return list(map(_copula_pairs, [correlation, correlation, resampled], [*draws, draws[0]]))
    one, other = _halves(scores[:_MOST_SAMPLES])
    return [
        Pairs(first[:count], _neighbours(first[:count], pool, curved, rank), correlation)
        for first, pool, rank in ((one, other, 1), (other, one, 1), (one, other, _FAR_NEIGHBOUR))
    ]


def _correlation(scores: Floats) -> Floats:
    standard = _standardised(scores)
    return standard.T @ standard / len(scores) + 1e-9 * np.eye(scores.shape[1])


def _copula_pairs(correlation: Floats, draw: tuple[Floats, Floats]) -> Pairs:
    factor, (scores, weights) = np.linalg.cholesky(correlation).T, draw
    first, second = (half @ factor for half in np.hsplit(scores, 2))
    return Pairs(first, lambda _: second, correlation, weights)


def _not_gaussian(scores: Floats) -> Booleans:
    """The inputs that still tell of another's level or spread once the correlation is removed."""
    standard = _standardised(scores)
    curved = np.zeros(scores.shape[1], dtype=bool)
    limit = 4.2 * np.sqrt(len(scores))
    for i, z in enumerate(standard.T):
        rest = standard - np.outer(z, z @ standard / len(z))
        shapes = _standardised(np.column_stack([np.abs(z), np.sin(2 * z), np.cos(3 * z), z]))
        links = [np.abs(shapes.T @ _standardised(r)).max(axis=0) for r in (rest, np.abs(rest))]
        linked = np.maximum(*links) > limit
        if np.unique(z, return_counts=True)[1].max() > len(z) / 10:  # ties weaken a correlation
            linked |= np.abs(z @ standard) > limit
        linked[i] = False
        curved |= linked
        curved[i] |= linked.any()
    return curved


def _standardised(columns: Floats) -> Floats:
    return (columns - columns.mean(axis=0)) / np.maximum(columns.std(axis=0), 1e-6)


def _halves(scores: Floats) -> tuple[Floats, Floats]:
    """A chain repeats points, and a point's own copy says nothing about the other inputs, so
    copies go to one half. Among inputs that all have few values, they are draws like any other."""
    distinct, row = np.unique(scores, axis=0, return_inverse=True)
    if max(len(np.unique(column)) for column in distinct.T) < max(20, 0.9 * len(distinct)):
        return scores[::2], scores[1::2]
    side = np.random.default_rng(0).permutation(len(distinct))[row] % 2 == 0
    return scores[side], scores[~side]


def _neighbours(
    first: Floats, pool: Floats, curved: Booleans, rank: int
) -> Callable[[Booleans], Floats]:
    """Only the curved inputs need be near, which keeps the search in few dimensions."""
    rng = np.random.default_rng(0)
    # Without the jitter, all points with one value of a discrete input would get one neighbour.
    asked, known = (z + 1e-7 * rng.random(z.shape) for z in (first, pool))

    @cache
    def nearest(inputs: tuple[int, ...]) -> np.ndarray:
        if not inputs:
            return np.arange(len(first)) % len(pool)
        tree = spatial.KDTree(known[:, inputs])
        return tree.query(asked[:, inputs], [min(rank, len(pool))], eps=0.2)[1][:, 0]

    return lambda shared: pool[nearest(tuple(np.flatnonzero(shared & curved)))]
