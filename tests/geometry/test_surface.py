import numpy as np
import pytest

import cardiuq as cq
from cardiuq.geometry.shapes import sphere

POINTS = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1]], float)
TRIANGLES = np.array([[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]])


@pytest.mark.parametrize(("units", "factor"), [("m", 1000), ("CM ", 10), ("mm", 1), (None, 1)])
def test_a_surface_keeps_its_nodes_and_triangles_in_millimetres(units, factor):
    surface = cq.Surface(POINTS, TRIANGLES.astype(float), units)
    np.testing.assert_array_equal(surface.points, factor * POINTS)
    np.testing.assert_array_equal(surface.triangles, TRIANGLES)
    assert surface.volume == pytest.approx(factor**3 / 6)
    assert surface.node_areas.sum() == pytest.approx(factor**2 * (3 + 3**0.5) / 2)


def test_an_open_surface_is_kept_open_and_apart_from_the_arrays_it_came_from():
    points = POINTS.copy()
    surface = cq.Surface(points, TRIANGLES[:3], "mm")
    points += 1
    np.testing.assert_array_equal(surface.points, POINTS)
    assert len(surface.triangles) == 3
    with pytest.raises(ValueError, match="read-only"):
        surface.points[0] = 5


@pytest.mark.parametrize(
    ("points", "triangles", "units", "message"),
    [
        (POINTS, TRIANGLES + 1, "mm", "count from 1"),
        (POINTS, TRIANGLES - 1, "mm", "node -1"),
        (POINTS, TRIANGLES / 2, "mm", "whole node numbers"),
        (POINTS.T, TRIANGLES, "mm", "Transpose"),
        (POINTS, [[0, 1, 2, 3]], "mm", r"shape \(1, 4\)"),
        (POINTS, [], "mm", "rows of three"),
        ([[0, 0], [1]], TRIANGLES, "mm", "rows of three"),
        (np.vstack([POINTS, [np.nan] * 3]), TRIANGLES, "mm", "not finite in rows 4"),
        (POINTS, TRIANGLES, "inch", "Choose from: m, cm, mm"),
    ],
)
def test_bad_meshes_are_refused_with_a_remedy(points, triangles, units, message):
    with pytest.raises(cq.InputError, match=message):
        cq.Surface(points, triangles, units)


def test_spheres_are_outward_and_approach_the_volume_of_a_ball_at_second_order():
    coarse, fine = (1 - sphere(1, k).volume / (4 * np.pi / 3) for k in (2, 3))
    assert coarse / fine == pytest.approx(4, abs=0.1)
