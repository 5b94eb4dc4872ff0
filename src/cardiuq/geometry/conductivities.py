"""The conductivity tensors of a volume's tissues, from the ways in which people state them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cardiuq.core.arrays import Floats
from cardiuq.core.errors import InputError
from cardiuq.geometry.volume import Volume

_UPPER_TRIANGLE = np.array([[0, 1, 2], [1, 3, 4], [2, 4, 5]])
_FORMS = (
    'Give a number in S/m, {"along": ..., "across": ...} for fibres, a diagonal of 3, the 6 '
    "components xx, xy, xz, yy, yz, zz, a 3 x 3 tensor, or a tensor for each of its tetrahedra."
)


def tissue_tensors(volume: Volume, tissue: str, stated: Any) -> Floats:
    """Shape (1, 3, 3) if the tissue is uniform, and else a tensor for each of its tetrahedra."""
    what = f"The conductivity of the tissue {tissue!r}"
    on_fibres = isinstance(stated, Mapping) and set(stated) == {"along", "across"}
    try:
        values = np.array([stated["along"], stated["across"]] if on_fibres else stated, float)
    except (TypeError, ValueError):
        raise InputError(f"{what} is {stated!r:.60}. {_FORMS}") from None
    if on_fibres and values.shape == (2,):
        tensors = _along_fibres(volume, tissue, *values)
    elif values.shape in [(), (1,), (3,)]:
        tensors = np.eye(3) * values
    elif values.shape == (6,):
        tensors = values[_UPPER_TRIANGLE]
    elif values.shape in [(9,), (3, 3), (volume.select(tissue).sum(), 3, 3)]:
        tensors = values
    else:
        raise InputError(f"{what} has the shape {values.shape}. {_FORMS}")
    tensors = tensors.reshape(-1, 3, 3)
    if not np.isfinite(tensors).all():
        raise InputError(f"{what} is not finite. {_FORMS}")
    transposed = tensors.transpose(0, 2, 1)
    if np.abs(tensors - transposed).max() > 1e-6 * np.abs(tensors).max():
        raise InputError(f"{what} is not a symmetric tensor. {_FORMS}")
    if tensors.any() and np.linalg.eigvalsh(tensors).min() <= 0:
        raise InputError(
            f"{what} must be positive in every direction, or 0 throughout for an insulator."
        )
    return (tensors + transposed) / 2


def mean_conductivity(tensors: Floats) -> Floats:
    """The mean over directions, for each tensor."""
    return np.einsum("tii->t", tensors) / 3


def _along_fibres(volume: Volume, tissue: str, along: float, across: float) -> Floats:
    fibres = np.zeros((0, 3)) if volume.fibres is None else volume.fibres[volume.select(tissue)]
    if not fibres.any():
        raise InputError(
            f"The tissue {tissue!r} has conductivities along and across fibres, but {volume.name} "
            "has no fibres there. Give the volume `fibres`, or the tissue one conductivity."
        )
    aligned = fibres[:, :, None] * fibres[:, None, :]
    aligned[~fibres.any(axis=1)] = np.eye(3) / 3
    return across * np.eye(3) + (along - across) * aligned
