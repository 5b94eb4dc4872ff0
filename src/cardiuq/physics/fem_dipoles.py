"""Dipoles and double layers as loads on the nodes of a tetrahedral mesh, in µA.

A dipole reads the gradient of a lead field. One tetrahedron's gradient is only of first order, so
it is fitted on the nodes around, as far as they lie in the same tissue.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from cardiuq.core.arrays import Floats, Integers
from cardiuq.geometry.embedding import ClosedHeart
from cardiuq.geometry.integrals import contains
from cardiuq.geometry.surface import GeometryError, place_in_words
from cardiuq.geometry.tetrahedra import locate
from cardiuq.geometry.torso import BULK
from cardiuq.geometry.volume_torso import VolumeTorso
from cardiuq.physics.sources import DIPOLE_SCALE, DoubleLayer

_BATCH = 2000
_FIRST, _SECOND = np.triu_indices(3)
# Damping the curvature alone keeps the moment exact where the nodes are too few to fix it.
_DAMPING = np.diag([0] * 4 + [1e-2] * 6)


def dipole_loads(torso: VolumeTorso, positions: Floats) -> sparse.csr_array:
    """Nodes x (dipole, xyz), for each A m."""
    torso.surface.require_units(BULK)
    holders = _holders(torso, positions)
    if (holders < 0).any():
        first = np.argmin(holders)
        raise GeometryError(
            f"Dipole {first} (counted from 0), at {place_in_words(positions[first])}, lies in no "
            f"conducting tetrahedron of {torso.volume.name}. Check its position and the units.",
            positions[first],
        )
    return DIPOLE_SCALE * _gradients(torso, positions, holders).tocsr()


class LayerLoads(NamedTuple):
    """Nodes x the layer's nodes, for each mV, by the tissue whose conductivity they grow with.

    They shrink with the conductivity of `muscle`, the tissue within the layer.
    """

    by_tissue: dict[str, sparse.csr_array]
    muscle: str
    notes: tuple[str, ...]


def layer_loads(torso: VolumeTorso, layer: DoubleLayer) -> LayerLoads:
    """A dipole on each triangle, which reads a lead's normal current over the muscle's conductivity.

    That current is the same on both sides of an interface, so the tetrahedra need not follow it.
    """
    heart, volume = ClosedHeart(layer.surface, torso), torso.volume
    surface = heart.surface
    areas = np.sign(surface.volume) * surface.area_vectors
    depth = 1e-6 * np.sign(surface.volume) * surface.extent
    places = surface.corners.mean(axis=1) - depth * surface.normals
    holders = _holders(torso, places)
    if (holders < 0).any():
        where = places[np.argmin(holders)]
        raise GeometryError(
            f"A double layer needs a conductor on both its sides, but {volume.name} has none at "
            f"{place_in_words(where)}. Mesh the heart too, and give it a conductivity.",
            where,
        )
    within = contains(surface, volume.centres[holders])
    tissues = {tissue: volume.select(tissue)[holders] for tissue in volume.tissues}
    muscle = max(
        tissues, key=lambda t: (surface.areas[tissues[t] & within].sum(), tissues[t].sum())
    )
    gradients, loads = _gradients(torso, places, holders), {}
    corners = sparse.eye_array(len(surface.points), format="csr")
    means = sum(corners[nodes] for nodes in surface.triangles.T) @ heart.spread / 3
    for tissue, here in tissues.items():
        if here.any():
            currents = (torso.tensors_in(tissue, holders[here]) @ areas[here, :, None]).ravel()
            moments = sparse.diags_array(currents) @ means[np.repeat(np.flatnonzero(here), 3)]
            loads[tissue] = (gradients[:, np.repeat(here, 3)] @ moments).tocsr()
    density = -layer.intracellular_conductivity / torso.conductivities[muscle]
    return LayerLoads(
        {tissue: density * part for tissue, part in loads.items()}, muscle, heart.notes
    )


def _holders(torso: VolumeTorso, places: Floats) -> Integers:
    volume = torso.volume
    solid = np.flatnonzero(torso.solid)
    found = locate(volume.points, volume.tetrahedra[solid], places)
    return np.where(found < 0, -1, solid[found])


def _gradients(torso: VolumeTorso, places: Floats, holders: Integers) -> sparse.csc_array:
    """Nodes x (place, xyz): the weights that give a field's gradient at each place."""
    patches = _patches(torso, holders)
    sizes = np.diff(patches.indptr)
    columns = patches[np.repeat(np.arange(len(places)), 3)].astype(float)
    for size in np.unique(sizes):
        alike = np.flatnonzero(sizes == size)
        for batch in np.array_split(alike, 1 + len(alike) // _BATCH):
            entries = columns.indptr[3 * batch, None] + np.arange(3 * size)
            offsets = torso.volume.points[columns.indices[entries[:, :size]]] - places[batch, None]
            columns.data[entries] = _gradient_weights(offsets).reshape(entries.shape)
    return columns.T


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


def _gradient_weights(offsets: Floats) -> Floats:
    """Weights, places x xyz x nodes, for the gradient of a least-squares quadratic at the origin."""
    scales = np.linalg.norm(offsets, axis=2).mean(axis=1)[:, None, None]
    x = offsets / scales
    terms = np.concatenate([np.ones_like(x[..., :1]), x, x[..., _FIRST] * x[..., _SECOND]], axis=2)
    weighted = terms.mT / (0.25 + np.vecdot(x, x)[:, None])
    return (
        np.linalg.solve(weighted @ terms + _DAMPING, np.eye(10)[None, :, 1:4]).mT
        @ weighted
        / scales
    )
