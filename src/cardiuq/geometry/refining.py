"""Finer triangles where a surface passes close to given points."""

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from cardiuq.core.arrays import Floats, Integers
from cardiuq.geometry.curvature import Curvature
from cardiuq.geometry.projection import project
from cardiuq.geometry.surface import Surface, directed_edges, edge_keys

_CLOSE = 0.35  # of the longest side of the nearest triangle
_LONGEST = 0.6  # of an edge's distance from such a place
_FINEST = 1e-7  # of the surface's extent


def refined_near(surface: Surface, places: Floats, most_added: int) -> Surface | None:
    """The surface with edges that shrink towards each of the places that lie close to it.

    New nodes follow the given ones, and lie on the smooth surface through those. None if more
    than `most_added` are needed.
    """
    weights, gaps = project(surface, places)
    corners = surface.points[weights.indices.reshape(-1, 3)]
    longest = np.linalg.norm(corners - np.roll(corners, 1, axis=1), axis=2).max(axis=1)
    close = places[gaps < _CLOSE * longest]
    if not len(close):
        return surface
    tree, curvature, fine = KDTree(close), Curvature(surface), surface
    weights = sparse.eye_array(len(surface.points), format="csr")
    while len(fine.points) <= len(surface.points) + most_added:
        ends = fine.points[fine.edges]
        allowed = np.maximum(_LONGEST * tree.query(ends.mean(axis=1))[0], _FINEST * surface.extent)
        split = fine.edges[np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1) > allowed]
        if not len(split):
            return fine
        middles = (weights[split[:, 0]] + weights[split[:, 1]]) / 2
        weights = sparse.vstack([weights, middles], format="csr")
        points = np.vstack([fine.points, curvature.smooth_points(middles)])
        fine = fine.rebuilt(points, _bisected(points, fine.triangles, split))
    return None


def _bisected(points: Floats, triangles: Integers, split: Integers) -> Integers:
    """Cut triangles at the last `points`, which are the middles of the sorted edges `split`."""
    keys = edge_keys(split)
    for _ in range(3):  # The longest side first, which keeps the angles wide.
        sides = directed_edges(triangles)
        marked = np.isin(edge_keys(sides), keys).reshape(-1, 3)
        lengths = np.linalg.norm(points[sides[:, 0]] - points[sides[:, 1]], axis=1).reshape(-1, 3)
        cut = marked.any(axis=1)
        turns = (lengths * marked)[cut].argmax(axis=1)[:, None] + np.arange(3)
        a, b, c = np.take_along_axis(triangles[cut], turns % 3, axis=1).T
        middle = len(points) - len(keys) + np.searchsorted(keys, edge_keys(np.c_[a, b]))
        triangles = np.vstack([triangles[~cut], np.c_[a, middle, c], np.c_[middle, b, c]])
    return triangles
