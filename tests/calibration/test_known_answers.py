import numpy as np
import pytest

import cardiuq as cq

HEALTHY = {
    "edv": 135,
    "esv": 55,
    "mean_pressure": 91,
    "systolic_pressure": 120,
    "diastolic_pressure": 74,
}


@pytest.mark.parametrize("is_trained", [False, True])
def test_unreachable_targets_give_the_closest_fit_and_the_conflict(is_trained):
    def model(a, b):
        return {"up": a, "down": 1 - a, "other": b}

    ranges, tolerances = {"a": (0, 1), "b": (0, 1)}, dict.fromkeys(["up", "down", "other"], 0.02)
    targets = {"up": 0.8, "down": 0.8, "other": 0.3}
    if is_trained:
        fit = cq.train(model, ranges, tolerances, budget=30).calibrate(targets)
    else:
        fit = cq.calibrate(model, ranges, targets, tolerances)
    assert not fit.success
    assert not fit.verdict.trusted
    assert fit.verdict.reasons[0].startswith("Cannot fit")
    assert fit.conflicts == ["up", "down"]
    assert fit.parameters == pytest.approx({"a": 0.5, "b": 0.3}, abs=0.021)
    with pytest.raises(cq.InputError, match="no posterior"):
        cq.propagate(model, fit)


def test_a_fit_is_found_where_least_squares_would_miss_one_target():
    # Least squares gives 0.38, which is 1.52 tolerances from the last target.
    fit = cq.calibrate(lambda a: np.full(5, a), {"a": (-9, 5)}, [0, 0, 0, 0, 1.9], 1)
    assert fit.success


@pytest.mark.parametrize("ranges", [(1, 4), (0.1, 10)])
@pytest.mark.parametrize("is_trained", [False, True])
def test_a_product_fits_and_its_factors_are_not_separately_identifiable(ranges, is_trained):
    model, parameters = lambda a, b: a * b, {"a": ranges, "b": ranges}
    if is_trained:
        fit = cq.train(model, parameters, 0.05, budget=60).calibrate(6)
    else:
        fit = cq.calibrate(model, parameters, 6, 0.05)
    assert fit.parameters["a"] * fit.parameters["b"] == pytest.approx(6, abs=0.05)
    assert "a, b are not separately identifiable" in fit.verdict.reasons[0]
    assert (fit.identified, fit.combinations) == ([], ["a · b"])


def test_only_the_tangled_parameters_are_named():
    def model(a, b, c):
        return {"y": a - 2 * b, "z": c, "again": 3 * c}

    tolerances = dict.fromkeys(["y", "z", "again"], 0.02)
    fit = cq.calibrate(model, dict.fromkeys("abc", (0, 1)), model(0.5, 0.4, 0.3), tolerances)
    assert (fit.identified, fit.combinations) == (["c"], ["a − 2 b"])


@pytest.mark.parametrize("is_trained", [False, True])
def test_two_solutions_are_both_kept_and_reported(is_trained):
    if is_trained:
        fit = cq.train(lambda a: a**2, {"a": (-2, 2)}, 0.05, budget=30).calibrate(1)
    else:
        fit = cq.calibrate(lambda a: a**2, {"a": (-2, 2)}, 1, 0.05, refine=True)
    assert float((fit.samples["a"] > 0).mean()) == pytest.approx(0.5, abs=0.12)
    assert not fit.verdict.trusted
    assert "Separate values of a" in str(fit.verdict)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"esv": 150}, "esv = 150 must be below edv = 135"),
        ({"diastolic_pressure": 130, "mean_pressure": None}, "below systolic_pressure = 120"),
        ({"esv": -3}, "esv = -3 must be above 0"),
    ],
)
def test_contradictory_targets_are_refused(change, words, trained):
    with pytest.raises(cq.InputError, match=words):
        trained("5p").calibrate(HEALTHY | change)


@pytest.mark.parametrize("missing", [None, np.nan])
def test_a_missing_measurement_widens_the_intervals(missing, trained):
    targets = {"edv": 200, "esv": 110, "mean_pressure": 95}
    whole = trained("3p").calibrate(targets)
    partial = trained("3p").calibrate(targets | {"mean_pressure": missing})
    assert partial.success
    assert "no measurement of mean_pressure" in str(partial.verdict)
    assert (
        partial.samples["aortic_resistance"].std() > 1.2 * whole.samples["aortic_resistance"].std()
    )


def test_axes_of_179_and_minus_179_degrees_are_2_apart():
    def model(turn):
        return {"axis": (turn + 180) % 360 - 180}

    stated = {"tolerances": {"axis": 3}, "periods": {"axis": 360}}
    fit = cq.calibrate(model, {"turn": (178.9, 179.1)}, {"axis": -179}, **stated)
    assert fit.n_runs < 4
    assert 3 * float(fit.data["misfit"][0]) == pytest.approx(-2)
    fit = cq.train(model, {"turn": (90, 270)}, budget=30, **stated).calibrate({"axis": -179})
    assert fit.samples["turn"].mean() == pytest.approx(181, abs=0.3)
    assert fit.samples["turn"].std() == pytest.approx(1.5, rel=0.15)


def test_measurements_outside_the_training_get_no_confident_estimate(trained):
    fit = trained("2p").calibrate({"edv": 1500, "esv": 1400})
    assert not (fit.success or fit.verdict.trusted or fit.has_posterior)
    assert "outside the range of the training runs: edv = 1500" in str(fit.verdict)


def test_a_known_input_outside_the_training_is_used_and_reported(trained):
    fit = trained("5p").calibrate(HEALTHY, known={"heart_rate": 110})
    assert fit.success
    assert fit.parameters["heart_rate"] == 110
    assert cq.models.circulation(**fit.parameters)["edv"] == float(fit.outputs["edv"])
    assert "did not cover this value of heart_rate" in str(fit.verdict)
