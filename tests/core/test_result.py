import h5py
import pytest
import xarray as xr

import cardiuq as cq
from cardiuq.core.files import replacing


@pytest.fixture(scope="module")
def study():
    return cq.propagate(lambda a: 2 * a, {"a": (0, 1)}, order=1)


def test_plain_xarray_opens_a_result(study, tmp_path):
    with xr.open_dataset(study.save(tmp_path / "a study.nc")) as plain:
        assert plain["mean"] == pytest.approx(1)
        assert plain.attrs["cardiuq_format"] == 1


def test_a_result_cannot_be_changed(study):
    with pytest.raises(ValueError, match="read-only"):
        study.total_order.values[0] = 0
    with pytest.raises(AttributeError):
        study.verdict = None


def test_a_later_format_asks_for_an_upgrade(study, tmp_path):
    with h5py.File(study.save(tmp_path / "study.nc"), "r+") as file:
        file.attrs["cardiuq_format"] = 999
    with pytest.raises(cq.InputError, match=r"format 999.*Upgrade"):
        cq.load(tmp_path / "study.nc")


@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.99])
def test_a_cut_file_is_refused_by_name(study, tmp_path, share):
    path = study.save(tmp_path / "cut.nc")
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(cq.InputError, match=r"cut\.nc is not a whole"):
        cq.load(path)


def test_a_failed_write_keeps_the_old_file(tmp_path):
    path = tmp_path / "kept.txt"
    path.write_text("old")
    with pytest.raises(ZeroDivisionError), replacing(path) as draft:
        draft.write_text("new")
        draft.write_text(str(1 / 0))
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
