import numpy as np
import pytest

import cardiuq as cq
from cardiuq.models.closed_loop import NoPeriodicStateError

circulation, haemodynamics = cq.models.circulation, cq.models.haemodynamics
NORMAL = {
    "edv": (100, 160),
    "ejection_fraction": (55, 70),
    "systolic_pressure": (105, 130),
    "diastolic_pressure": (60, 85),
    "mean_pressure": (80, 100),
    "ejection_time": (250, 320),
    "cardiac_output": (4, 8),
    "wedge_pressure": (4, 12),
    "pulmonary_pressure": (9, 20),
    "central_venous_pressure": (2, 8),
}


def test_the_defaults_are_a_healthy_adult():
    found = haemodynamics()
    assert [name for name, (low, high) in NORMAL.items() if not low < found[name] < high] == []
    assert circulation() == {name: found[name] for name in circulation.output_units}


def test_resistance_and_compliance_have_their_stated_units():
    found, traces = haemodynamics(), cq.models.circulation_traces()
    gradient = found["mean_pressure"] - float(traces["veins_pressure"][:-1].mean())
    assert gradient / (found["cardiac_output"] / 0.06) == pytest.approx(0.825, rel=2e-3)
    compliance = traces["arteries_volume"] / traces["arteries_pressure"]
    assert compliance.values == pytest.approx(1.87, abs=0.005)


def test_preload_afterload_and_contractility_act_as_in_a_heart():
    def rises(found, *names):
        return [bool((np.diff(found[name]) > 0).all()) for name in names]

    filled = haemodynamics(initial_volume=np.linspace(200, 1000, 9))
    assert rises(filled, "edv", "stroke_volume", "wedge_pressure") == [True] * 3
    relieved = haemodynamics(aortic_resistance=np.linspace(2500, 500, 9))
    assert rises(relieved, "stroke_volume") == [True]
    loaded = haemodynamics(aortic_resistance=np.linspace(500, 2500, 9))
    assert rises(loaded, "esv", "mean_pressure") == [True] * 2
    assert rises(haemodynamics(max_elastance=[0.2, 1, 2, 5]), "ejection_fraction") == [True]


def test_the_end_systolic_relation_has_the_stated_slope_and_intercept():
    for resistance in (600, 2400):
        loop = cq.models.circulation_traces(aortic_resistance=resistance, dead_volume=30)
        elastance = loop["left_ventricle_pressure"] / (loop["left_ventricle_volume"] - 30)
        assert float(elastance.max()) == pytest.approx(2.4, rel=2e-3)
        assert float(elastance.idxmax()) == pytest.approx(300, abs=4)


def test_the_ranges_reach_the_extremes_of_the_patients_in_the_source():
    extremes = {
        "edv": (129, 647),
        "esv": (63, 529),
        "mean_pressure": (68, 121),
        "systolic_pressure": (83, 182),
        "diastolic_pressure": (48, 99),
        "ejection_time": (115, 514),
    }
    ranges, tolerances = cq.models.circulation_setup("6p")
    calibrator = cq.train(circulation, ranges, tolerances, budget=256)
    for name, (low, high) in extremes.items():
        reached = calibrator.data["outputs"].sel(measurement=name)
        assert reached.min() < low < high < reached.max()
    for side in (0, 1):
        targets = {name: ends[side] for name, ends in extremes.items()}
        assert calibrator.calibrate(targets, samples=0).success


def test_many_sets_at_once_equal_one_at_a_time():
    many = circulation(initial_volume=[[300], [700]], heart_rate=[50, 90, 130])
    one = circulation(initial_volume=700, heart_rate=90)
    assert {name: values[1, 1] for name, values in many.items()} == one


@pytest.mark.parametrize(
    ("stated", "cause"),
    [
        ({"time_to_emax": 600, "heart_rate": 120}, "shorter than the beat"),
        ({"dead_volume": -50, "max_elastance": 5}, "would empty"),
        ({"initial_volume": -1}, "initial_volume must be"),
        ({"aortic_resistance": np.nan}, "aortic_resistance must be"),
        ({"aortic_compliance": 1.4e-9}, "units"),
    ],
)
def test_parameters_with_no_periodic_state_are_refused(stated, cause):
    with pytest.raises(NoPeriodicStateError, match=cause) as refusal:
        circulation(**stated)
    assert isinstance(refusal.value, cq.InputError)


def test_a_mistyped_parameter_names_the_right_one():
    with pytest.raises(cq.InputError, match="Did you mean 'heart_rate'"):
        haemodynamics(heartrate=60)
