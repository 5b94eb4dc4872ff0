"""The one rule by which every method's runs are counted."""

from bisect import bisect_left
from functools import partial

SEEDS = 20
ACCURACIES = (0.01, 0.001)
SIZES = [10, 12, 15, 18, 21, 25, 30, 35, 40, 50, 60, 70, 80]
SIZES += [100, 120, 150, 180, 220, 260, 320, 400]


def median_within(error, size, accuracy):
    """Whether more than half of the seeds are within the accuracy. Stops once that is known."""
    within = 0
    for seed in range(SEEDS):
        within += error(size, seed) <= accuracy
        if within > SEEDS // 2 or seed + 1 - within >= SEEDS // 2:
            break
    return within > SEEDS // 2


def runs_needed(error, sizes=SIZES):
    """For each accuracy, the smallest size that reaches it, or None. `error` should be cached."""
    sizes = [*sizes, None]
    tests = (partial(median_within, error, accuracy=accuracy) for accuracy in ACCURACIES)
    return [sizes[bisect_left(sizes, True, hi=len(sizes) - 1, key=test)] for test in tests]
