import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cardiuq as cq
from cardiuq.calibration import checks
from cardiuq.calibration.constraints import Constraints

RANGES, ORDERS = dict.fromkeys("abc", (0, 1)), ["a <= b", "c > a"]


def model(a, b, c):
    return np.array([a + b, b - a, c**2 + a])


@pytest.mark.parametrize(
    "training", [None, {"budget": 40}, {"method": "simplex"}, {"method": "agent", "budget": 500}]
)
@pytest.mark.parametrize(
    ("truth", "reachable"), [((0.2, 0.21, 0.8), True), ((0.7, 0.3, 0.9), False)]
)
def test_no_run_and_no_sample_breaks_a_constraint(training, truth, reachable, counted):
    watched, stated = counted(model), {"tolerances": 0.05, "constraints": ORDERS}
    if training is None:
        fit = cq.calibrate(watched, RANGES, model(*truth), **stated)
    else:
        fit = cq.train(watched, RANGES, **stated, **training).calibrate(model(*truth))
    assert fit.success == reachable
    assert all(run["a"] <= run["b"] and run["a"] < run["c"] for run in watched.calls)
    assert not reachable or (fit.samples["a"] <= fit.samples["b"]).all()


def test_the_prior_is_uniform_on_what_is_allowed(tmp_path):
    calibrator = cq.train(lambda a, b, c: c, RANGES, 0.02, constraints="a <= b", budget=30)
    loaded = cq.load(calibrator.save(tmp_path / "c.nc")).with_model(calibrator.model)
    fit = loaded.calibrate(0.5, samples=3000)
    assert [fit.samples[name].mean() for name in "ab"] == pytest.approx([1 / 3, 2 / 3], abs=0.03)
    assert fit.data["remaining"].values[:2] == pytest.approx(1, abs=0.1)


@given(st.lists(st.floats(0, 1), min_size=3, max_size=3))
def test_nearby_values_keep_every_order_and_allowed_ones_stay(values):
    ends = np.outer([0, 1], np.ones(3))
    orders = Constraints.of(["0.1 <= a <= b <= held", "a <= c"], "abc", ends, {"held": 0.8})
    a, b, c = moved = orders.nearby(np.array(values))
    assert 0.1 <= a <= b <= 0.8
    assert a <= c <= 1
    assert (moved.tolist() == values) == (not orders.breaches(np.array(values)).any())


@pytest.mark.parametrize(
    ("orders", "words"),
    [
        (["a < b", "b < a"], "No values"),
        (["a > 2"], "No values"),
        (["a < bb"], "Did you mean 'b'"),
        (["a + b < 1"], "Unknown parameter"),
        (["a = b"], "cannot be read"),
        ([lambda a: a], "cannot be read|Unknown"),
    ],
)
def test_bad_constraints_are_refused(orders, words):
    with pytest.raises(cq.InputError, match=words):
        cq.calibrate(model, RANGES, [1, 0, 1], 0.1, constraints=orders)


@given(st.text("ab<>= 1.-e", max_size=12))
def test_any_text_is_an_order_or_is_refused(text):
    try:
        terms, strict = checks.parse(text)
    except cq.InputError:
        return
    assert len(terms) == len(strict) + 1 == text.count("<") + text.count(">") + 1
