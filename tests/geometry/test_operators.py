import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cardiuq.geometry import operators
from cardiuq.geometry.shapes import join, sphere


@given(st.lists(st.floats(-5, 5), min_size=3, max_size=3))
def test_a_linear_field_has_its_tangential_slope(slope):
    ball = sphere(30, 1)
    found = (operators.gradient(ball) @ (ball.points @ slope)).reshape(-1, 3)
    expected = slope - ball.normals * (ball.normals @ slope)[:, None]
    np.testing.assert_allclose(found, expected, atol=1e-9)


def test_a_harmonic_has_its_eigenvalue_to_second_order():
    errors = []
    for level in (2, 3):
        ball = sphere(30, level)
        field = ball.points[:, 0] * ball.points[:, 1]
        weighted = ball.node_areas * field
        errors.append(weighted @ (operators.laplacian(ball) @ field) / (weighted @ field) + 6 / 900)
    assert errors[0] / errors[1] == pytest.approx(4, rel=0.15)


def test_the_gradient_at_the_nodes():
    ball = sphere(30, 3)
    found = np.column_stack([each @ ball.points[:, 2] for each in operators.node_gradient(ball)])
    np.testing.assert_allclose(found, [0, 0, 1] - ball.points * ball.points[:, 2:] / 900, atol=0.03)
    assert operators.equivalent_radius(ball) == pytest.approx(30, rel=0.01)


def test_the_faces_of_a_wall():
    outer, inner = sphere(30, 2), sphere(22, 2)
    wall = join([outer, inner.rebuilt(inner.points, inner.triangles[:, ::-1])])
    within = np.linalg.norm(wall.points, axis=1) < 25
    np.testing.assert_array_equal(operators.cavity_nodes(wall), within)
    energy = within @ operators.wall_stiffness(wall, 10) @ within
    assert energy == pytest.approx(wall.areas.sum() / 8**2)
