"""Files of each released format open, whole, in this version. Never write them anew."""

import shutil
import sys
from math import e, exp
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

import cardiuq as cq

STORED = Path(__file__).parents[1] / "stored"
PATIENT = {"sum": 1.5, "growth": exp(-0.3)}


@pytest.fixture(params=sorted(STORED.iterdir()), ids=lambda folder: folder.name)
def folder(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "stored")


def test_a_study_opens(folder):
    study = cq.load(folder / "study.nc")
    assert study.verdict.trusted
    assert_allclose(study.total_order["sum"], [0.2, 0.8], atol=1e-5)
    assert_allclose(study.mean["growth"], (e - 1) * (1 - 1 / e), rtol=1e-5)
    assert_allclose(study.predict(a=0.3, b=0.6)["growth"], PATIENT["growth"], rtol=1e-5)
    assert_allclose(study.outputs["sum"], study.inputs.a + 2 * study.inputs.b)


def test_a_calibration_and_its_calibrator_open(folder):
    def model(a, b):
        return {"sum": a + 2 * b, "growth": exp(a - b)}

    again = cq.load(folder / "calibrator.nc").with_model(model).calibrate(PATIENT)
    for fit in (cq.load(folder / "calibration.nc"), again):
        assert fit.success
        assert fit.n_runs == 1
        assert fit.parameters == pytest.approx({"a": 0.3, "b": 0.6}, abs=0.005)
        assert_allclose([fit.samples[name].mean() for name in "ab"], [0.3, 0.6], atol=0.005)


@pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="a function is known by its bytecode")
def test_a_run_store_resumes(folder, cardiuq):
    values = folder / "study.runs" / "study-1" / "values.f64"
    stored, before = cq.load(folder / "study.nc").inputs, values.read_bytes()
    assert cardiuq("run", folder / "study.toml").code == 0
    assert [path.name for path in folder.glob("study.runs/study-*")] == ["study-1"]
    assert values.read_bytes().startswith(before)
    assert cq.load(folder / "study.nc").inputs[: len(stored)].equals(stored)
