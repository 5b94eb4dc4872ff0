"""Variance and Shapley effects of an emulator whose inputs depend on each other."""

from collections import defaultdict
from collections.abc import Callable
from itertools import permutations

import numpy as np
from scipy import linalg, spatial, special, stats

from cardiuq.chaos.expansion import Expansion
from cardiuq.chaos.sampling import at_scores, joint_points, normal_scores
from cardiuq.chaos.statistics import Forms, matrix_forms
from cardiuq.core.arrays import Booleans, Floats
from cardiuq.core.parameters import Parameters

# For pairs of points that share the inputs marked True: the differences of their scores.
Differences = Callable[[Booleans], Floats]


def shapley_forms(expansion: Expansion, parameters: Parameters) -> tuple[Forms, Forms]:
    """The variance and each factor's effect, and half the gap between two independent estimates
    of those effects, which measures the error of the sampling."""
    rng = np.random.default_rng(0)
    width = len(expansion.basis) + len(expansion.modes)
    count = (
        2**17
        if parameters.samples is not None
        else 2 ** int(np.clip(np.log2(2**25 / width), 12, 16))
    )
    points = joint_points(parameters, count, rng)
    scores = expansion.scores(points, with_errors=True)
    rank = scores.shape[1] - expansion.errors.shape[1]
    centre, covariance = scores.mean(axis=0), np.cov(scores, rowvar=False, bias=True)
    correlation = parameters.correlation
    if correlation is None:
        correlation = _fitted_copula(expansion, parameters, points, scores[:, :rank])
    estimates = []
    for half in (slice(0, None, 2), slice(1, None, 2)):
        orders = _orders(len(parameters.factors[0]), rng)
        if correlation is None:
            differences = _neighbour_pairs(points[half][:4096], scores[half][:4096])
        else:
            evaluations = min(orders.size, 2 ** orders.shape[1]) * width
            count = 2 ** int(np.clip(np.log2(2**27 / evaluations), 8, 13))
            differences = _copula_pairs(expansion, parameters, correlation, count, rng)
        estimates.append(_effects(differences, orders, parameters, covariance))
    first, second = estimates
    mean, gap = (np.array([covariance, *(first + sign * second) / 2]) for sign in (1, -1))
    return matrix_forms(mean, centre, rank), matrix_forms(gap, centre, rank)


def _orders(count: int, rng: np.random.Generator) -> np.ndarray:
    """Orders in which factors are added: all of them, or some with each factor in every place."""
    if count <= 6:
        return np.array(list(permutations(range(count))))
    starts = [rng.permutation(count) for _ in range(max(1, 24 // count))]
    shifts = range(0, count, -(-count // 24))
    rotated = np.array([np.roll(start, shift) for start in starts for shift in shifts])
    return np.vstack([rotated, rotated[:, ::-1]])


def _effects(
    differences: Differences, orders: np.ndarray, parameters: Parameters, covariance: Floats
) -> Floats:
    """The mean fall in the unexplained variance when a factor becomes known."""
    count = orders.shape[1]
    weights: dict[frozenset[int], Floats] = defaultdict(lambda: np.zeros(count))
    for order in orders.tolist():
        for place, factor in enumerate(order):
            weights[frozenset(order[:place])][factor] += 1 / len(orders)
            weights[frozenset(order[: place + 1])][factor] -= 1 / len(orders)
    effects = np.multiply.outer(weights.pop(frozenset()), covariance)
    del weights[frozenset(range(count))]
    for known, weight in weights.items():
        gaps = differences(np.isin(parameters.factors[1], list(known)))
        effects += np.multiply.outer(weight, gaps.T @ gaps / (2 * len(gaps)))
    return effects


def _copula_pairs(
    expansion: Expansion,
    parameters: Parameters,
    correlation: Floats,
    count: int,
    rng: np.random.Generator,
) -> Differences:
    factor = np.linalg.cholesky(correlation).T
    first, second = (z @ factor for z in np.hsplit(normal_scores(count, 2 * len(factor), rng), 2))
    base = expansion.scores(at_scores(parameters, first), with_errors=True)

    def differences(shared: Booleans) -> Floats:
        # Kriging turns an independent draw into one that is conditional on the shared inputs.
        gain = linalg.solve(correlation[np.ix_(shared, shared)], correlation[shared])
        partner = second + (first - second)[:, shared] @ gain
        return expansion.scores(at_scores(parameters, partner), with_errors=True) - base

    return differences


def _neighbour_pairs(points: Floats, scores: Floats) -> Differences:
    ranks = stats.rankdata(points, axis=0)
    points_seen = np.unique(points, axis=0, return_inverse=True)[1].ravel()

    def differences(shared: Booleans) -> Floats:
        near = spatial.KDTree(ranks[:, shared]).query(ranks[:, shared], min(8, len(points)))[1]
        # A chain repeats points, and a point's own copy says nothing about the other inputs.
        other = np.argmax(points_seen[near] != points_seen[:, None], axis=1)
        return scores - scores[near[np.arange(len(near)), other]]

    return differences


def _fitted_copula(
    expansion: Expansion, parameters: Parameters, points: Floats, scores: Floats
) -> Floats | None:
    """The Gaussian copula of joint samples, or None if the emulator behaves otherwise under it."""
    normal = special.ndtri(stats.rankdata(points, axis=0) / (len(points) + 1))
    correlation = (1 - 1e-9) * np.corrcoef(normal, rowvar=False) + 1e-9 * np.eye(points.shape[1])
    drawn = normal_scores(4096, len(correlation), np.random.default_rng(0))
    imitated = expansion.scores(at_scores(parameters, drawn @ np.linalg.cholesky(correlation).T))
    modes = expansion.modes[: scores.shape[1], :: max(1, expansion.modes.shape[1] // 256)]
    real, imitated = scores[:16384] @ modes, imitated @ modes
    misfit = np.abs(imitated.var(axis=0) - real.var(axis=0)).sum()
    allowed = (0.05 + 3 / np.sqrt(len(real))) * real.var(axis=0).sum()
    return correlation if misfit <= allowed else None
