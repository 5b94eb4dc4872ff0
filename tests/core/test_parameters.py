import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

import cardiuq as cq
from cardiuq.core.parameters import Parameters

STATED = [
    ((2, 6), 4, 4 / 12**0.5),
    ({"min": 2, "MAX": 6}, 4, 4 / 12**0.5),
    ({"distribution": "Normal", "mean": 3, "std": 2}, 3, 2),
    ({"distribution": "lognormal", "mean": 500, "sd": 270}, 500, 270),
    ({"distribution": "lognormal", "mu": 6.08667, "sigma": 0.50585}, 500, 270),
    ({"distribution": "log-uniform", "low": 1, "high": np.e}, np.e - 1, 0.491971),
    ({"distribution": "gamma", "mean": 3, "sd": 1}, 3, 1),
    ({"distribution": "beta", "alpha": 2, "beta": 2, "low": 1, "high": 3}, 2, 0.2**0.5),
    ({"distribution": "triangular", "low": 0, "mode": 0, "high": 3}, 1, 0.5**0.5),
    ({"values": [1, 3, 1], "weights": [1, 2, 1]}, 2, 1),
    ({"distribution": "poisson", "mu": 4}, 4, 2),
    (stats.Normal(mu=1, sigma=2), 1, 2),
    (stats.weibull_min(1, scale=2), 2, 2),
]


@pytest.mark.parametrize(("stated", "mean", "sd"), STATED, ids=range(len(STATED)))
def test_a_distribution_has_its_moments_before_and_after_storing(stated, mean, sd):
    given = Parameters.of({"x": stated})
    for parameters in (given, Parameters.from_json(json.loads(json.dumps(given.to_json())))):
        nodes, masses = parameters.marginals[0].quadrature
        assert_allclose([masses @ nodes, (masses @ (nodes - mean) ** 2) ** 0.5], [mean, sd], 1e-4)


@pytest.mark.parametrize(
    ("stated", "remedy"),
    [
        ((1, 0), "must be below high"),
        ((0, np.inf), "must be finite"),
        ((0, 1, 2), "two numbers"),
        (("0", 1), "without quotes"),
        ("wide", "neither a range"),
        (stats.norm(0, -1), "invalid"),
        (stats.beta, "one value for each"),
        (stats.norm([0, 1]), "one value for each"),
        ({"distribution": "lognormal", "mean": 500, "sigma": 1}, r"\(mean, sd\), or \(mu, sigma\)"),
        ({"distribution": "nromal", "mean": 0, "sd": 1}, "Did you mean 'normal'"),
        ({"mean": 0, "sd": 1}, 'add a key "distribution"'),
    ],
    ids=range(11),
)
def test_a_bad_distribution_names_its_parameter_and_the_remedy(stated, remedy):
    with pytest.raises(cq.InputError, match=f"Parameter 'x'.*{remedy}"):
        Parameters.of({"x": stated})


@pytest.mark.parametrize(
    ("keywords", "remedy"),
    [
        ({"correlation": {("a", "d"): 0.5}}, "Unknown uncertain parameter"),
        ({"correlation": {("a", "b"): 1.0}}, "positive definite"),
        ({"correlation": [["a", "b", 0.9], ["b", "c", 0.9], ["a", "c", -0.9]]}, "cannot hold"),
        ({"correlation": [["a", "b", 0.5], ["b", "a", 0.4]]}, "two correlations"),
        ({"correlation": np.eye(2)}, "a row and a column"),
        ({"groups": {"g": ["a"], "h": ["a"]}}, "grouped twice"),
        ({"groups": {"a": ["b"]}}, "Rename the group"),
    ],
    ids=range(7),
)
def test_bad_dependence_and_groups_are_refused(keywords, remedy):
    with pytest.raises(cq.InputError, match=remedy):
        Parameters.of(dict.fromkeys("abc", (0, 1)), **keywords)


def test_joint_samples_with_a_gap_name_the_row():
    samples = pd.DataFrame({"a": np.arange(30.0), "b": np.r_[1, 2, np.nan, np.arange(27)]})
    with pytest.raises(cq.InputError, match="Sample 3 of 'b'"):
        Parameters.of(samples)


@given(st.floats(-1e12, 1e12), st.floats(1e-3, 1e12))
def test_quantiles_never_leave_a_range(low, width):
    high = low + width
    ends = Parameters.of({"x": (low, high)}).quantiles(np.array([[0.0], [1.0]]))
    assert low <= ends[0, 0] <= ends[1, 0] <= high


def test_a_run_gets_fixed_values_and_whole_numbers_as_they_were_given():
    point = Parameters.of({"n": stats.randint(1, 5), "steps": 10}).point(np.array([3.0]))
    assert [(type(value), value) for value in point.values()] == [(int, 3), (int, 10)]
