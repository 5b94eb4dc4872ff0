import base64

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cardiuq.report.blocks import MOST_ROWS, Table, number
from cardiuq.report.interpolation import interpolate
from cardiuq.report.maps import Fields, Maps


@given(st.floats(-1e300, 1e300, allow_subnormal=False))
def test_a_number_keeps_three_digits(value):
    assert float(number(value).replace(",", "")) == pytest.approx(value, rel=5.01e-3, abs=0)


def test_a_long_table_says_what_it_leaves_out():
    table = Table(["n"], [[n] for n in range(MOST_ROWS + 5)])
    assert len(table.rows) == MOST_ROWS
    assert "5 more rows" in table.caption


def test_a_picture_between_electrodes_is_near_the_truth_and_blank_far_from_them(ball):
    points, triangles = ball["points"].values, ball["triangles"].values
    sites = points[:100:3]
    field = interpolate(points, triangles, sites, sites[:, :1])[:, 0]
    assert field[:100:3] == pytest.approx(sites[:, 0])
    assert np.sqrt(np.mean((field[:80] - points[:80, 0]) ** 2)) < 10
    assert np.isnan(field[-5:]).all()


def test_a_long_film_is_thinned_and_keeps_its_first_frame_and_values(ball):
    values = np.random.default_rng(0).normal(size=(200, 30_000))
    film = Maps(Fields(ball, {"noise": values}), times=np.arange(30_000), start=12_343).payload({})
    (panel,) = film["fields"][0]["panels"]
    assert len(panel["levels"]) < 3.5e6
    assert film["times"][film["start"]] == "12343 ms"
    levels = np.frombuffer(base64.b64decode(panel["levels"]), "<u2").reshape(-1, 200)
    shown = panel["low"] + panel["step"] * levels[film["start"]]
    assert shown == pytest.approx(values[:, 12_343], abs=1e-3)
