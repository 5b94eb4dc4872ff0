"""Runs that fit an emulator perfectly, and still do not show what the model does."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from scipy import stats

import cardiuq as cq

CUBE = dict.fromkeys("abc", (-1, 1))


def grid(levels):
    return pd.DataFrame(product(np.linspace(-1, 1, levels), repeat=3), columns=list(CUBE))


@pytest.mark.parametrize(("levels", "order"), [(2, 1), (3, 2), (3, None)])
def test_a_grid_that_hides_a_curve_is_not_trusted(levels, order):
    runs = grid(levels)
    study = cq.fit(runs, runs.a + runs.b**3 + runs.c, CUBE, order=order)
    assert not study.verdict.trusted
    assert f"{levels} of b" in str(study.verdict)


def test_a_grid_with_values_to_spare_is_trusted():
    runs = grid(5)
    assert cq.fit(runs, runs.a * runs.c + runs.b**2, CUBE, order=3).verdict.trusted


def test_runs_that_move_one_input_at_a_time_are_not_trusted():
    runs = pd.DataFrame(np.kron(np.eye(3), np.linspace(-1, 1, 10)).T, columns=list(CUBE))
    study = cq.fit(runs, runs.sum(axis=1) + 3 * runs.a * runs.b, CUBE, tolerance=0.3)
    assert not study.verdict.trusted
    assert "combinations" in str(study.verdict)


def test_runs_that_skip_the_middle_of_a_range_are_not_trusted():
    runs = pd.DataFrame(np.random.default_rng(0).uniform(-1, 1, (40, 3)), columns=list(CUBE))
    runs["a"] = 0.7 * np.sign(runs.a) + 0.3 * runs.a
    study = cq.fit(runs, runs.sum(axis=1) + (runs.a.abs() < 0.5), CUBE, order=1)
    assert not study.verdict.trusted
    assert "No run has a between" in str(study.verdict)


def test_repeated_runs_do_not_vouch_for_each_other():
    once = cq.design(CUBE, order=2, count=14)
    thrice = pd.concat([once] * 3, ignore_index=True)
    errors = [cq.fit(x, np.sin(2 * x.a) + x.b, CUBE, order=2).error for x in (once, thrice)]
    assert errors[1] == pytest.approx(errors[0])


@pytest.mark.parametrize("order", [None, 3])
def test_every_category_is_run(order):
    kinds = {"values": [1, 2, 3, 4], "weights": [0.4, 0.01, 0.3, 0.29]}
    parameters = {"kind": kinds, "x": (0, 1), "z": (0, 1)}
    study = cq.propagate(lambda kind, x, z: x + z + 10 * (kind == 2), parameters, order=order)
    assert study.verdict.trusted
    assert_allclose([study.mean, study.std**2], [1.1, 1 / 6 + 0.99], rtol=1e-4)


def test_listed_values_reach_the_model_with_every_digit():
    values = [-3.3, 0.1, 0.3, 0.7]
    study = cq.propagate(lambda dose: dose == 0.3, {"dose": {"values": values}})
    assert set(study.inputs.dose) == set(values)
    assert_allclose(study.mean, 0.25, atol=1e-5)


def test_a_table_without_some_category_is_not_trusted():
    runs = pd.DataFrame({"kind": [0, 1, 3] * 10, "x": np.linspace(0, 1, 30)})
    study = cq.fit(runs, runs.x, {"kind": stats.randint(0, 4), "x": (0, 1)}, order=1)
    assert not study.verdict.trusted
    assert "No run has kind = 2" in str(study.verdict)


def test_an_easy_output_does_not_end_the_study_of_one_that_has_not_varied(unit_square):
    study = cq.propagate(lambda a, b: {"sum": a + b, "block": 0.0}, unit_square)
    assert study.n_runs >= 40
    assert "'block' was the same" in str(study.verdict)


def test_named_entries_of_an_array_each_meet_the_tolerance(unit_square):
    def model(a, b):
        return xr.DataArray([*[1e6 * a] * 9, np.sin(5 * b)], {"feature": list("ABCDEFGHIJ")})

    study = cq.propagate(model, unit_square)
    assert_allclose(study.total_order.sel(feature="J"), [0, 1], atol=1e-3)


def test_an_output_that_equals_the_threshold_does_not_exceed_it():
    dice = cq.propagate(lambda n, m: n + m, dict.fromkeys("nm", stats.randint(1, 7)))
    chances = [dice.exceedance(total) for total in (2, 5, 7, 12)]
    assert_allclose(chances, np.array([35, 26, 15, 0]) / 36, atol=1e-3)
