"""From cells of any shape, numbered as in VTK, to triangles and tetrahedra."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from cardiuq.core.arrays import Integers
from cardiuq.core.errors import InputError
from cardiuq.io.contents import Arrays, Contents

VERTEX, LINE, TRIANGLE, STRIP, POLYGON, PIXEL, QUAD, TETRA = 1, 3, 5, 6, 7, 8, 9, 10
HEXAHEDRON, WEDGE, PYRAMID, TRIANGLE6, QUAD8, TETRA10 = 12, 13, 14, 22, 23, 24
CELL_DATA, POINT_DATA = "cell_data.", "point_data."

_THIN = (0, 1, 2, 3, 4, 21)  # points and lines, which bound nothing
_CORNERS = {TRIANGLE6: 3, QUAD8: 4, TETRA10: 4}
_FLAT = (TRIANGLE, STRIP, POLYGON, PIXEL, QUAD, TRIANGLE6, QUAD8)
_SOLIDS = {11: "voxels", HEXAHEDRON: "hexahedra", WEDGE: "prisms", PYRAMID: "pyramids"}


@dataclass(frozen=True)
class Cells:
    """Cell `k` is of `kinds[k]` and has the `sizes[k]` nodes from `nodes[starts[k]]` on."""

    kinds: Integers
    starts: Integers
    sizes: Integers
    nodes: Integers

    @classmethod
    def between(cls, kinds: Integers | int, offsets: Integers, nodes: Integers) -> Self:
        """Cells that run from each offset to the next."""
        offsets = np.asarray(offsets, np.int64)
        sizes = np.diff(offsets)
        if (sizes < 0).any() or offsets[0] < 0 or offsets[-1] > len(nodes):
            raise ValueError("its cells are cut short")
        return cls(np.broadcast_to(kinds, sizes.shape), offsets[:-1], sizes, nodes)

    @classmethod
    def uniform(cls, kind: int, rows: Integers) -> Self:
        return cls.between(kind, np.arange(len(rows) + 1) * rows.shape[1], rows.ravel())

    @classmethod
    def joined(cls, blocks: Iterable["Cells"]) -> Self:
        parts: list[Cells] = [cls.uniform(VERTEX, np.empty((0, 1), int)), *blocks]
        shifts = np.cumsum([0, *(len(part.nodes) for part in parts)])
        return cls(
            np.concatenate([part.kinds for part in parts]),
            np.concatenate([part.starts + shifts[n] for n, part in enumerate(parts)]),
            np.concatenate([part.sizes for part in parts]),
            np.concatenate([part.nodes.astype(np.int64) for part in parts]),
        )

    def tetrahedra(self) -> tuple[Integers, Integers]:
        """Their nodes, and the cell that each came from."""
        owners = np.flatnonzero(np.isin(self.kinds, (TETRA, TETRA10)))
        if (self.sizes[owners] < 4).any():
            raise ValueError("a tetrahedron has fewer than four nodes")
        return self.nodes[self.starts[owners, None] + np.arange(4)], owners

    def triangles(self) -> tuple[Integers, Integers]:
        """As `tetrahedra`. Polygons are cut into fans."""
        flat = np.flatnonzero(np.isin(self.kinds, _FLAT))
        if (self.sizes[flat] == 3).all():
            return self.nodes[self.starts[flat, None] + np.arange(3)], flat
        corners = self.sizes[flat].copy()
        for kind, count in _CORNERS.items():
            corners[self.kinds[flat] == kind] = count
        if (corners < 3).any():
            raise ValueError("a face has fewer than three nodes")
        owners = np.repeat(flat, corners - 2)
        step = np.arange(len(owners)) - np.repeat(np.cumsum(corners - 2) - corners + 2, corners - 2)
        picks = np.column_stack([0 * step, step + 1, step + 2])
        zigzag = np.isin(self.kinds[owners], (STRIP, PIXEL))
        k = step[zigzag]
        picks[zigzag] = np.column_stack([k + k % 2, k + 1 - k % 2, k + 2])
        return self.nodes[self.starts[owners, None] + picks], owners


def mesh_contents(
    path: Path, kind: str, points: np.ndarray, cells: Cells, data: Arrays | None = None
) -> Contents:
    """A mesh whose nodes count from 0. Names in `data` begin with CELL_DATA or POINT_DATA."""
    present = {*cells.kinds[:1].tolist(), *cells.kinds[1:][np.diff(cells.kinds) != 0].tolist()}
    if other := present - {*_THIN, *_FLAT, TETRA, TETRA10}:
        shape = _SOLIDS.get(min(other), f"cells of VTK's type {min(other)}")
        raise InputError(f"{path} holds {shape}. Split them into tetrahedra, as ParaView can.")
    arrays: Arrays = {"points": points.reshape(-1, 3)}
    solid = bool(present & {TETRA, TETRA10})
    elements, owners = cells.tetrahedra() if solid else cells.triangles()
    if elements.size:
        if elements.min() < 0 or elements.max() >= len(arrays["points"]):
            raise ValueError(f"its cells name nodes beyond its {len(arrays['points']):,}")
        arrays["tetrahedra" if solid else "triangles"] = elements
    for name, values in (data or {}).items():
        by_cell = name.startswith(CELL_DATA)
        if by_cell and len(values) != len(cells.kinds):
            raise ValueError(f"{name} does not have a value for each cell")
        arrays[name] = values[owners] if by_cell else values
    notes = []
    if not np.diff(owners).all():
        notes.append("Faces with more than three corners were cut into triangles.")
    if present & _CORNERS.keys():
        notes.append("Of quadratic elements, only the corners are used.")
    return Contents(str(path), kind, arrays, first=0, notes=tuple(notes))
