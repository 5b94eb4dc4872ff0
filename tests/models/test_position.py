import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

import cardiuq as cq
from cardiuq.geometry.pose import HeartFrame, Pose
from cardiuq.geometry.shapes import sphere

PHANTOM = cq.Phantom(0.5)
FRAME = HeartFrame(PHANTOM.centre, PHANTOM.septal_axis)
POSES = st.builds(
    Pose, *[st.floats(-6, 6)] * 3, *[st.floats(-40, 40)] * 3, size=st.floats(0.8, 1.1)
)


def signals_on(surface):
    return np.random.default_rng(0).normal(size=(len(surface.points), 5))


@pytest.fixture(scope="module")
def model():
    heart = PHANTOM.heart
    return cq.models.heart_position(
        heart, PHANTOM.torso, signals_on(heart), FRAME.centre, FRAME.septal_axis, rate=500
    )


def moved(surface, pose):
    return surface.moved(FRAME.move(surface.points, pose))


@settings(max_examples=10)
@given(POSES)
def test_a_pose_among_lungs_gives_what_a_new_model_gives(model, pose):
    fresh = cq.transfer_matrix(moved(PHANTOM.heart, pose), PHANTOM.torso, "mean")
    expected = fresh.values @ signals_on(PHANTOM.heart)
    np.testing.assert_allclose(model(**pose._asdict()), expected, atol=1e-9)


@pytest.mark.parametrize("with_blood", [False, True])
def test_a_double_layer_moves_with_its_blood(with_blood):
    def torso(blood):
        organs = PHANTOM.torso.organs | ({"blood": (blood, 0.6)} if with_blood else {})
        return PHANTOM.torso.replace(organs=organs)

    heart, blood = PHANTOM.heart, sphere(15, 1, FRAME.centre + 8)
    pose, signals = Pose(x=9, pitch=30, roll=-20, size=0.9), signals_on(heart)
    model = cq.models.heart_position(
        cq.DoubleLayer(heart), torso(blood), signals, FRAME.centre, FRAME.septal_axis
    )
    layer = cq.DoubleLayer(moved(heart, pose))
    fresh = cq.transfer_matrix(layer, torso(moved(blood, pose)), "mean")
    np.testing.assert_allclose(model(**pose._asdict()), fresh.values @ signals, atol=1e-10)


def test_the_output_is_labelled_and_against_the_mean_of_the_leads(model):
    ecg = model()
    assert ecg.dims == ("lead", "time")
    assert ecg["time"].values.tolist() == [0, 2, 4, 6, 8]
    assert ecg.attrs["units"] == "mV"
    np.testing.assert_allclose(ecg.mean("lead"), 0, atol=1e-14)


def test_size_and_electrode_placement_give_their_closed_forms():
    """A potential d·x / a on a sphere of radius a is 3a² / (2a³ + b³) d·x on one of radius b."""
    heart, direction = sphere(40), np.array([0.6, 0, 0.8])
    sites = np.array([[100, 0, 0], [0, 100, 0], [-60, -80, 0]])
    model = cq.models.heart_position(
        heart, cq.Torso(sphere(100), sites), heart.points @ direction / 40, reference=None
    )
    slid = Rotation.from_euler("z", 30, degrees=True).apply(sites) + np.array([0, 0, 10])
    slid *= 100 / np.hypot(100, 10)
    found = model(size=1.25, electrode_turn=30, electrode_rise=10)
    np.testing.assert_allclose(found[:, 0], 0.006 * slid @ direction, atol=0.004)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"y": -60}, r"heart, moved by y=-60, crosses the torso near \("),
        ({"x": 45, "y": 30}, r"crosses the lungs near \("),
        ({"y": -400}, "on the other side of the torso"),
        ({"size": 2}, "size=2, crosses"),
        ({"size": 0}, "size > 0"),
        ({"x": np.nan}, "finite number"),
        ({"pich": 1}, "Did you mean 'pitch'"),
    ],
)
def test_f6_an_impossible_pose_is_refused(model, values, message):
    with pytest.raises(cq.InputError, match=message):
        model(**values)


def test_estimates_are_reported_and_near_the_truth():
    model = cq.models.heart_position(PHANTOM.heart, PHANTOM.torso, signals_on(PHANTOM.heart))
    assert np.linalg.norm(model.centre - PHANTOM.centre) < 3
    assert model.septal_axis @ PHANTOM.septal_axis > np.cos(np.radians(5))
    assert sum("estimated" in note for note in model.notes) == 2


def test_threads_and_other_processes_get_the_same_result(model):
    copy, shifts = pickle.loads(pickle.dumps(model)), range(6)
    with ThreadPoolExecutor(3) as pool:
        for shift, found in zip(shifts, pool.map(lambda x: copy(x=x), shifts), strict=True):
            xr.testing.assert_allclose(found, model(x=shift), atol=1e-13)


def test_the_utah_study_matches_its_reference(data):
    folder = data / "ecgi/utah-heart-position"
    model = cq.models.heart_position(
        cq.read_surface(folder / "capped_sock.mat", "mm"),
        cq.Torso(cq.read_surface(folder / "Full_tank_771.mat", "mm")),
        cq.read_recording(folder / "Run0001-cappedsock.mat").signals[:, ::2],
        centre=(-34.92006, 51.49432, 252.10364),
        septal_axis=(-0.393041, 0.324489, 0.860364),
    )
    ranges = dict.fromkeys("xyz", (-10, 10)) | dict.fromkeys(["pitch", "yaw", "roll"], (-20, 20))
    study = cq.propagate(model, ranges, order=3, seed=0)
    reference, variance = pd.read_csv(folder / "reference.csv"), study.std**2
    indices = study.total_order.weighted(variance).mean("time").transpose("lead", "parameter")
    np.testing.assert_allclose(variance.mean("time") ** 0.5, reference["std"], rtol=0.05)
    np.testing.assert_allclose(indices, reference[list(ranges)], atol=0.03)
