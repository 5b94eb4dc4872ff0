import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cardiuq.core.errors import InputError
from cardiuq.geometry.lattice import cut_lattice
from cardiuq.geometry.tetrahedra import locate, signed_volumes
from cardiuq.geometry.volume import Volume
from cardiuq.geometry.volume_phantom import layered_spheres
from cardiuq.geometry.volume_torso import VolumeTorso

CORNER = np.array([[0.0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 1]])
PAIR = np.array([[0, 1, 2, 3], [1, 2, 3, 4]])
NAMES = ["shell", "core"]


@pytest.fixture(scope="module")
def ball():
    return layered_spheres((100, 50), cells=10, names=NAMES)


def test_units_names_and_selection():
    volume = Volume(CORNER, PAIR, [7.0, 3.0], units="cm", names={3: "Lung", 9: "absent"})
    assert volume.volumes == pytest.approx([1000 / 6, 1000 / 3])
    assert volume.tissues == ("Lung", "7")
    assert volume.select("lung").tolist() == volume.select([3]).tolist() == [False, True]
    assert volume.notes == volume.faults == ()
    with pytest.raises(InputError, match="Did you mean 'Lung'"):
        volume.select("lungs")


def test_labels_may_be_words():
    volume = Volume(CORNER, PAIR, ["lung", "fat"], conductivity={"Fat": 0.04, "air": 0})
    assert volume.select("fat").tolist() == [False, True]
    assert volume.conductivity == {"fat": 0.04}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((CORNER, PAIR + 1), "count from 1"),
        ((CORNER, PAIR.T), "Transpose"),
        ((CORNER, PAIR[:, :3]), "four node numbers"),
        ((CORNER, PAIR[:0]), "four node numbers"),
        ((CORNER, PAIR / 2), "whole node numbers"),
        ((CORNER * np.nan, PAIR), "not finite"),
        ((CORNER, PAIR, [1, 2, 3]), "3 labels for the 2"),
        ((CORNER, PAIR, [0.2, 0.05]), "whole numbers or names"),
        ((CORNER * [1, 1, 0], PAIR[:1]), "flat"),
        ((CORNER, [[0, 1, 2, 3], [3, 2, 1, 0]], [1, 2]), "different labels"),
    ],
)
def test_bad_arrays_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        Volume(*arguments)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(0, 2**31))
def test_f5_any_winding_repeats_and_spare_nodes_give_the_same_mesh(ball, seed):
    random, count = np.random.default_rng(seed), len(ball.points)
    rows = np.r_[np.arange(len(ball.labels)), random.integers(len(ball.labels), size=5)]
    tetrahedra = random.permuted(ball.tetrahedra[rows], axis=1)
    tetrahedra += count * (ball.labels[rows, None] == 1)
    twins = ball.points + random.normal(0, 1e-9, ball.points.shape)
    collapsed = [[0, 0, 1, 2]]
    volume = Volume(
        np.r_[ball.points, twins], np.r_[tetrahedra, collapsed], np.r_[ball.labels[rows], 0]
    )
    assert volume.faults == ()
    assert volume.volumes == pytest.approx(ball.volumes)
    assert (signed_volumes(volume.points, volume.tetrahedra) > 0).all()
    assert len(volume.boundary()) == len(ball.boundary())
    for repair in ("no tetrahedron", "another node", "twice", "repeat another,", "inside out"):
        assert any(repair in note for note in volume.notes)


def test_a_tangled_mesh_is_not_mistaken_for_one_that_is_wound_wrongly(ball):
    points = ball.points.copy()
    points[np.linalg.norm(points, axis=1).argmin()] += 40
    tangled = Volume(points, ball.tetrahedra)
    assert "overlap" in tangled.faults[0]
    with pytest.raises(InputError, match="tangled"):
        VolumeTorso(tangled)


def test_surfaces_are_outward_and_show_cavities_on_request(ball):
    whole, core = ball.volumes.sum(), ball.volumes[ball.select("core")].sum()
    assert ball.surface("core").volume == pytest.approx(core)
    assert ball.surface("shell").volume == pytest.approx(whole)
    assert ball.surface("shell", cavities=True).volume == pytest.approx(whole - core)


def test_the_lattice_conforms_to_its_surfaces():
    axis, radii = np.linspace(-105, 105, 22), (100, 72, 50)
    levels = [lambda p, r=r: np.linalg.norm(p - [1, 2, 3], axis=1) - r for r in radii]
    volume = Volume(*cut_lattice([axis] * 3, levels))
    assert volume.notes == volume.faults == ()
    for label, radius in enumerate(radii):
        surface = volume.surface(range(label, 3), cavities=True)
        assert np.linalg.norm(surface.points - [1, 2, 3], axis=1) == pytest.approx(radius, 1e-5)
        assert surface.volume == pytest.approx(4 / 3 * np.pi * radius**3, rel=0.02)


def test_places_are_found_in_their_own_tetrahedra(ball):
    shares = np.random.default_rng(0).dirichlet([0.3] * 4, len(ball.labels))[::20] + 1e-3
    shares /= shares.sum(axis=1, keepdims=True)
    places = np.einsum("tc,tcx->tx", shares, ball.points[ball.tetrahedra[::20]])
    found = locate(ball.points, ball.tetrahedra, np.r_[places, [[0, 0, 101]]])
    assert found.tolist() == [*range(0, len(ball.labels), 20), -1]


@pytest.mark.parametrize(
    ("stated", "message"),
    [
        (-0.1, "positive in every direction"),
        ([0.2, 0.2, 0], "positive in every direction"),
        ([1, 2, 0, 1, 0, 1], "positive in every direction"),
        ([[1, 0.1, 0], [0, 1, 0], [0, 0, 1]], "symmetric"),
        (np.nan, "not finite"),
        ([1, 2], r"shape \(2,\)"),
        ("high", "Give a number"),
        ({"along": 0.3, "across": 0.1}, "no fibres"),
    ],
)
def test_impossible_conductivities_are_refused(ball, stated, message):
    with pytest.raises(InputError, match=f"'core'.*{message}"):
        VolumeTorso(ball, conductivity={"shell": 0.2, "core": stated})


def test_every_way_to_state_a_tensor_agrees():
    volume = Volume(CORNER, PAIR, fibres=[[2, 2, 0], [-1, -1, 0]])
    tensor = np.array([[0.2, 0.1, 0], [0.1, 0.2, 0], [0, 0, 0.1]])
    for stated in tensor, [0.2, 0.1, 0, 0.2, 0, 0.1], [tensor] * 2, {"along": 0.3, "across": 0.1}:
        assert np.allclose(VolumeTorso(volume, conductivity=stated).tensors["0"], tensor)


def test_a_small_island_is_left_out_and_told(ball):
    points = np.r_[ball.points, 10 * CORNER + 120]
    torso = VolumeTorso(Volume(points, np.r_[ball.tetrahedra, PAIR + len(ball.points)]))
    assert torso.electrodes.names.max() < len(ball.points)
    assert "2 tetrahedra" in torso.notes[0]


def test_an_organ_that_shares_no_nodes_is_refused():
    ball = layered_spheres((100, 25), cells=16)
    tetrahedra = ball.tetrahedra + len(ball.points) * ball.labels[:, None]
    with pytest.raises(InputError, match="Mesh the tissues together"):
        VolumeTorso(Volume(np.r_[ball.points, 0.999 * ball.points], tetrahedra))


def test_electrodes_are_projected_or_refused(ball):
    torso = pickle.loads(pickle.dumps(VolumeTorso(ball, [[0, 0, 110], [0, 90, 0]], 0.2)))
    assert np.linalg.norm(torso.electrodes.positions, axis=1) == pytest.approx(100, abs=2)
    assert "projected" in torso.notes[0]
    with pytest.raises(InputError, match="on no triangle"):
        VolumeTorso(ball, [np.linalg.norm(ball.points, axis=1).argmin()], 0.2)
