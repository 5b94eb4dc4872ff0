import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st

import cardiuq as cq
from cardiuq.geometry.nesting import interfaces
from cardiuq.geometry.projection import project
from cardiuq.geometry.shapes import join, sphere

SKIN = sphere(100, 2)


@given(st.integers(0, 10**6))
def test_projection_finds_the_points_that_trimesh_finds(seed):
    rng = np.random.default_rng(seed)
    lumpy = SKIN.moved(SKIN.points * rng.uniform(0.7, 1.3, (len(SKIN.points), 1)))
    points = rng.normal(0, 80, (20, 3))
    mesh = trimesh.Trimesh(lumpy.points, lumpy.triangles, process=False)
    closest, expected, _ = trimesh.proximity.closest_point_naive(mesh, points)
    weights, distances = project(lumpy, points)
    np.testing.assert_allclose(distances, expected, atol=1e-8)
    np.testing.assert_allclose(weights @ lumpy.points, closest, atol=1e-6)


def test_electrodes_by_position_are_projected_and_the_distance_is_reported():
    torso = cq.Torso(SKIN, {"top": [0, 0, 107], "bottom": [0, 0, -100]})
    np.testing.assert_allclose(torso.electrodes.positions, [[0, 0, 100], [0, 0, -100]], atol=1e-9)
    np.testing.assert_allclose(torso.electrodes.distances, [7, 0], atol=1e-9)
    assert "7.0 mm at most (electrode top)" in torso.notes[0]


@pytest.mark.parametrize(
    "nodes",
    [
        [3, 8, 20],
        np.array([[3.0], [8.0], [20.0]]),
        np.isin(np.arange(162), [3, 8, 20]),
        {"a": 3, "b": 8, "c": 20},
    ],
)
def test_electrodes_by_node(nodes):
    positions = cq.Torso(SKIN, nodes).electrodes.positions
    np.testing.assert_array_equal(positions, SKIN.points[[3, 8, 20]])


@pytest.mark.parametrize("bad", [1, [1], np.int64(1), np.array([1.0]), "1"])
def test_bad_leads_count_in_the_order_given_and_outlast_other_changes(bad):
    torso = cq.Torso(SKIN, [3, 8, 20], bad_leads=bad).replace(conductivity=0.3)
    assert torso.electrodes.good.tolist() == [True, False, True]
    assert torso.notes == ("Bad leads were left out: 1.",)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"electrodes": [1, 162]}, "count from 1"),
        ({"electrodes": []}, "no electrodes"),
        ({"electrodes": {"a": 1, "b": [0, 0, 100]}}, "all as positions"),
        ({"electrodes": SKIN.points[:9] / 1000}, "units mm"),
        ({"electrodes": SKIN.points[:9].T}, "Transpose"),
        ({"electrodes": {"V1": 1, "V2": 2}, "bad_leads": ["V7"]}, "Unknown electrode 'V7'"),
        ({"electrodes": [5], "bad_leads": [0]}, "Every electrode"),
        ({"conductivity": 0}, "positive number"),
        ({"organs": {"lung": (sphere(9, 0), np.nan)}}, "'lung' is nan"),
        ({"organs": {"lung": sphere(9, 0)}}, r"\(surface, conductivity\)"),
        ({"organs": {"torso": (sphere(9, 0), 1)}}, "Rename"),
    ],
)
def test_bad_arguments_are_refused_with_a_remedy(arguments, message):
    with pytest.raises(cq.InputError, match=message):
        cq.Torso(SKIN, **arguments)


def test_each_interface_knows_its_two_tissues_whatever_the_order_of_the_organs():
    organs = {
        "tumour": (sphere(5, 1, (40, 0, 0)), 0.4),
        "lungs": (join([sphere(20, 1, (40, 0, 0)), sphere(19, 1, (-40, 0, 0))]), 0.05),
        "muscle": (join([sphere(90, 2), sphere(80, 2)]), 0.3),
    }
    assert [(part.inside, part.outside) for part in interfaces(cq.Torso(SKIN, None, organs))] == [
        ("torso", None),
        ("muscle", "torso"),
        ("torso", "muscle"),
        ("lungs", "torso"),
        ("lungs", "torso"),
        ("tumour", "lungs"),
    ]
