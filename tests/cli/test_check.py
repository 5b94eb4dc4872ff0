from pathlib import Path

import meshio
import numpy as np
import pytest
from matplotlib.image import imread
from scipy.io import savemat

import cardiuq as cq
from cardiuq.geometry.shapes import sphere
from cardiuq.report.sketches import Views

SAMPLES = Path(__file__).parents[1] / "io" / "samples"
PICTURE = Path("cardiuq-check.png")


def ball(name, radius=50, centre=(0, 0, 0), edit=lambda triangles: triangles):
    surface = sphere(radius, 2, centre)
    meshio.write(name, meshio.Mesh(surface.points, [("triangle", edit(surface.triangles))]))
    return name


def share_of(colour):
    """How much of the picture has a colour."""
    return np.mean(abs(imread(PICTURE)[..., :3] - np.divide(colour, 255)).max(axis=2) < 0.1)


def test_an_open_inverted_surface_is_repaired_and_its_cap_drawn(cardiuq):
    def opened(triangles):
        return triangles[sphere(50, 2).corners[..., 2].min(axis=1) < 30, ::-1]

    code, text = cardiuq("check", ball("sock.vtu", edit=opened))
    assert code == 0
    assert "162 nodes" in text and "hole" in text and "outwards" in text
    assert share_of((230, 159, 0)) > 0.01


@pytest.mark.parametrize(
    "heart, code, words",
    [
        ({"radius": 40}, 0, "heart.vtu lies inside torso.vtu"),
        ({"radius": 40, "centre": (300, 0, 0)}, 0, "heart.vtu lies outside torso.vtu"),
        ({"radius": 40, "centre": (140, 0, 0)}, 2, "heart.vtu and torso.vtu cross at (14"),
        ({"radius": 0.04}, 2, "their units differ"),
    ],
)
def test_surfaces_are_checked_against_each_other(cardiuq, heart, code, words):
    outcome = cardiuq("check", ball("torso.vtu", 150), ball("heart.vtu", **heart), "--no-picture")
    assert (outcome.code, words in outcome.text, PICTURE.exists()) == (code, True, False)


def test_the_two_files_of_one_mesh_do_not_cross(cardiuq):
    np.savetxt("a.pts", sphere(50, 1).points)
    np.savetxt("a.fac", sphere(50, 1).triangles + 1)
    assert cardiuq("check", "a.pts", "a.fac", "--no-picture").code == 0


def test_a_volume_and_its_tissues(cardiuq):
    code, text = cardiuq("check", SAMPLES / "solid-text-41.msh", "--units", "cm")
    assert code == 0
    assert "20 × 30 × 40 mm" in text and "lung (12 mL), left ventricle (12 mL)" in text


def test_sections_cover_the_volume_exactly():
    areas = np.zeros(3)
    for part in Views.of_sections(cq.read_volume(SAMPLES / "solid-text-41.msh")).parts:
        a, b, c, d = part.corners.transpose(1, 0, 2)
        areas[part.view] += np.linalg.norm(np.cross(c - a, d - b), axis=1).sum() / 2
    assert areas == pytest.approx([8, 12, 6])


def test_a_recording_and_its_doubtful_leads(cardiuq):
    signals = np.random.default_rng(0).normal(size=(9, 200))
    signals[1], signals[2, 5], signals[3] = 0, np.nan, signals[3] / 100
    signals[4] = signals[4].clip(-1, 1)
    savemat("run.mat", {"ts": {"potvals": signals, "unit": "mV", "badleads": 6}})
    code, text = cardiuq("check", "run.mat", "--rate", 500)
    assert code == 0
    for words in ["500 Hz, 400 ms", "flat: 1.", "finite: 2.", "size: 3.", "clipped: 4.", "bad: 5."]:
        assert words in text
    assert share_of((213, 94, 0)) > 0


def test_every_mistyped_cell_is_listed_and_other_files_are_still_checked(cardiuq):
    Path("c.csv").write_text("id;$\\edv$;esv\np1;120,5;5O0\np2;;60\np3;130 mL;70\np4;1;2\n")
    code, text = cardiuq("check", "lost.mat", "c.csv")
    assert code == 2
    assert "no file lost.mat" in text and "4 rows and 3 columns" in text
    assert "line 2, column 'esv'" in text and "line 4" in text
    assert PICTURE.exists()


@pytest.mark.parametrize(
    "content, words",
    [
        ("time (ms),I,II\n0,1,2\n2,2,1\n", "2 leads × 2 samples"),
        ("name,x,y,z\nV1,0,0,0\nV2,30,0,0\n", "2 points"),
        ("a 0 1\nb 2 3 NA norm\n", "2 parameters"),
        ("1 2 3 4\n5 6 7 8\n", "values (2 x 4)"),
        ("a,b\n1,1e300\n1,inf\n", "2 rows and 2 columns"),
    ],
)
def test_a_table_is_checked_as_what_it_holds(cardiuq, content, words):
    Path("a.txt").write_text(content)
    code, text = cardiuq("check", "a.txt")
    assert (code, words in text, PICTURE.exists()) == (0, True, "parameters" not in words)


def test_one_of_several_things_can_be_named(cardiuq):
    surface = sphere(50, 1)
    np.savez("a.npz", heart_points=surface.points, heart_faces=surface.triangles, b=np.eye(2, 5))
    assert "b (2 x 5)" in cardiuq("check", "a.npz", "--no-picture").text
    text = cardiuq("check", "a.npz", "--name", "b", "--no-picture").text
    assert "2 leads × 5 samples" in text and "triangles" not in text
    assert "42 nodes" in cardiuq("check", "a.npz", "--name", "HEART", "--no-picture").text


def test_a_study_is_checked_without_running_it(cardiuq):
    cardiuq("init", "forward")
    code, text = cardiuq("check", "study.toml")
    assert (code, "a forward study" in text, Path("study.nc").exists()) == (0, True, False)
    assert share_of((51, 51, 51)) > 0.002  # the electrodes
    Path("study.toml").write_text('kind = "forward"\nrecordin = 1\n')
    code, text = cardiuq("check", "study.toml")
    assert (code, "line 2" in text) == (2, True)


def test_a_result(cardiuq):
    cq.propagate(lambda a: a * np.arange(3), {"a": (0, 1)}, seed=0).save("r.nc")
    code, text = cardiuq("check", "r.nc")
    assert (code, "'study'" in text, "total_order" in text) == (0, True, True)
    Path("r.nc").write_bytes(Path("r.nc").read_bytes()[:500])
    assert cardiuq("check", "r.nc").code == 2


def test_only_its_own_picture_is_replaced(cardiuq):
    PICTURE.write_text("mine")
    Path("a.csv").write_text("a,b\n1,2\n")
    for _ in range(2):
        cardiuq("check", "a.csv")
    assert [file.read_text() for file in Path().glob("*.old-*")] == ["mine"]
