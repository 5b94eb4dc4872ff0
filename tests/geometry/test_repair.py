import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st

import cardiuq as cq
from cardiuq.geometry.repair import repair
from cardiuq.geometry.shapes import join, sphere

BALL = sphere(10, 2)


def is_closed_and_outward(surface):
    return trimesh.Trimesh(surface.points, surface.triangles, process=False).is_volume


def test_a_sound_surface_is_left_as_it_is():
    mended = repair(BALL)
    assert mended.repairs == ()
    np.testing.assert_array_equal(mended.surface.triangles, BALL.triangles)


@given(st.integers(0, 10**6), st.floats(0, 1), st.floats(0, 0.05))
def test_any_winding_and_scattered_holes_are_mended(seed, flipped, missing):
    rng, count = np.random.default_rng(seed), len(BALL.triangles)
    triangles = np.where(rng.random((count, 1)) < flipped, BALL.triangles[:, ::-1], BALL.triangles)
    mended = repair(cq.Surface(BALL.points, triangles[rng.random(count) >= missing], "mm"))
    assert is_closed_and_outward(mended.surface)
    assert mended.surface.volume == pytest.approx(BALL.volume, rel=0.02)


def test_separate_triangles_are_welded():
    soup = cq.Surface(BALL.corners.reshape(-1, 3), np.arange(960).reshape(-1, 3), "mm")
    mended = repair(soup)
    assert len(mended.surface.points) == len(BALL.points)
    np.testing.assert_array_equal(mended.surface.points[mended.node_of], soup.points)
    assert "merged duplicate nodes" in mended.repairs[0]


def test_repeated_triangles_and_a_loose_flap_are_removed():
    a, b, _ = BALL.triangles[0]
    points = np.vstack([BALL.points, 1.3 * BALL.points[a]])
    triangles = np.vstack([BALL.triangles, BALL.triangles[5, ::-1], [a, a, b], [a, b, 162]])
    mended = repair(cq.Surface(points, triangles, "mm"))
    np.testing.assert_array_equal(mended.surface.triangles, BALL.triangles)
    assert "dropped 2 repeated or collapsed" in mended.repairs[0]
    assert "removed 1 triangles" in mended.repairs[1]


def test_a_cavity_faces_inwards():
    inner = sphere(5, 2)
    assert repair(join([BALL, inner])).surface.volume == pytest.approx(BALL.volume - inner.volume)


def test_a_wide_cap_has_inner_nodes_whose_values_lie_between_those_of_the_rim():
    sock = cq.Surface(BALL.points, BALL.triangles[BALL.corners[..., 2].max(axis=1) < 6], "mm")
    mended = repair(sock)
    inner = mended.spread[len(sock.used) :].toarray()
    assert is_closed_and_outward(mended.surface)
    assert len(inner) > 3
    assert inner.min() >= 0
    np.testing.assert_allclose(inner.sum(axis=1), 1)


def moebius():
    turn = np.linspace(0, 2 * np.pi, 12, endpoint=False)[:, None]
    across = np.array([-1, 1])
    reach = 5 + across * np.cos(turn / 2)
    points = np.stack([reach * np.cos(turn), reach * np.sin(turn), across * np.sin(turn / 2)], -1)
    strip = [*range(24), 1, 0]
    return cq.Surface(points.reshape(-1, 3), [strip[i : i + 3] for i in range(24)])


def walled():
    ball = sphere(10, 1)
    wall = [[a, b, 42] for a, b in ball.edges if np.abs(ball.points[[a, b], 2]).max() < 1e-9]
    return cq.Surface(np.vstack([ball.points, [0, 0, 0]]), np.vstack([ball.triangles, wall]))


@pytest.mark.parametrize(
    ("surface", "message"),
    [
        (join([BALL, sphere(10, 2, (7, 1, 2))]), r"passes through itself near \("),
        (cq.Surface(BALL.points, BALL.triangles[:16]), "too open to close"),
        (cq.Surface([[0, 0, 0], [1, 0, 0], [2, 0, 0]], [[0, 1, 2]]), "no triangle with an area"),
        (moebius(), "only one side"),
        (walled(), "branches"),
    ],
)
def test_what_is_ambiguous_is_refused(surface, message):
    with pytest.raises(cq.InputError, match=f"The heart .*{message}"):
        repair(surface, "heart")


def test_published_lungs_with_holes_and_branches_are_mended(data):
    lungs = cq.read_surface(data / "ecgi/utah-paced-sock-490/lungs_shifted.mat", "mm")
    assert not is_closed_and_outward(lungs)
    assert is_closed_and_outward(repair(lungs).surface)
