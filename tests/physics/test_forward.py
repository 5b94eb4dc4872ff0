"""Transfer matrices from meshes as users have them."""

import runpy
from pathlib import Path

import numpy as np
import pytest

import cardiuq as cq
from cardiuq.geometry.shapes import join, sphere

PUBLISHED = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/bem/published.py"))
HEART, SKIN = sphere(40, 2, (10, 0, 5)), sphere(100, 2)
LIMBS_AND_CHEST = dict(
    zip(["RA", "LA", "LL", "V1", "V2", "V3", "V4", "V5", "V6"], range(0, 90, 10), strict=True)
)


@pytest.fixture(scope="module")
def clean():
    return cq.transfer_matrix(HEART, cq.Torso(SKIN))


def turned(surface, which):
    triangles = surface.triangles.copy()
    triangles[which] = triangles[which, ::-1]
    return cq.Surface(surface.points, triangles, "mm")


@pytest.mark.parametrize("which", [slice(None), slice(None, None, 3)], ids=["all", "some"])
def test_f5_winding_changes_nothing(clean, which):
    transfer = cq.transfer_matrix(turned(HEART, which), cq.Torso(turned(SKIN, which)))
    np.testing.assert_allclose(transfer, clean, atol=1e-12)
    assert transfer.notes.count("to face outwards") == 2


def untidy(surface):
    """An unused node first, and last a copy of a node that one triangle uses in its place."""
    triangles = surface.triangles + 1
    original, triangles[0, 0] = surface.triangles[0, 0], len(surface.points) + 1
    points = np.vstack([[900, 0, 0], surface.points, surface.points[original]])
    return cq.Surface(points, triangles, "mm"), original


def test_f5_duplicate_and_unused_nodes_keep_the_users_numbers(clean):
    (heart, copied), (skin, lead) = untidy(HEART), untidy(SKIN)
    values = np.random.default_rng(0).normal(size=162)
    transfer = cq.transfer_matrix(heart, cq.Torso(skin), "mean")
    expected = (clean - clean.mean("lead")).values @ values
    assert transfer["lead"].values.tolist() == list(range(1, 164))
    found = transfer.values @ [1e6, *values, values[copied]]
    np.testing.assert_allclose(found, [*expected, expected[lead]], atol=1e-12)


@pytest.mark.parametrize(
    ("heart", "organs", "message", "crossed"),
    [
        (sphere(40, 2, (70, 0, 0)), None, "heart crosses the torso near", (0, 100)),
        (HEART, {"lung": (sphere(20, 2, (60, 0, 0)), 0.05)}, "heart crosses the lung", (60, 20)),
        (HEART, {"rib": (sphere(20, 2, (90, 0, 0)), 0.01)}, "rib crosses the torso", (0, 100)),
    ],
)
def test_f6_a_crossing_is_refused_with_its_surfaces_and_place(heart, organs, message, crossed):
    with pytest.raises(cq.InputError, match=message) as refusal:
        cq.transfer_matrix(heart, cq.Torso(SKIN, organs=organs))
    x, radius = crossed
    assert np.linalg.norm(refusal.value.where - [x, 0, 0]) == pytest.approx(radius, rel=0.03)
    assert f"({refusal.value.where[0]:.4g}, " in str(refusal.value)


def test_f7_an_open_sock_is_closed_and_results_are_on_its_own_nodes():
    whole, torso = sphere(40), cq.Torso(SKIN)
    kept = whole.triangles[whole.corners[..., 2].max(axis=1) < 35]
    nodes, triangles = np.unique(kept, return_inverse=True)
    sock = cq.Surface(whole.points[nodes], triangles.reshape(-1, 3), "mm")
    transfer = cq.transfer_matrix(sock, torso)
    assert transfer.shape == (162, len(nodes))
    assert "closed 1 open hole with" in transfer.notes
    np.testing.assert_allclose(transfer.sum("node"), 1)
    expected = cq.transfer_matrix(whole, torso).values @ whole.points[:, 0]
    found = transfer.values @ sock.points[:, 0]
    assert np.linalg.norm(found - expected) < 0.02 * np.linalg.norm(expected)


@pytest.mark.parametrize(("heart_unit", "torso_unit"), [(1, 1000), (1000, 1), (1, 10), (10, 1)])
def test_f8_unstated_units_that_differ_are_refused(heart_unit, torso_unit):
    phantom = cq.Phantom(0.5)
    heart = cq.Surface(phantom.heart.points / heart_unit, phantom.heart.triangles)
    skin = cq.Surface(phantom.skin.points / torso_unit, phantom.skin.triangles)
    with pytest.raises(cq.InputError, match=r"units seem to differ\. State the units"):
        cq.transfer_matrix(heart, cq.Torso(skin))


def test_unstated_units_that_agree_do_not_matter_to_potentials(clean):
    heart, skin = (cq.Surface(each.points / 1000, each.triangles) for each in (HEART, SKIN))
    np.testing.assert_allclose(cq.transfer_matrix(heart, cq.Torso(skin)), clean, atol=1e-11)


@pytest.mark.parametrize("source", [HEART, cq.DoubleLayer(HEART), cq.Dipoles([10, 0, 5])])
def test_f9_twelve_leads_follow_from_their_electrodes(source):
    torso = cq.Torso(SKIN, LIMBS_AND_CHEST)
    lead, at = (
        dict(zip(matrix["lead"].values, matrix.values, strict=True))
        for matrix in (cq.transfer_matrix(source, torso, kind) for kind in ("12-lead", None))
    )
    wilson = (at["RA"] + at["LA"] + at["LL"]) / 3
    for found, expected in [
        (lead["I"] + lead["III"], lead["II"]),
        (lead["aVR"] + lead["aVL"], -lead["aVF"]),
        (lead["I"], at["LA"] - at["RA"]),
        (lead["aVF"], at["LL"] - (at["RA"] + at["LA"]) / 2),
        (lead["V4"], at["V4"] - wilson),
    ]:
        np.testing.assert_allclose(found, expected, atol=1e-12 * abs(expected).max())


@pytest.mark.parametrize(
    ("reference", "nodes"),
    [("mean", [0, 10, 20, 30, 50, 60, 70, 80]), ("Wilson", [0, 10, 20]), ("v3", [50])],
)
def test_references_leave_out_bad_leads(clean, reference, nodes):
    torso = cq.Torso(SKIN, LIMBS_AND_CHEST, bad_leads=["V2"])
    transfer = cq.transfer_matrix(HEART, torso, reference)
    assert "V2" not in transfer["lead"]
    expected = clean[80] - clean[nodes].mean("lead")
    np.testing.assert_allclose(transfer.sel(lead="V6"), expected, atol=1e-12)


@pytest.mark.parametrize(
    ("source", "torso", "reference", "message"),
    [
        (HEART, SKIN, None, r"cardiuq.Torso\(surface\)"),
        (HEART.points, cq.Torso(SKIN), None, "must be a Surface"),
        (SKIN, cq.Torso(HEART), None, "not swapped"),
        (sphere(40, 1, (300, 0, 0)), cq.Torso(SKIN), None, "outside the torso"),
        (HEART, cq.Torso(join([SKIN, sphere(80, 1)])), None, "Give the skin alone"),
        (HEART, cq.Torso(SKIN), "wilson", "needs RA, LA, LL"),
        (HEART, cq.Torso(SKIN, LIMBS_AND_CHEST, bad_leads="LA"), "12-lead", "bad lead LA"),
        (HEART, cq.Torso(SKIN, bad_leads=[4]), 4, "bad lead 4"),
        (cq.Dipoles([[0, 0, 0], [0, 0, 101]]), cq.Torso(SKIN), None, "dipoles 1 lie outside"),
        (cq.Dipoles(HEART.points[:2]), cq.Torso(SKIN, None, [(HEART, 1)]), None, "on the organ"),
        (cq.Dipoles([0, 0, 0]), cq.Torso(sphere(0.1, 1, units=None)), None, "State its units"),
    ],
)
def test_what_does_not_fit_is_refused(source, torso, reference, message):
    with pytest.raises(cq.InputError, match=message):
        cq.transfer_matrix(source, torso, reference)


def test_a_paced_beat_matches_the_published_matrices_with_and_without_lungs(data):
    gaps = PUBLISHED["pulse"](data / "ecgi")
    assert max(gaps["without lungs"], gaps["with lungs"]) < 0.06 < gaps["lungs"] / 3


def test_a_double_layer_around_blood_resembles_that_of_ecgsim(data):
    """Without the blood, the correlation is 0.88."""
    assert PUBLISHED["ecgsim"](data / "ecgi") > 0.98
