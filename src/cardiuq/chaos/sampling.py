"""Well-spread points from the parameters' joint distribution, for integrating an emulator."""

import numpy as np
from scipy import special, stats

from cardiuq.core.arrays import Floats
from cardiuq.core.parameters import Parameters


def sobol_points(count: int, dimension: int, rng: np.random.Generator) -> Floats:
    """The start of a scrambled Sobol' sequence, strictly inside the unit cube."""
    power = max(count - 1, 1).bit_length()
    return stats.qmc.Sobol(dimension, rng=rng).random_base2(power)[:count] + 2.0**-31


def normal_scores(count: int, dimension: int, rng: np.random.Generator) -> Floats:
    return special.ndtri(sobol_points(count, dimension, rng))


def at_scores(parameters: Parameters, scores: Floats) -> Floats:
    return np.column_stack([m.near_score(scores[:, i]) for i, m in enumerate(parameters.marginals)])


def joint_points(parameters: Parameters, count: int, rng: np.random.Generator) -> Floats:
    """`count` points. Joint samples are used as they are, so there may be fewer."""
    if parameters.samples is not None:
        return rng.permutation(parameters.samples)[:count]
    scores = normal_scores(count, len(parameters.names), rng)
    if parameters.correlation is not None:
        scores = scores @ np.linalg.cholesky(parameters.correlation).T
    return at_scores(parameters, scores)


def wide_scores(count: int, dimension: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Normal scores and their weights. Half are drawn wide, where heavy tails have their mass."""
    spread = 1 + np.sqrt(2 / dimension)
    scores = np.vstack([normal_scores(count // 2, dimension, rng) * s for s in (1, spread)])
    wide = np.square(scores).sum(axis=1) * (1 - spread**-2) / 2 - dimension * np.log(spread)
    return scores, special.expit(-wide)


def weighted_points(
    parameters: Parameters, count: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    if parameters.correlation is None:
        points = joint_points(parameters, count, rng)
        return points, np.ones(len(points))
    scores, weights = wide_scores(count, len(parameters.names), rng)
    return at_scores(parameters, scores @ np.linalg.cholesky(parameters.correlation).T), weights


def dependent_candidates(parameters: Parameters, count: int, rng: np.random.Generator) -> Floats:
    """Points at which dependent parameters may be run, with the tails drawn more often."""
    if parameters.correlation is None:
        return np.resize(joint_points(parameters, count, rng), (count, len(parameters.names)))
    scores = normal_scores(count, len(parameters.names), rng) * rng.uniform(1, 1.5, (count, 1))
    return at_scores(parameters, scores @ np.linalg.cholesky(parameters.correlation).T)
