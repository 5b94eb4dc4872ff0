import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

import cardiuq as cq
from cardiuq.geometry.pose import HeartFrame, Pose
from cardiuq.geometry.shapes import sphere

BALL = sphere(1, 2)
AXIS = np.array([-2, 1, 2]) / 3
EGG = BALL.moved(30 * (BALL.points + np.outer(BALL.points @ AXIS, AXIS)) + [10, 20, 30])


@given(st.tuples(*[st.floats(-180, 180)] * 6, st.floats(0.5, 2)))
def test_a_move_is_size_then_roll_pitch_and_yaw_then_the_shift(values):
    pose, centre = Pose(*values), np.array([12, 18, 33])
    roll = Rotation.from_rotvec(pose.roll * AXIS, degrees=True)
    turn = Rotation.from_euler("yz", [pose.pitch, pose.yaw], degrees=True) * roll
    expected = turn.apply(pose.size * (EGG.points - centre)) + centre + values[:3]
    found = HeartFrame.of(EGG, centre, 5 * AXIS).move(EGG.points, pose)
    np.testing.assert_allclose(found, expected, atol=1e-9)


def test_the_estimated_frame_is_the_centroid_and_the_long_axis():
    frame = HeartFrame.of(EGG)
    np.testing.assert_allclose(frame.centre, [10, 20, 30], atol=1e-9)
    np.testing.assert_allclose(frame.septal_axis, AXIS, atol=1e-3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"centre": [100, 200, 300]}, "lies outside the heart"),
        ({"centre": [1, 2]}, "three finite numbers"),
        ({"septal_axis": [0, 0, 0]}, "no length"),
    ],
)
def test_a_frame_that_does_not_fit_is_refused(arguments, message):
    with pytest.raises(cq.InputError, match=message):
        HeartFrame.of(EGG, **arguments)
