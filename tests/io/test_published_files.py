"""Files of the field's own programs, against values that were read from them independently."""

import numpy as np
import pytest
from pytest import approx

import cardiuq as cq
from cardiuq.io.salib import read_salib


@pytest.fixture
def formats(data):
    return data / "formats"


# The file and mesh, the nodes and their sum in mm, the triangles and their sum from 1, the volume.
SURFACES = [
    ("map3d/25feb97_sock.pts", None, 128, 36635.78, 236, 45859, None),
    ("map3d/25feb97_sock.mat", None, 128, 36635.78, 236, 45859, None),
    ("map3d/25feb97_sock_closed.fac", None, 128, 36635.78, 252, 48889, 221505),
    ("map3d/25feb97_sock_closed.mat", None, 128, 36635.7801, 252, 48889, 221505),
    ("map3d/daltorso.pts", None, 352, 105741, 700, 370840, 2.20224e7),
    ("map3d/daltorsoepi.mat", "1", 352, 105741, 700, 370840, 2.20224e7),
    ("map3d/daltorsoepi.mat", "geom.2", 98, 29351, 192, 28512, 654375),
    ("map3d/asgn1.pts", None, 618, -964.7864, 1196, 1153018 + 3 * 1196, None),
    ("scirun/tri.mat", None, 6, 2139.673, 5, 43, None),
    ("scirun/can_electrode.mat", None, 482, 10.9133857, 960, 695385, None),
    ("ecgsim/heart.tri", None, 257, 19537.2, 510, 195348, -3.15744e5),
    ("ecgsim/thorax.tri", None, 300, 9529.5, 596, 269319, -2.95431e7),
    ("ecgsim/thorax_mm.tri", None, 300, 9529.5, 596, 269319, -2.95431e7),
]


@pytest.mark.parametrize("file, name, nodes, total, triangles, numbers, volume", SURFACES)
def test_surfaces(formats, file, name, nodes, total, triangles, numbers, volume):
    surface = cq.read_surface(formats / file, name=name)
    assert (len(surface.points), len(surface.triangles)) == (nodes, triangles)
    assert surface.points.sum() == approx(total)
    assert (surface.triangles + 1).sum() == numbers
    assert volume is None or surface.volume == approx(volume, rel=1e-5)


@pytest.mark.parametrize(
    "file, point, triangle",
    [
        ("map3d/25feb97_sock.mat", (-14.74, 31.08, 226.08), (34, 39, 35)),
        ("ecgsim/heart.tri", (47.3, 40.9, 42.8), (49, 50, 143)),
    ],
)
def test_nodes_keep_their_order(formats, file, point, triangle):
    surface = cq.read_surface(formats / file)
    assert surface.points[0] == approx(point)
    assert tuple(surface.triangles[0]) == triangle


def test_several_meshes_are_listed(formats):
    with pytest.raises(cq.InputError, match=r"geom.1 \(352 nodes.*geom.2 \(98 nodes"):
        cq.read_surface(formats / "map3d/daltorsoepi.mat")


@pytest.mark.parametrize(
    "file, nodes, total, numbers, regions, size",
    [
        ("mesh_1000um.bpts", 16250, 1629333.55514, 1686846258, [39436, 9358], 5957.231),
        ("patch.elem", 849, 49384.445679, 4394180, [1653, 760], 279.79495),
    ],
)
def test_opencarp(formats, file, nodes, total, numbers, regions, size):
    volume = cq.read_volume(formats / "opencarp" / file)
    assert (len(volume.points), volume.points.sum()) == (nodes, approx(total))
    assert volume.tetrahedra.sum(dtype=np.int64) == numbers
    assert np.bincount(volume.labels)[1:].tolist() == regions
    assert volume.volumes.sum() == approx(size)
    assert (volume.fibres == (0, 1, 0)).all()


def test_scirun_fields(formats):
    volume = cq.read_volume(formats / "scirun/tet.mat")
    assert volume.points.sum() == approx(2377.0428)
    assert sorted(volume.tetrahedra[0]) == [0, 2, 4, 6]
    assert (volume.tetrahedra + 1).sum() == 45
    positions = cq.read_electrodes(formats / "scirun/pts.mat").positions
    assert (positions.shape, positions.sum()) == ((4, 3), 7)
    assert np.array_equal(cq.read_array(formats / "scirun/eye3x3dense_bin.mat"), np.eye(3))


def test_a_volume_brings_its_tissues_and_electrodes(data):
    file = data / "ecgi/utah-torso-tets/torso.npz"
    volume = cq.read_volume(file)
    assert volume.conductivity["lung"][0] == approx(0.096)
    assert volume.conductivity["rib"][0] == approx(0.0129)
    assert cq.read_electrodes(file, name="electrodes").positions.shape == (192, 3)


def test_ecgsim_matrices(formats):
    raw = cq.read_array(formats / "ecgsim/ventricles2Thorax.mat")
    assert raw.shape == (300, 257)
    assert [raw[0, 0], raw[0, 1], raw[1, 0]] == approx([-0.010235, 0.046376, -0.03348], abs=1e-6)
    assert abs(raw).sum() == approx(4867.96337)
    assert np.array_equal(raw, cq.read_array(formats / "ecgsim/Vent2thor_matlab.mat"))
    times = cq.read_array(formats / "ecgsim/normal_male_ventricles.user.dep")
    assert (times.shape, times[0], times.sum()) == ((257,), 46.694942, approx(11731.496598))


def test_map3d_signals(formats):
    file = formats / "map3d/cool1-atdr-run1.mat"
    whole = cq.read_recording(file)
    assert (whole.signals.shape, whole.unit, whole.rate) == ((512, 608), "uV", None)
    assert (whole.signals[0, 0], whole.signals.sum()) == (45, -3358080)
    sock = cq.read_recording(file, channels=formats / "map3d/sock128.channels").signals
    assert (sock.shape, sock[0, 0], sock.sum()) == ((128, 608), 30, 325465)
    instant = cq.read_recording(formats / "map3d/dipole2_001.pot").signals
    assert (instant.shape, instant[0, 0], instant.sum()) == ((352, 1), -2.39, approx(0.95))
    links = cq.read_electrodes(formats / "map3d/daltorso.leadlinks")
    assert (links.names[0], links.nodes[0], (links.nodes + 1).sum()) == ("1", 164, 20884)


def test_pfeifer(formats):
    beat = cq.read_recording(formats / "pfeifer/Run0102-b2-cs.mat")
    assert (beat.signals.shape, beat.rate, beat.unit) == ((247, 389), 1000, None)
    assert beat.signals.sum() == approx(-333.578209)
    assert beat.bad == (139, 155, 157)
    assert beat.marks["baseline"].tolist() == [0, 383]
    assert (beat.marks["activation"] + 1).sum() == approx(11866.7195)
    assert (beat.marks["recovery"] + 1).sum() == approx(54356.8493)
    integrals = cq.read_recording(formats / "pfeifer/Run0102-b2-cs-itg.mat")
    qrs = beat.window(int(beat.marks["qrs_onset"][0]), int(beat.marks["qrs_end"][0]) + 1)
    assert qrs.signals.sum(axis=1) == approx(integrals.signals[:, 0])
    assert (integrals.rate, integrals.signals.sum()) == (None, approx(-1506.16422))


def test_bad_leads_of_a_mat_file_count_from_one(data):
    file = data / "ecgi/utah-paced-sock-490/beats/qrs_8oct02_31.mat"
    assert np.array_equal(cq.read_recording(file).bad, np.sort(cq.read_array(file, "badleads")) - 1)


def test_wfdb_leads_obey_einthoven(data):
    record = cq.read_recording(data / "personalise/ludb/1.hea")
    one, two, three = (record.signals[record.row(lead)] for lead in ("I", "II", "III"))
    assert (record.rate, record.signals.shape) == (500, (12, 5000))
    assert np.std(one + three - two) < 0.05 * np.std(two)


def test_salib(formats):
    circle = {"distribution": "uniform", "low": -3.14159265359, "high": 3.14159265359}
    expected = dict.fromkeys(["x1", "x2", "x3"], circle)
    assert read_salib(formats / "salib/Ishigami.txt") == (expected, None)
    groups = {"Group_1": ["x1"], "Group_2": ["x2", "x3"]}
    assert read_salib(formats / "salib/Ishigami_groups.txt") == (expected, groups)
    assert list(read_salib(formats / "salib/Sobol_G.txt")[0]) == [f"x{n}" for n in range(1, 9)]
