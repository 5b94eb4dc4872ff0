import numpy as np
import pytest
from scipy import stats

import cardiuq as cq

NORMALS = {"a": stats.norm(), "b": stats.norm()}


def test_an_effect_is_the_difference_that_an_intervention_makes():
    def model(a, b=2.0):
        return {"product": a * b, "both": np.array([a, b])}

    found = cq.effect_of(model, scale={"b": 0.5}, shift={"a": 1}, also="product")(a=3)
    found = {name: array.values.tolist() for name, array in found.items()}
    assert found == {"product_change": -2, "both_change": [1, -1], "product": 6}


@pytest.mark.parametrize(
    ("stated", "words"),
    [
        ({}, "Say what changes"),
        ({"scale": {"resistance": 0.8}}, "Did you mean 'aortic_resistance'"),
        ({"scale": {"heart_rate": "80%"}}, "finite number"),
        ({"shift": {"heart_rate": 5}, "outputs": ["edvv"]}, "Did you mean 'edv'"),
    ],
)
def test_a_bad_intervention_is_refused_before_any_run(stated, words):
    with pytest.raises(cq.InputError, match=words):
        cq.effect_of(cq.models.circulation, **stated)


def test_doubts_about_a_posterior_reach_the_prediction_but_tangled_parameters_do_not():
    calibrator = cq.train(lambda a, b: a + b, {"a": (0, 1), "b": (0, 1)}, 0.1, budget=20)
    effect = cq.effect_of(calibrator.model, scale={"a": 2, "b": 2})
    tangled, missed = calibrator.calibrate(1), calibrator.calibrate(2.12)
    study = cq.propagate(effect, tangled, method="quasi-monte-carlo", budget=300, tolerance=0.2)
    assert not tangled.verdict.trusted
    assert study.std["output_change"] == pytest.approx(0.05, rel=0.15)
    assert "in doubt" not in str(study.verdict)
    study = cq.propagate(effect, missed, method="quasi-monte-carlo", budget=50, tolerance=0.2)
    assert not study.verdict.trusted
    assert "The posterior is in doubt. Cannot fit" in str(study.verdict)


@pytest.mark.parametrize("how", [{"order": 1}, {"method": "monte-carlo", "budget": 2000}])
def test_a_ranking_of_linear_measurements_has_its_closed_form(how, tmp_path):
    def model(a, b):
        return {
            "goal": a + 2 * b,
            "a": a,
            "b": b,
            "blurred": b,
            "pair": np.array([a, b]),
            "no": 2 * a - b,
        }

    noise = {"a": 0.01, "b": 0.5, "blurred": 2, "pair": 0.3, "no": 0.1}
    ranking = cq.rank_measurements(cq.propagate(model, NORMALS, **how), "goal", noise)
    variances = {"pair": 5 * 0.09 / 1.09, "b": 5 - 4 / 1.25, "a": 4, "blurred": 5 - 4 / 5, "no": 5}
    found = cq.load(ranking.save(tmp_path / "ranking.nc")).summary()
    assert found["sd"].to_dict() == pytest.approx({n: v**0.5 for n, v in variances.items()}, 0.07)
    assert found.index[[0, 1, -1]].tolist() == ["pair", "b", "no"]


def test_a_ranking_sees_a_measurement_that_is_uncorrelated_but_telling():
    study = cq.propagate(lambda a, b: {"goal": a**2 + b, "a": a, "b": b}, NORMALS, order=2)
    ranking = cq.rank_measurements(study, "goal", {"b": 0.01, "a": 0.01})
    assert ranking.summary()["sd"].to_dict() == pytest.approx({"a": 1, "b": 2**0.5}, 0.15)
    assert ranking.best == "a"
    with pytest.raises(cq.InputError, match="Did you mean 'goal'"):
        cq.rank_measurements(study, "gaol", {"a": 1})


def test_the_expected_sd_is_what_calibrating_again_leaves(trained):
    model, targets = cq.models.circulation, {"edv": 200, "esv": 110}
    effect = cq.effect_of(model, scale={"aortic_resistance": 0.8}, also="mean_pressure")
    study = cq.propagate(
        effect, trained("3p").calibrate(targets), method="quasi-monte-carlo", budget=500
    )
    ranking = cq.rank_measurements(study, "mean_pressure_change", {"mean_pressure": 5})
    rng, variances = np.random.default_rng(0), []
    for reading in rng.normal(rng.choice(study.outputs["mean_pressure"], 10), 5):
        samples = trained("3p").calibrate(targets | {"mean_pressure": reading}, samples=100).samples
        before = {name: column.values for name, column in samples.items()}
        after = before | {"aortic_resistance": 0.8 * before["aortic_resistance"]}
        variances.append(np.var(model(**after)["mean_pressure"] - model(**before)["mean_pressure"]))
    assert float(ranking.data["sd"][0]) == pytest.approx(np.mean(variances) ** 0.5, rel=0.2)
    assert ranking.data["remaining"][0] < 0.7
