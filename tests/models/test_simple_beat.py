import numpy as np
import pytest

import cardiuq as cq
from cardiuq.geometry.shapes import sphere

HEART = sphere(40)


def test_the_front_follows_great_circles_at_the_stated_speed():
    beat = cq.simple_beat(HEART, [0, 0, 45], speed=2, rate=4000)
    steepest = beat.differentiate("time").sel(time=slice(0, 150)).idxmin("time")
    expected = 10 + 40 * np.arccos(HEART.points[:, 2] / 40) / 2
    # Paths along edges are up to 2 / √3 times as long as straight ones on a regular mesh.
    assert (steepest > expected - 0.5).all()
    assert (steepest < 1.2 * expected).all()
    assert abs(beat.isel(time=[0, -1])).max() < 0.2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({"origin": [0, 0, 400]}, "360 mm from the heart"), ({"speed": 0}, "must be positive")],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(cq.InputError, match=message):
        cq.simple_beat(HEART, **{"origin": [0, 0, 40]} | arguments)
