from functools import cache

import numpy as np
import pytest

import cardiuq as cq


@pytest.fixture(scope="session")
def trained():
    """The default calibrator of a setup of the circulation."""
    return cache(
        lambda setup: cq.train(
            cq.models.circulation, *cq.models.circulation_setup(setup), budget=256
        )
    )


@pytest.fixture(scope="session")
def patients():
    """True parameters from a setup's ranges, each with its exact measurements."""

    def draw(setup, count, seed=0):
        (ranges, tolerances), rng = cq.models.circulation_setup(setup), np.random.default_rng(seed)
        found = []
        while len(found) < count:
            truth = {name: rng.uniform(*ends) for name, ends in ranges.items()}
            try:
                outputs = cq.models.circulation(**truth)
            except cq.InputError:
                continue
            found.append((truth, {name: outputs[name] for name in tolerances}))
        return found

    return draw


class Counted:
    def __init__(self, model):
        self.model, self.calls, self.cardiuq_identity = model, [], "counted"

    def __call__(self, **inputs):
        self.calls.append(inputs)
        return self.model(**inputs)


@pytest.fixture
def counted():
    """Wraps a model, and keeps the inputs of each call."""
    return Counted
