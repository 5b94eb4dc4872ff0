"""Synthetic patients: parameters drawn evenly from a setup's ranges, and the outputs they give."""

from collections.abc import Iterator

import numpy as np

import cardiuq as cq

Values = dict[str, float]


def synthetic(setup: str, count: int, seed: int) -> Iterator[tuple[Values, Values]]:
    """True parameters and exact measurements. Draws with no periodic state are no patients."""
    ranges, tolerances = cq.models.circulation_setup(setup)
    rng = np.random.default_rng(seed)
    while count:
        truth = {name: rng.uniform(*ends) for name, ends in ranges.items()}
        try:
            outputs = cq.models.circulation(**truth)
        except cq.InputError:
            continue
        count -= 1
        yield truth, {name: outputs[name] for name in tolerances}


def noisy(setup: str, count: int, seed: int) -> Iterator[tuple[Values, Values]]:
    """With normal noise of half a tolerance on each measurement."""
    tolerances = cq.models.circulation_setup(setup).tolerances
    rng = np.random.default_rng([seed, 1])
    for truth, exact in synthetic(setup, count, seed):
        yield truth, {name: rng.normal(exact[name], tolerances[name] / 2) for name in exact}
