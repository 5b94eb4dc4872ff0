"""Sequential Monte Carlo on the unit cube, which follows ridges and keeps separate modes."""

from collections.abc import Callable

import numpy as np

from cardiuq.core.arrays import Floats

MOST_STAGES = 400
# A stage ends once its particles have made this many moves each, on average, or after so many tries.
_MOVES, _MOST_TRIES = 2.0, 15


def sample(
    log_density: Callable[[Floats], Floats], shape: tuple[int, int], rng: np.random.Generator
) -> Floats:
    """Draws in rows. The density is raised to a power that grows in stages from 0 to 1."""
    count = shape[0]
    points = rng.random(shape)
    densities, power, reach = log_density(points), 0.0, 1.0
    for _ in range(MOST_STAGES):
        rise = _rise(densities - densities.max(), 1 - power)
        power += rise
        weights = np.cumsum(np.exp(rise * (densities - densities.max())))
        kept = np.searchsorted(weights, (np.arange(count) + rng.random()) / count * weights[-1])
        points, densities, moved = points[kept], densities[kept], 0.0
        last = power >= 1 - 1e-12
        for _ in range(_MOST_TRIES * (1 + last)):
            proposed = _proposals(points, reach, rng)
            found = log_density(proposed.clip(0, 1))
            inside = (np.abs(proposed - 0.5) <= 0.5).all(axis=1)
            taken = inside & (power * (found - densities) > -rng.exponential(size=count))
            points[taken], densities[taken] = proposed[taken], found[taken]
            reach = min(reach * np.exp(2 * (taken.mean() - 0.3)), 2.0)
            moved += taken.mean()
            if moved > _MOVES * (1 + last):
                break
        if last:
            break
    return rng.permutation(points)


def _rise(densities: Floats, most: float) -> float:
    """The largest rise in power that leaves half of the particles effective."""

    def keeps_half(rise: float) -> bool:
        weights = np.exp(rise * densities)
        return weights.sum() ** 2 >= len(weights) / 2 * (weights @ weights)

    rise = most
    while not keeps_half(rise) and rise > 1e-300:
        rise /= 4
    while 1.2 * rise < most and keeps_half(1.2 * rise):
        rise *= 1.2
    return rise


def _proposals(points: Floats, reach: float, rng: np.random.Generator) -> Floats:
    """Differential evolution, at mixed scales. One move in ten is whole, to hop between modes."""
    count, size = points.shape
    first, second = rng.integers(count, size=(2, count))
    scales = reach * size**-0.5 * np.exp(0.7 * rng.standard_normal(count))
    scales[rng.random(count) < 0.1] = 1
    return points + scales[:, None] * (points[first] - points[second])
