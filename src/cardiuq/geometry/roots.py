"""Where the ventricles are excited: the roots of the bundle branches, and pacing sites."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from cardiuq.core.arrays import Floats, Integers
from cardiuq.core.errors import InputError, unknown_name
from cardiuq.geometry.surface import GeometryError, as_points, place_in_words
from cardiuq.geometry.ventricles import SIDES, Ventricles

LEFT, RIGHT, PACED = 0, 1, 2
BLOCKS = {"none": (), "left": (LEFT,), "right": (RIGHT,), "complete": (LEFT, RIGHT)}
Pacing = str | Sequence[str] | ArrayLike

# A wall, the level from its apex (0) to its base (1), and the degrees about the left ventricle's
# axis from the middle of the septum towards the front.
_Site = tuple[str, float, float]
_ROOTS: tuple[tuple[_Site, float], ...] = (  # each with its delay in ms
    (("left", 0.55, 0), 0),  # the middle of the septum
    (("left", 0.75, 90), 5),  # high on the anterior wall
    (("left", 0.35, -80), 5),  # the inferior wall, beside the septum
    (("left", 0.50, -150), 5),  # the posterior papillary muscle
    (("right septum", 0.25, 0), 10),
    (("right wall", 0.40, 20), 10),  # the anterior papillary muscle
    (("right wall", 0.60, -25), 10),
)
_PACING_SITES: dict[str, _Site] = {
    "rv_apex": ("right septum", 0.0, 0),
    "rv_septum": ("right septum", 0.6, 0),
    "lv_lateral": ("outside", 0.7, 180),
}
_FURTHEST = 0.08  # of the heart's extent, that a given site may lie from the muscle


class Origins(NamedTuple):
    """Nodes, their onsets in ms, and for each LEFT, RIGHT or PACED."""

    nodes: Integers
    onsets: Floats
    kinds: Integers


def origins(
    heart: Ventricles,
    roots: ArrayLike | None = None,
    block: str | None = None,
    pacing: Pacing | None = None,
) -> Origins:
    """The roots that the `block` leaves, and the pacing sites. See `models.twelve_lead`."""
    block = ("none" if pacing is None else "complete") if block is None else str(block).lower()
    if block not in BLOCKS:
        raise unknown_name("block", block, BLOCKS)
    nodes, onsets = _rule_based(heart) if roots is None else _given(heart, roots)
    kinds = np.where(np.isin(nodes, heart.endocardia[LEFT].used), LEFT, RIGHT)
    kept = ~np.isin(kinds, BLOCKS[block])
    paced = np.array([] if pacing is None else _paced(heart, pacing), int)
    if not kept.any() and not len(paced):
        raise InputError(f"With {block} block, nothing excites the heart. Add a root, or pacing.")
    return Origins(
        np.append(nodes[kept], paced),
        np.append(onsets[kept], np.zeros(len(paced))),
        np.append(kinds[kept], np.full(len(paced), PACED)),
    )


def _rule_based(heart: Ventricles) -> tuple[Integers, Floats]:
    nodes = [_node_at(heart, site) for site, _ in _ROOTS]
    return np.array(nodes), np.array([delay for _, delay in _ROOTS], float)


def _given(heart: Ventricles, roots: ArrayLike) -> tuple[Integers, Floats]:
    try:
        rows = np.atleast_2d(np.asarray_chkfinite(roots, float))
    except (TypeError, ValueError):
        rows = np.empty(0)
    if rows.ndim != 2 or rows.shape[1] not in (3, 4):
        raise InputError("Give each root as x, y and z in mm, and perhaps its delay in ms.")
    lined = np.concatenate([lining.used for lining in heart.endocardia])
    nodes = [_nearest(heart, lined, row[:3], "root", "endocardium") for row in rows]
    return np.array(nodes), rows[:, 3:].sum(axis=1)


def _paced(heart: Ventricles, pacing: Pacing) -> list[int]:
    names = np.ravel(pacing)
    if names.dtype.kind != "U":
        places, muscle = as_points(pacing, "pacing sites"), np.unique(heart.tetrahedra)
        return [_nearest(heart, muscle, place, "pacing site", "muscle") for place in places]
    for name in set(names.tolist()) - set(_PACING_SITES):
        raise unknown_name("pacing site", name, _PACING_SITES)
    return [_node_at(heart, _PACING_SITES[name]) for name in names]


def _nearest(heart: Ventricles, nodes: Integers, place: Floats, what: str, tissue: str) -> int:
    gaps = np.linalg.norm(heart.points[nodes] - place, axis=1)
    if gaps.min() > _FURTHEST * heart.surface.extent:
        raise GeometryError(
            f"The {what} at {place_in_words(place)} lies {gaps.min():.0f} mm from the {tissue}. "
            "Give it in mm, in the frame of the mesh.",
            place,
        )
    return int(nodes[gaps.argmin()])


def _node_at(heart: Ventricles, site: _Site) -> int:
    name, level, degrees = site
    side = name.partition(" ")[0]
    wall = heart.endocardia[SIDES.index(side)] if side in SIDES else heart.epicardium
    left = heart.endocardia[LEFT]
    centre = np.average(left.points, axis=0, weights=left.node_areas)
    u, v, w = heart.frame @ (heart.points[wall.used] - centre).T
    miss = (w - w.min()) / np.ptp(w) - level
    turn = np.angle((-u - 1j * v) * np.exp(-1j * np.radians(degrees)))
    cost = miss**2 + (turn * np.hypot(u, v).mean() / np.ptp(w)) ** 2
    if side == "right":
        # The septum's side of the cavity faces away from the left ventricle.
        outward = np.vecdot(wall.normals, wall.corners.mean(axis=1) - centre) > 0
        cost += ~np.isin(wall.used, wall.triangles[outward == (name == "right septum")])
    return int(wall.used[cost.argmin()])
