from functools import partial

import numpy as np
import pytest

import cardiuq as cq
from cardiuq.calibration.observability import observability

RANGES = {"a": (1, 4), "b": (1, 4)}
TOLERANCES = {"length": 0.5, "angle": 2}
PROBES = [{"a": 2, "b": 2}, {"a": 2, "b": 1}, {"a": 2, "b": 4}]
SCALES = {"length": (None, 0), "angle": (1, 2)}


def member(a, b, size=1, turn=0, sweep=1):
    """Linear in the logarithms, with an angle that passes 180°."""
    angle = turn + 160 + 30 * sweep * np.log(b)
    return {"length": size * (10 + 20 * np.log(a)), "angle": (angle + 180) % 360 - 180}


@pytest.fixture(scope="module")
def calibrator():
    return cq.train(
        member, RANGES, TOLERANCES, method="regression", budget=80, periods={"angle": 360}
    )


@pytest.fixture(scope="module")
def database():
    family = [partial(member, size=1 + k / 5, turn=70 * k, sweep=1 + k) for k in range(3)]
    return cq.build_database(
        family, RANGES, TOLERANCES, PROBES, SCALES, runs=40, periods={"angle": 360}
    )


@pytest.mark.parametrize("angle", [179, -179])
def test_the_first_run_is_at_the_exact_inverse_on_either_side_of_180(calibrator, angle):
    fit = calibrator.calibrate({"length": 25, "angle": angle}, samples=0)
    exact = {"a": np.exp(0.75), "b": np.exp((angle % 360 - 160) / 30)}
    assert fit.n_runs == 1 and fit.parameters == pytest.approx(exact, rel=1e-6)


def test_a_known_input_is_one_more_feature():
    def product(a, b):
        return np.log(a) + b

    calibrator = cq.train(product, RANGES, 0.01, method="regression", budget=60)
    fit = calibrator.calibrate(np.log(2) + 3, known={"b": 3}, samples=0)
    assert fit.n_runs == 1 and fit.parameters["a"] == pytest.approx(2, rel=1e-6)


def test_true_runs_refine_what_no_cubic_inverts():
    def wavy(a, b):
        return {"x": a + 0.3 * np.sin(3 * a), "y": b * a**3}

    calibrator = cq.train(wavy, RANGES, {"x": 0.002, "y": 0.02}, method="regression", budget=60)
    fit = calibrator.calibrate(wavy(2.2, 1.7), samples=0)
    assert fit.success and 1 < fit.n_runs <= 6


def test_regression_needs_training():
    with pytest.raises(cq.InputError, match="needs a database"):
        cq.calibrate(member, RANGES, member(2, 2), TOLERANCES, method="regression")


@pytest.mark.parametrize("anchored", [False, True])
def test_three_runs_adapt_a_saved_database_to_a_new_member(database, tmp_path, anchored):
    calls = []

    def new(a, b):
        calls.append((a, b))
        return member(a, b, size=3, turn=-100, sweep=0.6)

    calibrator = cq.load(database.save(tmp_path / "family.nc")).adapt(new, anchored)
    assert calls == [(2, 2), (2, 1), (2, 4)]
    fit = calibrator.calibrate(new(3, 1.5), samples=0)
    assert fit.n_runs == 1 and fit.parameters == pytest.approx({"a": 3, "b": 1.5}, rel=1e-6)


def test_the_normalised_features_are_the_papers(database):
    a, b = np.log(database.data["inputs"].values).transpose(2, 0, 1)
    expected = np.stack([(10 + 20 * a) / (10 + 20 * np.log(2)), b / np.log(4)], axis=2)
    assert database.normalised.values == pytest.approx(expected)
    assert database.without(1).data["member"].values.tolist() == [0, 2]


def test_a_target_beyond_the_database_gets_no_estimate(database):
    fit = database.adapt(member).calibrate({"length": 90, "angle": 170}, budget=8)
    assert not fit.success and not fit.has_posterior and not fit.verdict.trusted
    assert any("outside the range" in reason for reason in fit.verdict.reasons)


def test_probes_that_set_no_scale_are_refused(database):
    with pytest.raises(cq.InputError, match="no change in angle"):
        database.adapt(partial(member, sweep=0))


def test_the_maps_hold_the_conditional_spread(calibrator):
    maps = observability(calibrator).isel(length=24, angle=24)
    a = np.exp((float(maps["length"]) - 10) / 20)
    assert float(maps["mean"].sel(parameter="a")) == pytest.approx(a, rel=0.01)
    assert float(maps["sd"].sel(parameter="a")) == pytest.approx(a * 0.25 / 20, rel=0.15)


def test_the_databases_page_shows_each_member(database, browser, tmp_path):
    page = browser(database.report(tmp_path / "family.html"))
    assert "3 members" in page.inner_text("body")
