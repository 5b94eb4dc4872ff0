import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import cardiuq as cq


def holds(study, statistic, truth):
    lower, upper = study.interval(statistic)
    return bool(((lower <= truth) & (truth <= upper)).all())


@pytest.mark.parametrize("repeats", [1, 4], ids=["draws", "chain"])
def test_shapley_effects_see_a_dependence_that_has_no_correlation(repeats):
    a, c = np.random.default_rng(0).normal(size=(2, 3000)).repeat(repeats, axis=1)
    samples = pd.DataFrame({"a": a, "b": (a**2 - 1) / np.sqrt(2), "c": c})
    study = cq.propagate(lambda a, b, c: b + c, samples, order=1)
    # Knowing a is as good as knowing b, so they split b's half of the variance.
    assert_allclose(study.shapley, [0.25, 0.25, 0.5], atol=0.03)
    assert holds(study, "shapley", [0.25, 0.25, 0.5])


def test_shapley_effects_of_samples_with_few_values():
    rng = np.random.default_rng(0)
    a = rng.integers(2, size=4000)
    samples = pd.DataFrame({"a": a, "b": np.where(rng.random(4000) < 0.9, a, 1 - a)})
    study = cq.propagate(lambda a, b: a, samples, order=1)
    assert_allclose(study.shapley, [1 - 0.8**2 / 2, 0.8**2 / 2], atol=0.03)


def test_a_correlated_heavy_tail_has_its_full_variance():
    sigma, rho = 1.5, 0.5
    parameters = {"a": stats.norm(), "b": stats.lognorm(sigma)}
    study = cq.propagate(lambda a, b: 3 * a + b, parameters, correlation=rho)
    growth = np.exp(sigma**2)
    variance = 9 + growth * (growth - 1) + 6 * rho * sigma * np.sqrt(growth)
    lead = 9 * (1 - rho**2) + growth * (growth ** (rho**2) - growth)
    assert_allclose(study.std, np.sqrt(variance), rtol=0.01)
    assert holds(study, "std", np.sqrt(variance))
    assert_allclose(study.shapley[0], (1 + lead / variance) / 2, atol=0.005)


@pytest.mark.parametrize("as_samples", [False, True])
def test_the_emulator_refuses_points_off_a_ridge(as_samples):
    parameters, stated = dict.fromkeys("ab", stats.norm()), {"correlation": 0.99}
    if as_samples:
        draws = np.random.default_rng(0).multivariate_normal([0, 0], [[1, 0.99], [0.99, 1]], 500)
        parameters, stated = pd.DataFrame(draws, columns=["a", "b"]), {}
    study = cq.propagate(lambda a, b: a + b, parameters, order=1, **stated)
    assert_allclose(study.predict(a=[-2, 0, 1.5], b=[-2.1, 0.3, 1.5]), [-4.1, 0.3, 3])
    assert not study.verdict_at(a=2, b=-2).trusted
    with pytest.raises(cq.InputError, match="a = 2, b = -2 is outside the joint range"):
        study.predict(a=2, b=-2)
