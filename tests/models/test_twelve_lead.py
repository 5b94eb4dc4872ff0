import numpy as np
import pytest

import cardiuq as cq
from cardiuq.geometry import anatomy
from cardiuq.geometry.phantom import Phantom
from cardiuq.geometry.pose import HeartFrame, Pose
from cardiuq.geometry.shapes import sphere
from cardiuq.geometry.volume_phantom import phantom_volume
from cardiuq.models.conduction import measure
from cardiuq.models.ecg_leads import LeadField
from cardiuq.physics.activation import LEAD_IN
from cardiuq.signals.leads import ELECTRODES, twelve_lead_matrix
from cardiuq.signals.qrs import INDEPENDENT_LEADS

PLACES = Phantom().ecg_electrodes


@pytest.fixture(scope="module")
def heart():
    return cq.phantom_ventricles(size=4)


@pytest.fixture(scope="module")
def torso():
    return Phantom().torso.replace(electrodes=PLACES)


@pytest.fixture(scope="module")
def model(heart):
    return cq.models.twelve_lead(heart, PLACES)


def deflections(outputs, lead):
    """The peak of each wave in turn, as a share of the largest."""
    signal = outputs["ecg"].sel(lead=lead).values
    signal = signal[abs(signal) > 0.04 * abs(signal).max()] / abs(signal).max()
    waves = np.split(signal, np.flatnonzero(np.diff(signal > 0)) + 1)
    return np.array([wave[abs(wave).argmax()] for wave in waves])


def test_normal_conduction_gives_rs_in_v1_and_qr_in_v6(heart, torso):
    outputs = cq.models.twelve_lead(heart, torso)()
    assert 70 < outputs["qrs_duration"] < 110 and 0 < outputs["axis"] < 90
    r, s = deflections(outputs, "V1")[:2]
    q, big_r = deflections(outputs, "V6")[:2]
    assert 0 < r < -s and -0.35 < q < 0 and big_r == 1
    assert 0.5 < abs(outputs["ecg"]).max() < 4


def test_left_bundle_branch_block_gives_a_deep_s_in_v1_and_a_lone_r_in_v6(heart, torso):
    outputs = cq.models.twelve_lead(heart, torso, block="left")()
    assert outputs["qrs_duration"] > 120
    assert deflections(outputs, "V1")[-1] == -1 and deflections(outputs, "V1").max() < 0.3
    assert deflections(outputs, "V6").tolist() == [1]
    broad = outputs["ecg"].sel(lead="V6")
    assert (broad > broad.max() / 2).sum() > 60  # ms


def test_right_bundle_branch_block_gives_rsr_in_v1_and_a_late_s_in_v6(heart, torso):
    outputs = cq.models.twelve_lead(heart, torso, block="right")()
    assert outputs["qrs_duration"] > 120
    r, s, second_r = deflections(outputs, "V1")
    assert s < 0 < r < second_r
    assert deflections(outputs, "V6")[-1] < -0.3


def test_apical_pacing_is_wide_and_points_up_and_left(heart):
    outputs = cq.models.twelve_lead(heart, PLACES, pacing="rv_apex")()
    assert outputs["qrs_duration"] > 140 and -110 < outputs["axis"] < -20


def test_the_signals_are_those_of_a_dipole_in_each_tetrahedron(heart, model):
    """Their integral over time has a closed form, with moments −σ ∇Vm summed over the volume."""
    beat, corners = model.beat(), heart.points[heart.tetrahedra]
    times = beat.activation[heart.tetrahedra]
    slopes = np.linalg.solve(
        corners[:, 1:] - corners[:, :1], (times[:, 1:] - times[:, :1])[..., None]
    )
    moments = 0.08 * 100 * slopes[..., 0] * heart.volume.volumes[:, None]
    offsets = np.array([PLACES[name] for name in ELECTRODES])[:, None] - corners.mean(axis=1)
    areas = (np.vecdot(offsets, moments) / np.linalg.norm(offsets, axis=2) ** 3).sum(axis=1)
    expected = twelve_lead_matrix(ELECTRODES) @ areas / (4 * np.pi * 0.2)
    assert beat.signals.sum(axis=1) == pytest.approx(expected, abs=0.01 * abs(expected).max())
    assert abs(beat.signals[:, : LEAD_IN - 6]).max() < 1e-9 > abs(beat.signals[:, -1]).max()


def test_boundary_and_finite_elements_agree(heart, torso):
    volume = cq.VolumeTorso(phantom_volume(size=12), electrodes=PLACES)
    first, second = (cq.models.twelve_lead(heart, body)()["ecg"].values for body in (torso, volume))
    assert np.linalg.norm(first - second) < 0.15 * np.linalg.norm(first)


def test_the_monodomain_agrees_with_the_eikonal_solver():
    """On a heart of half the size, which takes a sixteenth of the work."""
    whole = cq.phantom_ventricles(size=3)
    volume = cq.Volume(
        anatomy.CENTRE + (whole.points - anatomy.CENTRE) / 2, whole.tetrahedra, units="mm"
    )
    heart = cq.Ventricles(volume, *(lining.used for lining in whole.endocardia))
    model = cq.models.twelve_lead(heart, PLACES, spacing=0.5, layer=1.5)
    beats = [model.variant(solver).beat(600, 1500, 1500) for solver in ("eikonal", "monodomain")]
    fast, true = (measure(beat.signals).features for beat in beats)
    assert fast["qrs_duration"] == pytest.approx(true["qrs_duration"], abs=5)
    assert fast["axis"] == pytest.approx(true["axis"], abs=10)
    assert np.corrcoef([beat.signals[:, :100].ravel() for beat in beats])[0, 1] > 0.95
    assert np.mean(abs(beats[0].activation - beats[1].activation)) < 2


@pytest.mark.parametrize("settings", [{}, {"pacing": "rv_apex"}])
@pytest.mark.parametrize("c_myo", [300, 2000])
def test_the_outputs_are_what_ecg_features_finds(heart, settings, c_myo):
    outputs = cq.models.twelve_lead(heart, PLACES, **settings)(c_myo=c_myo)
    assert cq.ecg_features(outputs.pop("ecg")) == pytest.approx(outputs, abs=0.5)


def test_a_late_right_ventricle_turns_the_axis_to_the_right(model):
    assert model(c_myo=300, rv_delay=15)["axis"] > model(c_myo=300)["axis"] + 3


def test_the_vertical_gain_stretches_avf_and_keeps_the_leads_consistent(model):
    plain, tall = model.beat().signals, model.beat(vertical_gain=2).signals
    assert tall[[0, 5, 6]] == pytest.approx(plain[[0, 5, 6]] * [[1], [2], [1]])
    assert tall == pytest.approx(
        twelve_lead_matrix(INDEPENDENT_LEADS) @ tall[[0, 1, *range(6, 12)]]
    )


def test_moving_the_heart_is_like_building_it_elsewhere(heart, torso):
    pose = Pose(x=6, z=-9, pitch=5, yaw=-12, roll=8)
    volume = cq.Volume(
        HeartFrame(heart.centre, heart.axis).move(heart.points, pose), heart.tetrahedra, units="mm"
    )
    moved = cq.Ventricles(volume, *(lining.used for lining in heart.endocardia))
    for body in (PLACES, torso):
        expected = LeadField(moved, body).matrix()
        found = LeadField(heart, body).matrix(x=6, z=-9, pitch=5, yaw=-12, roll=8)
        assert np.linalg.norm(found - expected) < 0.01 * np.linalg.norm(expected)
    field = LeadField(heart, PLACES)
    assert field.matrix(electrode_rise=15) == pytest.approx(field.matrix(z=-15))


def test_it_propagates_like_any_model(model):
    study = cq.propagate(model, {"c_myo": (250, 500), "c_rv": (2500, 3500)}, budget=20, seed=0)
    assert study.mean["ecg"].dims == ("lead", "time")
    assert not study.std["ecg"].sel(time=slice(200, None)).any()
    assert study.total_order["qrs_duration"].sel(parameter="c_myo") > 0.9


def test_a_heart_runs_from_its_surfaces_alone(data):
    names = ("epi", "endo_lv", "endo_rv", "base")
    parts = [
        cq.read_surface(data / f"personalise/cobiveco-geo2/heart_{n}.ply", "mm") for n in names
    ]
    model = cq.models.twelve_lead(cq.Ventricles.from_surfaces(*parts, size=3))
    outputs = model()
    assert 70 < outputs["qrs_duration"] < 120 and -30 < outputs["axis"] < 90
    assert any("placed as on the phantom" in note for note in model.notes)


@pytest.mark.parametrize(
    ("settings", "values", "message"),
    [
        ({"body": {name: place / 10 for name, place in PLACES.items()}}, {}, "in mm"),
        ({"body": {"V1": PLACES["V1"]}}, {}, "no position for RA"),
        ({"body": cq.Torso(sphere(300, 2))}, {}, "needs RA"),
        ({"solver": "bidomain"}, {}, "Unknown solver"),
        ({"anisotropy": 4}, {}, "across the fibres"),
        ({}, {"c_myo": 0.4}, "mm²/s"),
        ({"solver": "monodomain", "spacing": 1}, {}, "too coarse"),
        ({"solver": "monodomain"}, {"c_myo": 5}, "Use the eikonal"),
    ],
)
def test_bad_input_is_refused(heart, settings, values, message):
    with pytest.raises(cq.InputError, match=message):
        cq.models.twelve_lead(heart, **{"body": PLACES} | settings)(**values)
