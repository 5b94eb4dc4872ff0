import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cardiuq as cq
from cardiuq.geometry.phantom import Phantom
from cardiuq.geometry.shapes import sphere
from cardiuq.geometry.volume_phantom import layered_spheres
from cardiuq.geometry.volume_torso import VolumeTorso
from cardiuq.models.simple_beat import simple_beat
from cardiuq.physics import reduced, sparse_solvers
from cardiuq.physics.sources import Dipoles, DoubleLayer

NOMINAL = {"outer": 0.2, "inner": 0.05, "heart": 0.3}
SITES = sphere(100, 1).points


def relative(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


@pytest.fixture(scope="module")
def volume():
    return layered_spheres((100, 75, 50), cells=12, names=list(NOMINAL))


@pytest.fixture(scope="module")
def torso(volume):
    return VolumeTorso(volume, SITES, NOMINAL)


@pytest.fixture(scope="module")
def heart(volume):
    return volume.surface("heart")


@pytest.fixture(scope="module")
def beat(heart):
    return simple_beat(heart, [10, 20, 45], rate=200, duration=120)


@pytest.fixture(scope="module")
def model(heart, torso, beat):
    return cq.models.conductivity(heart, torso, beat)


def solved_anew(source, volume, signals, electrodes=SITES, **values):
    transfer = cq.transfer_matrix(source, VolumeTorso(volume, electrodes, NOMINAL | values), "mean")
    return transfer.values.reshape(len(electrodes), -1) @ np.asarray(signals)


@pytest.mark.parametrize("kind", ["potentials", "few leads", "dipoles", "double layer"])
@pytest.mark.parametrize("multigrid", [False, True])
def test_reused_work_stays_within_the_tolerance(volume, heart, beat, kind, multigrid, monkeypatch):
    random = np.random.default_rng(1)
    source, signals = {
        "dipoles": (Dipoles([[0, 5, 10], [20, 0, 0]]), 1e-5 * random.normal(size=(6, 9))),
        "double layer": (DoubleLayer(heart), beat - 85),
    }.get(kind, (heart, beat))
    sites = SITES[:5] if kind == "few leads" else SITES
    samples = [{k: v * random.uniform(0.5, 1.5) for k, v in NOMINAL.items()} for _ in range(40)]
    expected = [solved_anew(source, volume, signals, sites, **values) for values in samples[::8]]
    if multigrid:
        monkeypatch.setattr(sparse_solvers, "MOST_DIRECT", 0)
    model = cq.models.conductivity(source, VolumeTorso(volume, sites, NOMINAL), signals)
    found = [model(**values) for values in samples]
    assert max(map(relative, found[::8], expected)) < model.error <= 1e-5
    assert model.solver.reduced.full_solves < 25
    assert found[0].attrs["units"] == "mV"


@settings(max_examples=10)
@given(st.floats(-4, 1), st.floats(-4, 1))
def test_any_contrast_is_right_whatever_was_asked_before(model, volume, heart, beat, outer, inner):
    values = {"outer": 10**outer, "inner": 10**inner}
    assert relative(model(**values), solved_anew(heart, volume, beat, **values)) < 1e-5


def test_the_order_of_calls_threads_and_copies_do_not_matter(model):
    values = np.random.default_rng(2).uniform(0.02, 0.1, 20)
    forwards = [model(inner=value) for value in values]
    copy = pickle.loads(pickle.dumps(model))
    assert copy.solver.reduced is None
    with ThreadPoolExecutor(3) as pool:
        backwards = list(pool.map(lambda value: copy(inner=value), values[::-1]))
    assert max(map(relative, forwards, backwards[::-1])) < 1e-5


def test_a_full_basis_costs_time_but_not_accuracy(volume, heart, torso, beat, monkeypatch):
    monkeypatch.setattr(reduced, "_MOST_VECTORS", 30)
    model = cq.models.conductivity(heart, torso, beat)
    for inner in (0.05, 0.2, 0.01, 0.2):
        assert relative(model(inner=inner), solved_anew(heart, volume, beat, inner=inner)) < 1e-5
    assert model.solver.reduced.size <= 30


def test_scaling_everything_leaves_potentials_and_divides_currents(heart, torso, beat):
    scale = {"all": list(NOMINAL), "lungs": "inner"}
    model = cq.models.conductivity(heart, torso, beat, scale)
    assert relative(model(all=7.3, lungs=0.6), model(lungs=0.6)) < 1e-10
    assert relative(model(lungs=0.6), model()) > 0.05
    model = cq.models.conductivity(Dipoles([0, 0, 0]), torso, [0, 0, 1e-6], scale)
    assert relative(4 * model(all=4), model()) < 1e-10


def test_f4_constant_and_silent_instants_stay_exactly_so(heart, torso, beat):
    signals = np.c_[beat, np.zeros(len(beat)), np.full(len(beat), 3.0)]
    found = cq.models.conductivity(heart, torso, signals, reference=None)(inner=0.08).values
    assert not found[:, -2].any()
    assert found[:, -1] == pytest.approx(3, abs=1e-10)
    assert not cq.models.conductivity(heart, torso, 0 * signals)(inner=0.08).any()


def test_f2_by_boundary_elements_with_organs():
    heart = sphere(50, 3)
    torso = cq.Torso(sphere(100, 3), [0], organs={"lungs": (sphere(75, 3), 0.05)})
    model = cq.models.conductivity(heart, torso, heart.points[:, 2] / 50, reference=None)
    assert model.parameter_units == {"torso": "S/m", "lungs": "S/m"}
    assert model().item() == pytest.approx(0.363432, rel=0.01)
    assert model(torso=0.05, lungs=0.2).item() == pytest.approx(0.716616, rel=0.01)


def test_bad_parameters_are_refused(model, heart, torso, beat):
    with pytest.raises(cq.InputError, match="Did you mean 'inner'"):
        model(iner=0.1)
    for value in (0, -0.1, np.nan, "0.1"):
        with pytest.raises(cq.InputError, match="positive"):
            model(inner=value)
    body = Phantom(0.4)
    for arguments, message in [
        ((heart, torso, beat, {"a": ["lung"]}), "Unknown tissue"),
        ((heart, torso, beat, {"a": []}), "scales no tissue"),
        ((heart, torso, beat[:-1]), "rows"),
        ((heart, torso.volume, beat), "VolumeTorso"),
        ((body.heart, body.torso, body.heart.points[:, 0], {"a": "lung"}), "Did you mean 'lungs'"),
    ]:
        with pytest.raises(cq.InputError, match=message):
            cq.models.conductivity(*arguments)


def test_the_simple_beat_spreads_at_its_speed():
    heart = sphere(40, 3)
    beat = simple_beat(heart, [0, 0, 45], speed=1.0, duration=200)
    downstrokes = beat.diff("time").idxmin("time").values
    geodesic = 40 * np.arccos(heart.points[:, 2].clip(-40, 40) / 40)
    # Paths along edges are up to a quarter longer than the arcs.
    assert (geodesic - 1 <= downstrokes - 10).all()
    assert (downstrokes - 10 <= 1.25 * geodesic + 1).all()
    with pytest.raises(cq.InputError, match="origin"):
        simple_beat(heart, [0, 0, 400])
