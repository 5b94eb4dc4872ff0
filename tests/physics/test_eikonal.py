import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import Delaunay

from cardiuq import InputError
from cardiuq.geometry.lattice import cut_lattice
from cardiuq.geometry.shapes import sphere
from cardiuq.physics.eikonal import Eikonal

FIBRE = np.array([1, 2, 0.5]) / np.linalg.norm([1, 2, 0.5])


def block(cells):
    axes = [np.linspace(0, 20, cells + 1)] * 3
    return cut_lattice(axes, [lambda points: np.full(len(points), -1.0)])[:2]


def from_origin(points, fibre, across):
    along = points @ fibre
    return np.sqrt(along**2 + (np.square(points).sum(axis=1) - along**2).clip(0) / across**2)


def test_it_converges_to_the_ellipsoid_at_first_order():
    errors = []
    for cells in (6, 12, 24):
        points, tetrahedra = block(cells)
        exact, solver = from_origin(points, FIBRE, 0.33), Eikonal(points, tetrahedra)
        first = np.flatnonzero(exact < 14)
        found = solver.solve(solver.edge_times(1, FIBRE, 0.33), first, exact[first])
        errors.append(abs(found - exact).mean())
    assert (np.log2(np.divide(errors[:-1], errors[1:])) > 0.85).all()
    assert errors[-1] < 0.02 * exact.mean()


@given(st.integers(0, 10**6), st.floats(0.2, 1))
def test_a_plane_wave_is_exact_on_any_mesh_with_any_fibre(seed, across):
    """Obtuse elements and anisotropy break the order of arrival, which one pass would get wrong."""
    rng = np.random.default_rng(seed)
    points, (fibre, normal) = rng.random((150, 3)), rng.normal(size=(2, 3))
    mesh, fibre = Delaunay(points), fibre / np.linalg.norm(fibre)
    speed = np.sqrt(across**2 * normal @ normal + (1 - across**2) * (fibre @ normal) ** 2)
    exact, hull = points @ normal / speed, np.unique(mesh.convex_hull)
    solver = Eikonal(points, mesh.simplices)
    found = solver.solve(solver.edge_times(1, fibre, across), hull, exact[hull])
    assert found == pytest.approx(exact, abs=1e-3)


def test_on_a_sphere_it_follows_the_great_circles():
    ball = sphere(30, 4)
    solver = Eikonal(ball.points, ball.triangles)
    arcs = 30 * np.arccos((ball.points[:, 2] / 30).clip(-1, 1))
    assert solver.solve(solver.edge_times(2), 0) == pytest.approx(arcs / 2, abs=0.5)


def test_a_link_is_a_short_cut_and_no_speed_is_a_block():
    ball = sphere(30, 2)
    pole = int(ball.points[:, 2].argmin())
    solver = Eikonal(ball.points, ball.triangles, [[0, pole]])
    assert solver.solve(solver.edge_times(1), 0, 5)[pole] == pytest.approx(65)
    speeds = np.append(np.zeros(len(ball.triangles)), 1)
    assert set(np.flatnonzero(np.isfinite(solver.solve(solver.edge_times(speeds), 0)))) == {0, pole}


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda s: s.edge_times(-1), "at least 0"),
        (lambda s: s.edge_times([1, 2]), "one for each"),
        (lambda s: s.solve(s.edge_times(1), []), "at least one origin"),
        (lambda s: s.solve(s.edge_times(1), 10**6), "numbered"),
        (lambda s: s.solve(s.edge_times(1)[1:], 0), "6 times"),
        (lambda s: s.solve(s.edge_times(1) * np.nan, 0), "6 times"),
    ],
)
def test_bad_input_never_reaches_the_compiled_code(fault, message):
    with pytest.raises(InputError, match=message):
        fault(Eikonal(*block(2)))
