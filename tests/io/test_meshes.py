from pathlib import Path

import meshio
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.io import savemat

import cardiuq as cq
from cardiuq.geometry.shapes import sphere
from cardiuq.io.formats import read_contents

SAMPLES = Path(__file__).parent / "samples"
BALL = sphere(50, 1)


@pytest.mark.parametrize("file", sorted(SAMPLES.glob("surface-*")), ids=lambda file: file.name)
def test_surfaces_that_vtk_wrote(file):
    surface = cq.read_surface(file, "cm")
    assert (len(surface.points), len(surface.triangles)) == (12, 20)
    assert (surface.volume, surface.areas.sum()) == approx((24_000, 5200))


@pytest.mark.parametrize("file", sorted(SAMPLES.glob("solid-*")), ids=lambda file: file.name)
def test_volumes_that_vtk_and_gmsh_wrote(file):
    volume = cq.read_volume(file)
    assert volume.volumes.sum() == approx(24)
    assert np.array_equal(volume.labels, np.where(volume.centres[:, 0] < 1, 7, 9))
    assert volume.tissues == (("lung", "left ventricle") if file.suffix == ".msh" else ("7", "9"))
    assert cq.read_surface(file).volume == approx(24)


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("kind", ["vtk", "vtk42", "vtu", "ply", "stl", "gmsh", "gmsh22"])
@given(seed=st.integers(0, 2**32), size=st.integers(3, 30), scale=st.integers(-6, 6))
def test_any_mesh_that_meshio_writes(write, kind, binary, seed, size, scale):
    random = np.random.default_rng(seed)
    points = random.normal(size=(size, 3)) * 10.0**scale
    triangles = np.array([random.permutation(size)[:3] for _ in range(size)], "i4")
    path = write({"mesh.stl" if kind == "stl" else "mesh": ""})
    meshio.write(path, meshio.Mesh(points, [("triangle", triangles)]), kind, binary=binary)
    surface = cq.read_surface(path)
    assert np.allclose(surface.corners, points[triangles], rtol=1e-6, atol=0)
    assert kind == "stl" or np.array_equal(surface.triangles, triangles)


STYLES = st.fixed_dictionaries(
    {
        "between": st.sampled_from([" ", "\t", ",", ", ", ";", "   "]),
        "end": st.sampled_from(["\n", "\r\n", "\r", " \n", "\n\n", " # checked\n"]),
        "top": st.sampled_from(["", "\ufeff", "# made in 2020\n", "% 3 columns\n", "My mesh\n\n"]),
        "comma": st.booleans(),
    }
)


def typed(rows, between, end, top, comma):
    text = "".join(between.join(map(str, row)) + end for row in rows)
    return top + (text.replace(".", ",") if comma and "," not in between else text)


@given(STYLES, st.sampled_from(["map3d", "map3d from 0", "ecgsim", "opencarp"]))
def test_typed_meshes_in_any_style(write, style, kind):
    points, triangles = BALL.points.tolist(), BALL.triangles
    if kind == "ecgsim":
        nodes = [[n, *point] for n, point in enumerate(points, 1)]
        faces = [[n, *face] for n, face in enumerate(triangles + 1, 1)]
        files = {"a.tri": [[len(nodes)], *nodes, [len(faces)], *faces, ["Free text"]]}
    elif kind == "opencarp":
        elements = [[len(triangles)], *(["Tr", *face, 4] for face in triangles)]
        files = {"a.pts": [[len(points)], *points], "a.elem": elements}
    else:
        files = {"a.PTS": points, "a.FAC": triangles + (kind == "map3d")}
    path = write({name: typed(rows, **style) for name, rows in files.items()})
    surface = cq.read_surface(path, "mm")
    assert np.array_equal(surface.points, points)
    assert np.array_equal(surface.triangles, triangles)


@pytest.mark.parametrize("first", [0, 1])
def test_a_mesh_as_two_tables(write, first):
    style = {"between": ",", "end": "\n", "top": "", "comma": False}
    nodes = [["Z (cm)", "X (cm)", "Y (cm)"], *(BALL.points[:, [2, 0, 1]] / 10).tolist()]
    path = write({"n.csv": typed(nodes, **style), "t.csv": typed(BALL.triangles + first, **style)})
    surface = cq.read_surface(path, triangles=path.with_name("t.csv"))
    assert np.allclose(surface.corners, BALL.corners)
    with pytest.raises(cq.InputError, match="give the file of its triangles"):
        cq.read_surface(path)


@pytest.mark.parametrize("turned", [False, True])
def test_four_triangles_are_not_three_tetrahedra(tmp_path, turned):
    points = np.array([[0, 0, 0], [1, 0, 0], [0, 2, 0], [0, 0, 3.0]])
    cells = np.array([[1, 3, 2], [1, 2, 4], [2, 3, 4], [1, 4, 3]])
    arrays = {"node": points.T, "cell": cells.T} if turned else {"node": points, "cell": cells}
    savemat(tmp_path / "a.mat", {"field": arrays})
    assert cq.read_surface(tmp_path / "a.mat").volume == approx(1)


def test_a_unit_that_no_one_stated_stays_unstated(samples):
    assert cq.read_volume(samples / "solid-text.vtu").units is None
    assert cq.read_surface(samples / "surface-text.ply").units is None


def test_labels_must_be_named_where_two_arrays_could_be(tmp_path, samples):
    mesh = meshio.read(samples / "solid-text.vtu")
    mesh.cell_data["side"] = [mesh.cell_data["tissue id"][0] + 1]
    mesh.write(tmp_path / "a.vtu")
    with pytest.raises(cq.InputError, match="Pick one with `labels`"):
        cq.read_volume(tmp_path / "a.vtu")
    assert cq.read_volume(tmp_path / "a.vtu", labels="side").tissues == ("8", "10")


def test_hexahedra_are_refused_and_not_dropped(tmp_path):
    corners = np.indices((2, 2, 2), float).reshape(3, -1).T
    cells = [("tetra", [[0, 1, 2, 4]]), ("hexahedron", [list(range(8))])]
    meshio.write(tmp_path / "a.vtu", meshio.Mesh(corners, cells))
    with pytest.raises(cq.InputError, match="holds hexahedra"):
        cq.read_volume(tmp_path / "a.vtu")


def test_ply_faces_of_mixed_sizes(write):
    head = "ply\nformat ascii 1.0\nelement vertex 5\n"
    head += "".join(f"property float {axis}\n" for axis in "xyz")
    head += "element face 2\nproperty list uchar int vertex_indices\nend_header\n"
    path = write({"a.ply": head + "0 0 0\n1 0 0\n1 1 0\n0 1 0\n0 2 0\n3 3 2 4\n4 0 1 2 3\n"})
    assert cq.read_surface(path).triangles.tolist() == [[3, 2, 4], [0, 1, 2], [0, 2, 3]]


def test_opencarp_regions_and_fibres_follow_their_elements(write):
    files = {
        "a.elem": "3\nTt 0 1 2 3 5\nTr 0 1 2 8\nTt 1 2 3 4\n",
        "a.pts": " 5\n0 0 0\n1000 0 0\n0 1000 0\n0 0 1000\n1000 1000 1000\n",
        "a.lon": "2\n1 0 0 0 1 0\n0 1 0 1 0 0\n0 0 0 0 0 0\n",
    }
    volume = cq.read_volume(write(files))
    assert volume.labels.tolist() == [5, 0]
    assert volume.fibres.tolist() == [[1, 0, 0], [0, 0, 0]]
    assert volume.volumes == approx([1 / 6, 1 / 3])


@pytest.mark.parametrize(
    "files, message",
    [
        ({"a.pts": "0 0 0\n1 0 0\n0 1\n", "a.fac": "1 2 3\n"}, "a.pts, line 3: 2 values"),
        ({"a.pts": "0 0 0\n1 O 0\n0 1 0\n", "a.fac": "1 2 3\n"}, "line 2.*'O' is not a number"),
        ({"a.pts": "0 0 0\n1 0 0\n0 1 0\n", "a.fac": "1 2 4\n"}, "there are 3 nodes"),
        ({"a.pts": "0 0 0\n1 0 0\n0 1 0\n"}, "no a.fac beside it"),
        ({"a.pts": "0 0 0\n1e200 0 0\n0 1 0\n", "a.fac": "1 2 3\n"}, "probably damaged"),
        ({"a.tri": "2\n1 0 0 0\n3 0 0 1\n1\n1 1 2 2\n"}, "line 3: expected node 2"),
    ],
)
def test_mistakes_are_placed(write, files, message):
    with pytest.raises(cq.InputError, match=message):
        cq.read_surface(write(files))


def test_electrodes_by_position_keep_their_names(write):
    path = write({"e.csv": "name,x (cm),y (cm),z (cm)\nra,1,2,3\nv1,4,5,6\n"})
    placement = cq.read_electrodes(path).placement
    assert {name: list(at) for name, at in placement.items()} == {
        "RA": [10, 20, 30],
        "V1": [40, 50, 60],
    }


def test_a_list_of_nodes_must_show_or_be_told_where_it_counts_from(write):
    path = write({"e.txt": "3\n7\n9\n12\n"})
    with pytest.raises(cq.InputError, match="from 0 or from 1"):
        cq.read_electrodes(path)
    assert cq.read_electrodes(path, first=1).nodes.tolist() == [2, 6, 8, 11]
    assert cq.read_electrodes(write({"e.txt": "0\n7\n"})).nodes.tolist() == [0, 7]


@pytest.mark.parametrize("end", [b"\r\n", b"\r", b" \n"])
@pytest.mark.parametrize("file", sorted(SAMPLES.glob("*-text*")), ids=lambda file: file.name)
def test_text_meshes_with_other_line_ends(write, file, end):
    path = write({file.name: file.read_bytes().replace(b"\n", end)})
    assert cq.read_surface(path).volume == approx(24)


def test_the_contents_decide_and_not_the_ending(write, samples):
    path = write({"heart.stl": (samples / "surface-binary.ply").read_bytes()})
    assert read_contents(path).format == "PLY"
