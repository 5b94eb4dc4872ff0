import subprocess
from pathlib import Path
from xml.etree import ElementTree

import meshio
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from pytest import approx
from scipy.io import loadmat

import cardiuq as cq
from cardiuq.geometry.shapes import sphere
from cardiuq.models.forward_run import forward_run

HEART, SKIN = sphere(40, 1), sphere(150, 1)
NASTY = '=b<"&>'


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """y = a z + b t at each node of the skin, with a and b uniform on [0, 1]."""

    def model(**x):
        values = x["a"] * SKIN.points[:, 2:] + x[NASTY] * np.array([0, 100.0, 200])
        time = {"time": ("time", [0, 2.0, 4], {"units": "ms"})}
        return xr.DataArray(values, time, ("lead", "time"), attrs={"units": "mV"})

    torso = SKIN.to_dataset().assign(lead_points=(("lead", "xyz"), SKIN.points))
    result = cq.propagate(model, {"a": (0, 1), NASTY: (0, 1)}, seed=0).annotated({"torso": torso})
    return result.save(tmp_path_factory.mktemp("study") / "s.nc")


def test_csv(cardiuq, study):
    assert cardiuq("export", study, "-o", "out.csv").code == 0
    table = pd.read_csv("out.csv")
    z, t = SKIN.points[table["lead"], 2], 50 * table["time (ms)"].to_numpy()
    assert len(table) == 42 * 3
    assert table["mean (mV)"].to_numpy() == approx((z + t) / 2, abs=1e-6)
    varying = abs(z) + t > 1
    shares = table[f"total_order {NASTY}"].to_numpy()[varying]
    assert shares == approx(t[varying] ** 2 / (z**2 + t**2)[varying], abs=1e-6)
    assert len(pd.read_csv("out-runs.csv")) == cq.load(study).n_runs


def test_vtu(cardiuq, study):
    assert cardiuq("export", study, "--to", "VTU", "-o", "a folder").code == 0
    still, z = meshio.read("a folder/s.vtu"), SKIN.points[:, 2]
    assert np.array_equal(still.cells_dict["triangle"], SKIN.triangles)
    assert still.point_data["pooled_total_order a"] == approx(z**2 / (z**2 + 50_000 / 3), abs=1e-6)
    frames = ElementTree.parse("a folder/s-torso.pvd").findall(".//DataSet")
    assert [float(frame.get("timestep")) for frame in frames] == [0, 2, 4]
    last = meshio.read(Path("a folder") / frames[-1].get("file")).point_data
    assert last["mean (mV)"] == approx(z / 2 + 100)
    assert f"first_order {NASTY}" in last


def test_mat_opens_in_octave_and_here(cardiuq, study, program):
    assert cardiuq("export", study, "-o", "s.mat").code == 0
    script = (
        "r = load('s.mat'); load s-torso.mat; load s-torso-data.mat; "
        "printf('%d %s %s %.3f %d %s %d', r.verdict.trusted, r.parameter{2}, r.dims.mean{2}, "
        "r.mean(1, 3), min(torso.face(:)), ts{1}.label, ts{1}.samplefrequency)"
    )
    command = [program("octave-cli"), "--norc", "--no-history", "--quiet", "--eval", script]
    printed = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert printed.stdout == f"1 {NASTY} time 175.000 1 mean 500"
    assert np.array_equal(cq.read_surface("s-torso.mat").corners, SKIN.corners)
    mean = cq.read_recording("s-torso-data.mat", "ts.1.potvals")
    assert (mean.rate, mean.unit, mean.signals[0, 2]) == (500, "mV", approx(175))


def test_leads_land_on_their_electrodes_and_nodes_on_the_heart(cardiuq):
    nodes = np.arange(41, 0, -2)
    run = forward_run(HEART, cq.Torso(SKIN, nodes), HEART.points[:, 1:])
    assert cardiuq("export", run.save("f.nc")).code == 0

    def frame(mesh):
        return meshio.read(f"f-{mesh}/00001.vtu")

    assert frame("heart").point_data["source (mV)"] == approx(HEART.points[:, 2])
    assert frame("electrodes").points == approx(SKIN.points[nodes])
    assert frame("electrodes").point_data["potentials (mV)"] == approx(run.potentials.values[:, 1])
    assert frame("torso").point_data["potentials (mV)"][nodes] == approx(
        run.potentials.values[:, 1]
    )
    assert loadmat("f.mat")["transfer"] == approx(run.transfer.values)


def test_results_without_a_mesh(cardiuq):
    def model(a, b):
        return {"sum": a + b, "p/q": a, "p q": b}

    cq.propagate(model, {"a": (0, 1), "b": (0, 3)}, seed=0).save("s.nc")
    cq.calibrate(model, {"a": (0, 1), "b": (0, 3)}, {"sum": 2}, {"sum": 0.1}).save("c.nc")
    for name in "sc":
        assert cardiuq("export", f"{name}.nc").code == 0
    assert pd.read_csv("s.csv")["mean_sum"].item() == approx(2)
    means = [float(v.item()) for k, v in loadmat("s.mat").items() if k.startswith("mean")]
    assert means == approx([2, 0.5, 1.5])
    assert pd.read_csv("c-samples.csv")[["a", "b"]].sum(axis=1).mean() == approx(2, abs=0.1)
    code, text = cardiuq("export", "s.nc", "--to", "vtu")
    assert (code, "holds no mesh" in text) == (2, True)


def test_an_image(cardiuq):
    torso, time = cq.Torso(SKIN), np.arange(40)
    beat = -np.tanh((time - 20 - HEART.points[:, 2:] / 4) / 3)
    signals = cq.transfer_matrix(HEART, torso).values @ beat
    signals += np.random.default_rng(0).normal(0, 1e-3, signals.shape)
    image = cq.reconstruct(signals, HEART, torso, rate=1000, draws=3)
    assert cardiuq("export", image.save("i.nc"), "-o", "out").code == 0
    files = [meshio.read(file).point_data for file in Path("out").glob("*.vtu")]
    (activation,) = (fields["activation (ms)"] for fields in files if "activation (ms)" in fields)
    assert np.array_equal(activation, image.activation, equal_nan=True)
    assert not [name for name in meshio.read("out/i-heart/00000.vtu").point_data if "draw" in name]
    assert loadmat("out/i.mat")["draws"].shape == (3, 42, 40)


def test_a_calibrator_and_its_cohort(cardiuq):
    calibrator = cq.train(lambda a: {"y": 2 * a}, {"a": (0, 1)}, {"y": 0.02}, budget=20, seed=0)
    Path("in.csv").write_text("id,y\n=p1,0.5\np2,1.5\n")
    calibrator.calibrate_cohort("in.csv", id="id", samples=100).save("cohort.nc")
    for file in ("cohort.nc", calibrator.save("trained.nc")):
        assert cardiuq("export", file).code == cardiuq("check", file, "--no-picture").code == 0
    table = pd.read_csv("cohort.csv")
    assert table["patient"].tolist() == ["'=p1", "p2"]
    assert any(
        table[column].tolist() == approx([0.25, 0.75], abs=0.02) for column in table.columns[1:]
    )
    medians = pd.read_csv("cohort-samples.csv").groupby("patient")["a"].median()
    assert medians.to_dict() == approx({"'=p1": 0.25, "p2": 0.75}, abs=0.02)
    assert set(pd.read_csv("cohort-runs.csv")["patient"]) == {"'=p1", "p2"}
    assert loadmat("cohort.mat", simplify_cells=True)["samples"]["patient"][-1].strip() == "p2"


def test_nothing_is_replaced_unless_forced(cardiuq, study):
    Path("out-runs.csv").write_text("mine")
    code, text = cardiuq("export", study, "-o", "out.csv")
    assert (code, "out-runs.csv" in text) == (2, True)
    assert {file.name: file.read_text() for file in Path().iterdir()} == {"out-runs.csv": "mine"}
    assert cardiuq("export", study, "-o", "out.csv", "--force").code == 0


@pytest.mark.parametrize("options", [["--to", "vtk"], ["-o", "a.xls"], ["--to=mat", "-o", "a.csv"]])
def test_a_wrong_format_is_refused(cardiuq, study, options):
    assert cardiuq("export", study, *options).code == 2
    assert not list(Path().iterdir())
