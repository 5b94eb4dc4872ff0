import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes

import cardiuq as cq
from cardiuq.core.outputs import Layout, OutputError

ECG = xr.DataArray(
    np.arange(6.0).reshape(2, 3), {"lead": ["I", "II"], "time": [0.0, 1, 2]}, attrs={"units": "mV"}
)


@given(st.dictionaries(st.text(min_size=1), array_shapes(min_dims=0), min_size=1, max_size=4))
def test_outputs_survive_flattening_and_storing(shapes):
    returned = {name: np.random.default_rng(0).random(shape) for name, shape in shapes.items()}
    layout = Layout.from_json(json.loads(json.dumps(Layout.of(returned).to_json())))
    labelled = layout.label(layout.flatten(dict(reversed(returned.items()))))
    for name, values in returned.items():
        np.testing.assert_array_equal(labelled[name], values)


def test_axes_are_matched_by_name_and_keep_their_labels():
    layout = Layout.of(ECG)
    xr.testing.assert_identical(layout.label(layout.flatten(ECG.T)), ECG.rename("output"))


@pytest.mark.parametrize(
    ("later", "cause"),
    [
        (ECG[:, :2], "has the shape"),
        (ECG[::-1], "'lead' labels"),
        ({"ecg": ECG}, "same outputs"),
        (None, "must return a real number"),
        (ECG * 1j, "must return a real number"),
    ],
    ids=range(5),
)
def test_a_changed_output_is_refused(later, cause):
    with pytest.raises(cq.InputError, match=cause):
        Layout.of(ECG).flatten(later)


def test_two_outputs_may_label_one_axis_differently():
    returned = {"long": ECG, "short": ECG[:, 1:]}
    layout = Layout.of(returned)
    labelled = layout.label(layout.flatten(returned))
    assert labelled["short"].values.tolist() == [[1, 2], [4, 5]]
    assert labelled["short_time"].values.tolist() == [1, 2]


def test_pandas_labels_are_kept_and_never_mixed_up():
    def returned(order):
        return {"sizes": pd.Series([1.0, 2], ["p", "q"]), "rates": pd.Series([3.0, 4], order)}

    layout = Layout.of(returned(["u", "v"]))
    assert layout.label(np.arange(4.0))["rates"].to_series().to_dict() == {"u": 2, "v": 3}
    with pytest.raises(OutputError, match="labels of the output 'rates' differ"):
        layout.flatten(returned(["v", "u"]))
