"""The inputs of the timings, which the peers' environment builds for itself."""

import time

import numpy as np

INPUTS, ORDER, TERMS, OUTPUTS = 6, 4, 210, 96_000


def field(points, outputs):
    """A smooth field of high rank: one row for each point of the unit cube."""
    rng = np.random.default_rng(0)
    phases = points @ rng.normal(0, 0.4, (points.shape[1], outputs))
    phases += rng.uniform(0, 6, outputs)
    return np.sin(phases, out=phases)


def seconds(work, repeats=1):
    """The best of some repeats."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)
