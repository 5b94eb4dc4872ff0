"""The gradient of a lead field at any place in a tetrahedral mesh.

One tetrahedron's gradient is only of first order, so a cubic is fitted on the nodes around, as far
as they lie in the same tissue. A lead field has no sources within a tissue, so the cubic is
harmonic. That keeps it accurate at an interface, where all its nodes lie on one side.
"""

import numpy as np
from scipy import sparse

from cardiuq.core.arrays import Booleans, Floats, Integers
from cardiuq.geometry.volume_torso import VolumeTorso

_BATCH = 2000
_DAMPING = 1e-2  # on all but the linear terms, which stay exact where the nodes are few


def gradients(torso: VolumeTorso, places: Floats, holders: Integers) -> sparse.csc_array:
    """Nodes x (place, xyz): weights for the gradient at places in the tetrahedra `holders`."""
    patches = _patches(torso, holders)
    frames, varying = _isotropic_frames(torso, holders)
    sizes = np.diff(patches.indptr)
    columns = patches[np.repeat(np.arange(len(places)), 3)].astype(float)
    for size in np.unique(sizes):
        alike = np.flatnonzero(sizes == size)
        for batch in np.array_split(alike, 1 + len(alike) // _BATCH):
            entries = columns.indptr[3 * batch, None] + np.arange(3 * size)
            offsets = torso.volume.points[columns.indices[entries[:, :size]]] - places[batch, None]
            weights = frames[batch] @ _fit(offsets @ frames[batch], varying[batch])
            columns.data[entries] = weights.reshape(entries.shape)
    return columns.T


def _isotropic_frames(torso: VolumeTorso, holders: Integers) -> tuple[Floats, Booleans]:
    """Axes in which each holder conducts alike in all directions, and whether its tissue varies."""
    tensors, varying = np.empty((len(holders), 3, 3)), np.empty(len(holders), bool)
    for tissue in torso.volume.tissues:
        here = torso.volume.select(tissue)[holders]
        if here.any():
            tensors[here] = torso.tensors_in(tissue, holders[here])
            varying[here] = len(torso.tensors[tissue]) > 1
    return np.linalg.cholesky(np.linalg.inv(tensors)), varying


def _patches(torso: VolumeTorso, holders: Integers) -> sparse.csr_array:
    """Holders x nodes: the nodes of the tetrahedra of its own tissue that touch each holder."""
    volume, count = torso.volume, len(torso.volume.points)
    # A node between tissues counts once for each, so that no patch reaches across.
    _, tissues = np.unique(volume.labels, return_inverse=True)
    keys = volume.tetrahedra + count * tissues[:, None]
    width = count * (tissues.max() + 1)
    near = keys[torso.solid & np.isin(keys, keys[holders]).any(axis=1)]
    incidence = _incidence(near, width)
    neighbours = incidence.T @ _incidence(near % count, count)
    return sparse.csr_array(_incidence(keys[holders], width) @ neighbours)


def _incidence(tetrahedra: Integers, width: int) -> sparse.csr_array:
    starts = 4 * np.arange(len(tetrahedra) + 1)
    marks = np.ones(tetrahedra.size, bool)
    return sparse.csr_array((marks, tetrahedra.ravel(), starts), shape=(len(tetrahedra), width))


def _fit(offsets: Floats, varying: Booleans) -> Floats:
    """Weights, places x xyz x nodes, for the gradient at the origin by least squares."""
    scales = np.linalg.norm(offsets, axis=2).mean(axis=1)[:, None, None]
    x, y, z = (offsets / scales).transpose(2, 0, 1)
    squares = x * x + y * y + z * z
    # Where the conductivity varies, the field is not harmonic, and needs the term r² too.
    terms = np.stack(
        [np.ones_like(x), x, y, z, *_harmonics(x, y, z), squares * varying[:, None]], axis=2
    )
    weighted = terms.mT / (0.25 + squares[:, None]) ** 2
    unit = np.eye(terms.shape[2])
    normal = weighted @ terms + _DAMPING * unit * (np.arange(len(unit)) > 3)
    return np.linalg.solve(normal, unit[None, :, 1:4]).mT @ weighted / scales


def _harmonics(x: Floats, y: Floats, z: Floats) -> list[Floats]:
    """The solid harmonics of degrees 2 and 3, scaled so that damping favours no direction."""
    xx, yy, zz = x * x, y * y, z * z
    return [
        x * y,
        y * z,
        x * z,
        (xx - yy) / 2,
        (2 * zz - xx - yy) / 12**0.5,
        2 * x * y * z,
        z * (xx - yy),
        x * (xx - 3 * yy) / 6**0.5,
        y * (yy - 3 * xx) / 6**0.5,
        x * (4 * zz - xx - yy) / 10**0.5,
        y * (4 * zz - xx - yy) / 10**0.5,
        z * (2 * zz - 3 * xx - 3 * yy) / 15**0.5,
    ]
