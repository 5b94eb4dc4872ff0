"""Whether failed runs fall at random or gather in one region, where the emulator is then blind."""

from dataclasses import dataclass

import numpy as np
from scipy.special import xlogy

from cardiuq.core.arrays import Booleans, Floats

_SHUFFLES, _MOST_SIDES, _MOST_RUNS = 399, 3, 500


@dataclass(frozen=True, eq=False)
class Region:
    """A box, with infinite sides where it is open."""

    low: Floats
    high: Floats

    def holds(self, points: Floats) -> Booleans:
        return np.all((points > self.low) & (points < self.high), axis=1)

    def describe(self, names: tuple[str, ...]) -> str:
        sides = [
            f"{name} {relation} {bound:.3g}"
            for name, low, high in zip(names, self.low, self.high, strict=True)
            for relation, bound in ((">", low), ("<", high))
            if np.isfinite(bound)
        ]
        return " and ".join(sides)


def failing_region(points: Floats, failed: Booleans) -> Region | None:
    """The box that best sets the failures apart, if shuffled failures hardly ever do as well."""
    if failed.sum() < 2 or failed.all():
        return None
    rng = np.random.default_rng(0)
    # Thinning by outcome keeps rare failures, and leaves the shuffles a fair comparison.
    kept = np.concatenate(
        [rng.permutation(np.flatnonzero(runs))[: _MOST_RUNS // 2] for runs in (failed, ~failed)]
    )
    points, failed = points[kept], failed[kept]
    score, region = _best_box(points, failed)
    as_good = 0
    for _ in range(_SHUFFLES):
        as_good += _best_box(points, rng.permutation(failed))[0] >= score - 1e-9
        if as_good > 1:
            return None
    return region


def _best_box(points: Floats, failed: Booleans) -> tuple[float, Region]:
    """Add one side at a time, while that raises the likelihood by more than chance would."""
    region = Region(np.full(points.shape[1], -np.inf), np.full(points.shape[1], np.inf))
    best, price = float(_likelihood(failed.sum(), len(failed))), np.log(2 * points.size) / 2
    for _ in range(_MOST_SIDES):
        inside = region.holds(points)
        order = np.argsort(points[inside], axis=0)
        values = np.take_along_axis(points[inside], order, axis=0)
        below, count = np.cumsum(failed[inside][order], axis=0), np.arange(1, len(order))[:, None]
        failures = np.array([below[-1] - below[:-1], below[:-1]])
        runs = np.array([len(order) - count, count])
        outside = _likelihood(failed.sum() - failures, len(failed) - runs)
        useful = (values[1:] > values[:-1]) & (failures / runs > failed.mean())
        scores = np.where(useful, _likelihood(failures, runs) + outside, -np.inf)
        sides = np.isfinite([region.low, region.high]).sum()
        if not scores.size or scores.max() - price * sides <= best:
            break
        best = float(scores.max() - price * sides)
        side, row, column = np.unravel_index(scores.argmax(), scores.shape)
        (region.low, region.high)[side][column] = values[row : row + 2, column].mean()
    return best, region


def _likelihood(failures: np.ndarray, runs: np.ndarray | int) -> Floats:
    return xlogy(failures, failures / runs) + xlogy(runs - failures, 1 - failures / runs)
