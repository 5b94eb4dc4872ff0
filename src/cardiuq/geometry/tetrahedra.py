"""Measures and connectivity of tetrahedra: arrays in, arrays out."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from cardiuq.core.arrays import Booleans, Floats, Integers

# Face k lies opposite corner k, and is wound outward on a tetrahedron of positive volume.
FACES = np.array([[1, 2, 3], [0, 3, 2], [0, 1, 3], [0, 2, 1]])


def signed_volumes(points: Floats, tetrahedra: Integers) -> Floats:
    a, b, c = (points[tetrahedra[:, k]] - points[tetrahedra[:, 0]] for k in (1, 2, 3))
    return np.einsum("ij,ij->i", np.cross(a, b), c) / 6


def shape_gradients(points: Floats, tetrahedra: Integers) -> Floats:
    """The gradients of the four linear shape functions: (tetrahedra, corner, xyz)."""
    a, b, c = (points[tetrahedra[:, k]] - points[tetrahedra[:, 0]] for k in (1, 2, 3))
    gradients = np.empty((len(tetrahedra), 4, 3))
    for corner, edges in enumerate([(b, c), (c, a), (a, b)], start=1):
        gradients[:, corner] = np.cross(*edges)
    gradients[:, 0] = -gradients[:, 1:].sum(axis=1)
    gradients /= np.einsum("ij,ij->i", gradients[:, 1], a)[:, None, None]
    return gradients


def shared_faces(tetrahedra: Integers) -> tuple[Integers, Integers]:
    """Pairs of faces that have the same nodes. Face k of tetrahedron t has the number 4 t + k."""
    ranks = np.argsort(tetrahedra, axis=1)
    ascending = np.take_along_axis(tetrahedra, ranks, axis=1)
    faces = ascending[:, np.sort(FACES)].reshape(-1, 3)
    numbers = (4 * np.arange(len(tetrahedra))[:, None] + ranks).ravel()
    keys = faces[:, 0].astype(np.int64) * (int(tetrahedra.max()) + 1) + faces[:, 1]
    order = np.lexsort((faces[:, 2], keys))
    same = (np.diff(keys[order]) == 0) & (np.diff(faces[order, 2]) == 0)
    return numbers[order[:-1][same]], numbers[order[1:][same]]


def face_nodes(tetrahedra: Integers, faces: Integers) -> Integers:
    """The outward triangles of faces that are numbered as in `shared_faces`."""
    return tetrahedra[faces[:, None] // 4, FACES[faces % 4]]


def pieces(neighbours: Integers, chosen: Booleans) -> Integers:
    """Number the pieces in which the chosen tetrahedra hang together by faces; -1 for others."""
    own, side = np.nonzero(chosen[:, None] & (neighbours >= 0) & chosen[neighbours])
    links = sparse.coo_array(
        (np.ones(len(own), bool), (own, neighbours[own, side])), shape=(len(chosen),) * 2
    )
    return np.where(chosen, connected_components(links, directed=False)[1], -1)


def locate(points: Floats, tetrahedra: Integers, places: Floats) -> Integers:
    """The tetrahedron that holds each place, or -1."""
    corners = points[tetrahedra]
    centres = corners.mean(axis=1)
    reach = np.linalg.norm(corners - centres[:, None], axis=2).max()
    tree = KDTree(centres)
    found = np.full(len(places), -1)
    for i, place in enumerate(places):
        # The nearest centres nearly always suffice; beside long, thin elements they don't.
        found[i] = _holder(points, tetrahedra, tree.query(place, min(24, tree.n))[1], place)
        if found[i] < 0:
            found[i] = _holder(points, tetrahedra, tree.query_ball_point(place, reach), place)
    return found


def _holder(points: Floats, tetrahedra: Integers, among: Integers, place: Floats) -> int:
    candidates = np.array(among, dtype=int, ndmin=1)
    nodes = tetrahedra[candidates]
    weights = np.einsum("tcx,tx->tc", shape_gradients(points, nodes), place - points[nodes[:, 0]])
    weights[:, 0] += 1
    holders = candidates[weights.min(axis=1) > -1e-9]
    return int(holders[0]) if len(holders) else -1
