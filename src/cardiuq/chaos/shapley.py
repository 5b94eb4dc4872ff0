"""Moments and Shapley effects of an emulator whose inputs depend on each other.

Both are sampled, so each comes with other estimates whose scatter measures that error.
"""

from collections import defaultdict
from itertools import permutations

import numpy as np

from cardiuq.chaos.conditional import Pairs, pairings
from cardiuq.chaos.expansion import Expansion
from cardiuq.chaos.sampling import at_scores, weighted_points
from cardiuq.chaos.statistics import Forms, matrix_forms
from cardiuq.core.arrays import Floats
from cardiuq.core.parameters import Parameters

_REPEATS = 4
_MOST_SAMPLES = 2**17


def moment_forms(expansion: Expansion, parameters: Parameters) -> list[Forms]:
    """The mean and the variance, and then the independent estimates that they average."""
    rng, repeats = np.random.default_rng(0), _REPEATS
    count = 2 ** int(np.clip(np.log2(2**23 / _cost(expansion)), 10, 14))
    if parameters.samples is not None:
        count, repeats = _MOST_SAMPLES, 1 if len(parameters.samples) <= _MOST_SAMPLES else repeats
    centres, covariances = [], []
    for _ in range(repeats):
        points, weights = weighted_points(parameters, count, rng)
        scores = expansion.scores(points, with_errors=True)
        centres.append(np.average(scores, axis=0, weights=weights))
        covariances.append(np.cov(scores, rowvar=False, bias=True, aweights=weights))
    whole = np.mean(covariances, axis=0), np.mean(centres, axis=0)
    return [
        _forms(expansion, covariance[None], centre)
        for covariance, centre in (whole, *zip(covariances, centres, strict=True))
    ]


def shapley_forms(expansion: Expansion, parameters: Parameters) -> list[Forms]:
    """Each factor's effect, and then estimates that differ from it by about its error."""
    rng = np.random.default_rng(0)
    orders = [_orders(len(parameters.factors[0]), rng) for _ in range(2)]
    evaluations = min(orders[0].size, 2 ** orders[0].shape[1]) * _cost(expansion)
    count = 2 ** int(np.clip(np.log2(2**27 / evaluations), 8, 13))
    first, second, *coarse = (
        _effects(expansion, parameters, pairs, orders[number % 2])
        for number, pairs in enumerate(pairings(parameters, count, rng))
    )
    mean = (first + second) / 2
    return [
        _forms(expansion, np.array([effects.sum(axis=0), *effects]), np.zeros(len(mean[0])))
        for effects in (mean, first, *(mean + other - first for other in coarse))
    ]


def _cost(expansion: Expansion) -> int:
    return len(expansion.basis) + len(expansion.modes)


def _forms(expansion: Expansion, matrices: Floats, centre: Floats) -> Forms:
    return matrix_forms(matrices, centre, len(centre) - expansion.errors.shape[1])


def _orders(count: int, rng: np.random.Generator) -> np.ndarray:
    """Orders in which factors are added: all of them, or some with each factor in every place."""
    if count <= 6:
        return np.array(list(permutations(range(count))))
    starts = [rng.permutation(count) for _ in range(max(1, 24 // count))]
    shifts = range(0, count, -(-count // 24))
    rotated = np.array([np.roll(start, shift) for start in starts for shift in shifts])
    return np.vstack([rotated, rotated[:, ::-1]])


def _effects(
    expansion: Expansion, parameters: Parameters, pairs: Pairs, orders: np.ndarray
) -> Floats:
    """The mean fall in the unexplained variance when a factor becomes known."""
    count = orders.shape[1]
    weights: dict[frozenset[int], Floats] = defaultdict(lambda: np.zeros(count))
    for order in orders.tolist():
        for place, factor in enumerate(order):
            weights[frozenset(order[:place])][factor] += 1 / len(orders)
            weights[frozenset(order[: place + 1])][factor] -= 1 / len(orders)
    del weights[frozenset(range(count))]
    base = expansion.scores(at_scores(parameters, pairs.first), with_errors=True)
    effects = np.zeros((count, base.shape[1], base.shape[1]))
    shares = np.ones(len(base)) if pairs.weights is None else pairs.weights
    for known, weight in weights.items():
        partners = pairs.partners(np.isin(parameters.factors[1], list(known)))
        gaps = expansion.scores(at_scores(parameters, partners), with_errors=True) - base
        effects += np.multiply.outer(weight, (gaps.T * shares) @ gaps / (2 * shares.sum()))
    return effects
