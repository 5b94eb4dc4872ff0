"""Surfaces, tetrahedral volumes and electrodes, from a file of any format."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from cardiuq.core.arrays import Floats, Integers
from cardiuq.core.errors import InputError
from cardiuq.core.files import PathLike
from cardiuq.geometry.surface import Surface, millimetres
from cardiuq.geometry.volume import Volume
from cardiuq.io.contents import UNNAMED, Contents
from cardiuq.io.formats import read_contents
from cardiuq.io.table_files import COLUMN_NAMES, ROW_NAMES
from cardiuq.signals.leads import standard_name

_POINTS = (
    "points",
    "vertices",
    "nodes",
    "node",
    "pts",
    "verts",
    "ver",
    "xyz",
    "pos",
    "pnt",
    "v",
    "p",
)
_TRIANGLES = ("triangles", "faces", "face", "fac", "tris", "tri", "itri", "f")
_TETRAHEDRA = ("tetrahedra", "tets", "tetra", "tet")
_EITHER = ("cell", "cells", "elements", "elem", "connectivitylist", "t")
_LABELS = ("labels", "label", "tissue", "tags", "tag", "regions", "region", "material", "field")


@dataclass(frozen=True)
class Mesh:
    """The names of the arrays that make up one mesh of a file."""

    contents: Contents
    prefix: str
    points: str
    triangles: str | None
    tetrahedra: str | None

    @property
    def name(self) -> str:
        return self.prefix.rstrip("._") or self.points

    def describe(self) -> str:
        parts = {"nodes": (self.points, 3), "triangles": (self.triangles, 3)}
        parts["tetrahedra"] = (self.tetrahedra, 4)
        counts = (f"{len(self.rows(*part)):,} {what}" for what, part in parts.items() if part[0])
        return f"{self.name} ({', '.join(counts)})"

    def rows(self, name: Any, width: int) -> Floats:
        """An array with a row for each node or element, whichever way it is stored."""
        array = np.atleast_2d(self.contents.floats(name))
        if array.shape[1] != width:
            return array.T
        # A square block is stored as the mesh's other arrays are.
        others = [
            self.contents.arrays[n] for n in (self.points, self.triangles, self.tetrahedra) if n
        ]
        by_columns = any(other.ndim == 2 and other.shape[1] > 4 >= len(other) for other in others)
        return array.T if len(array) == width and by_columns else array

    def coordinates(self) -> Floats:
        return self.rows(self.points, 3)

    def elements(self, name: Any, width: int, first: int | None) -> Integers:
        return self.contents.node_numbers(self.rows(name, width), len(self.coordinates()), first)

    def beside(self, *aliases: str) -> Any:
        """The array of one of these names that lies beside the nodes, or None."""
        name = self.contents.find(self.prefix, aliases)
        return name and self.contents.arrays[name]

    def surface(self, units: str | None = None, first: int | None = None) -> Surface:
        """The triangles; or, if there are tetrahedra, their outer boundary on all the nodes."""
        if self.tetrahedra:
            triangles = self.volume(units, first).boundary()
        else:
            triangles = self.elements(self.triangles, 3, first)
        return Surface(self.coordinates(), triangles, units or self.contents.units, self._title)

    def volume(self, units: str | None = None, first: int | None = None) -> Volume:
        tetrahedra = self.elements(self.tetrahedra, 4, first)
        names = self.beside("label_names", "tissue_names")
        labels = self._labels(len(tetrahedra))
        if names is not None:
            numbers = self.beside("label_numbers")
            if numbers is None:
                start = int(self.contents.first == 1 and labels is not None and 0 not in labels)
                numbers = np.arange(names.size) + start
            names = dict(zip(np.ravel(numbers).tolist(), np.ravel(names).tolist(), strict=True))
        return Volume(
            self.coordinates(),
            tetrahedra,
            labels,
            units=units or self.contents.units or "mm",
            names=names,
            conductivity=self._conductivity(labels),
            fibres=self.beside("fibres", "fibers", "fibre", "fiber"),
            name=self._title,
        )

    @property
    def _title(self) -> str:
        file = Path(self.contents.source).name
        return f"{self.name} in {file}" if len(find_meshes(self.contents)) > 1 else file

    def _labels(self, count: int) -> np.ndarray | None:
        for alias in _LABELS:
            labels = self.beside(alias)
            whole = labels is not None and (labels.dtype.kind == "U" or not (labels % 1).any())
            if whole and labels.size == count:
                return np.ravel(labels)
        return None

    def _conductivity(self, labels: np.ndarray | None) -> dict[int, Floats] | None:
        """A table that the labels index."""
        table = self.beside("conductivity", "conductivities")
        if table is None or labels is None or labels.dtype.kind == "U":
            return None
        start = int(self.contents.first == 1 and 0 not in labels)
        table, used = np.atleast_1d(table), np.unique(labels).astype(int).tolist()
        if len(table) == len(labels) > 100:
            return None
        return {label: table[label - start] for label in used if 0 <= label - start < len(table)}


def find_meshes(contents: Contents) -> dict[str, Mesh]:
    """The sets of nodes in a file, each with the elements that lie beside it."""
    meshes: dict[str, Mesh] = {}
    for name in contents.numeric:
        cut = max(name.rfind("."), name.rfind("_")) + 1
        prefix = name[:cut]
        if name == _find(contents, prefix, _POINTS, 3):
            tetrahedra = _find(contents, prefix, _TETRAHEDRA + _EITHER, 4)
            triangles = _find(contents, prefix, _TRIANGLES + _EITHER, 3)
            mesh = Mesh(
                contents, prefix, name, None if triangles == tetrahedra else triangles, tetrahedra
            )
            meshes[mesh.name] = mesh
    return meshes


def _find(contents: Contents, prefix: str, aliases: tuple[str, ...], width: int) -> str | None:
    for alias in aliases:
        name = contents.find(prefix, [alias])
        if name and contents.arrays[name].dtype.kind in "iuf":
            shape = contents.arrays[name].shape
            if width in shape and len(shape) <= 2:
                return name
    return None


def read_surface(
    path: PathLike,
    units: str | None = None,
    name: str | None = None,
    *,
    triangles: PathLike | None = None,
    first: int | None = None,
) -> Surface:
    """Read a triangle mesh, or the outer boundary of a tetrahedral one.

    `units` is "m", "cm", "mm" or "um". `name` picks one of several meshes. `triangles` is a
    second file, where the first holds only the nodes. `first` is the number of the first node,
    0 or 1, for the rare file that does not show it.
    """
    contents = _with_elements(path, triangles, "triangles") if triangles else read_contents(path)
    meshes = {n: m for n, m in find_meshes(contents).items() if m.triangles or m.tetrahedra}
    return _choose(contents, meshes, name, "surface").surface(units, first)


def read_volume(
    path: PathLike,
    units: str | None = None,
    name: str | None = None,
    *,
    tetrahedra: PathLike | None = None,
    first: int | None = None,
) -> Volume:
    """Read a tetrahedral mesh, with the labels, fibres and conductivities that its file holds.

    The arguments are those of `read_surface`. A fifth column of `tetrahedra` is the label.
    """
    contents = _with_elements(path, tetrahedra, "tetrahedra") if tetrahedra else read_contents(path)
    meshes = {n: mesh for n, mesh in find_meshes(contents).items() if mesh.tetrahedra}
    return _choose(contents, meshes, name, "tetrahedral mesh").volume(units, first)


def _choose(contents: Contents, meshes: dict[str, Mesh], name: str | None, what: str) -> Mesh:
    if UNNAMED in contents.arrays and not meshes:
        key = "triangles" if what == "surface" else "tetrahedra"
        remedy = f"If these are its nodes, give the file of its {key} as `{key}`."
        contents = replace(contents, notes=(*contents.notes, remedy))
    return meshes[contents.choose({n: mesh.describe() for n, mesh in meshes.items()}, name, what)]


def _with_elements(nodes: PathLike, elements: PathLike, kind: str) -> Contents:
    """The contents of two files that make one mesh."""
    of_nodes, of_elements = read_contents(nodes), read_contents(elements)
    width = 3 if kind == "triangles" else 4
    rows = _matrix(of_elements, None, (width, width + 1), f"array of {kind}")
    arrays = {"points": _positions(of_nodes, None), kind: rows[:, :width]}
    if rows.shape[1] > width:
        # The further column is a label at the end, unless it numbers the rows at the start.
        numbered = len(rows) > 1 and (np.diff(rows[:, 0]) == 1).all()
        arrays |= {kind: rows[:, 1:]} if numbered else {"labels": rows[:, width]}
    return replace(of_elements, arrays=arrays, units=of_nodes.units)


def _matrix(contents: Contents, name: str | None, widths: tuple[int, ...], what: str) -> Floats:
    shapes = {found: contents.arrays[found].shape for found in contents.numeric}
    fitting = [n for n, shape in shapes.items() if len(shape) == 2 and set(shape) & set(widths)]
    matrix = contents.floats(
        contents.choose({n: contents.describe(n) for n in fitting}, name, what)
    )
    return matrix if matrix.shape[1] in widths else matrix.T


def _positions(contents: Contents, name: str | None) -> Floats:
    """The nodes of a mesh, the columns x, y and z of a table, or any array of three columns."""
    meshes = find_meshes(contents)
    if name in meshes or (name is None and len(meshes) == 1):
        return meshes[name or next(iter(meshes))].coordinates()
    heads = contents.arrays.get(COLUMN_NAMES, np.array([])).tolist()
    axes = [
        head.lower().replace("(", " ").replace("[", " ").replace("_", " ").split()[0]
        for head in heads
    ]
    if {"x", "y", "z"} <= set(axes):
        return contents.floats(UNNAMED)[:, [axes.index(axis) for axis in "xyz"]]
    values = contents.arrays.get(UNNAMED, np.empty(0))
    if values.ndim == 2 and values.shape[1] == 4 and (np.diff(values[:, 0]) == 1).all():
        return values[:, 1:]  # the first column numbers the rows
    return _matrix(contents, name, (3,), "array of positions (x, y, z)")


@dataclass(frozen=True, eq=False)
class ElectrodeList:
    """Electrodes as a file gives them: by `nodes` (from 0) or by `positions` (mm)."""

    nodes: Integers | None
    positions: Floats | None
    names: tuple[str, ...] | None

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.positions if self.nodes is None else self.nodes, dtype, copy=copy)

    @property
    def placement(self) -> np.ndarray | dict[str, Any]:
        """What `Torso` takes as its `electrodes`."""
        places = np.asarray(self)
        return dict(zip(self.names, places, strict=True)) if self.names else places


def read_electrodes(
    path: PathLike, units: str | None = None, name: str | None = None, *, first: int | None = None
) -> ElectrodeList:
    """Read electrodes: a list of nodes, or rows of x, y and z, with their names if it has any."""
    contents = read_contents(path)
    meshes = find_meshes(contents)
    if name not in meshes and (name is not None or len(meshes) != 1):
        names = [n for n in contents.numeric if contents.arrays[n].size > 1] or contents.numeric
        name = contents.choose({n: contents.describe(n) for n in names}, name, "list of electrodes")
    labels = _electrode_names(contents)
    values = contents.floats(name).squeeze() if name in contents.arrays else None
    if values is not None and values.ndim < 2 and contents.arrays[str(name)].shape != (1, 3):
        return ElectrodeList(
            contents.node_numbers(np.atleast_1d(values), None, first), None, labels
        )
    positions = _positions(contents, name) * millimetres(units or contents.units or "mm")
    if not np.isfinite(positions).all():
        row = np.flatnonzero(~np.isfinite(positions).all(axis=1))[0]
        raise InputError(f"{path}: electrode {row + 1} lacks a coordinate. Fill it in.")
    return ElectrodeList(None, positions, labels)


def _electrode_names(contents: Contents) -> tuple[str, ...] | None:
    if ROW_NAMES not in contents.arrays:
        return None
    names = [standard_name(name) for name in contents.arrays[ROW_NAMES].tolist()]
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise InputError(f"{contents.source} has two electrodes {twice!r}. Rename one.")
    return tuple(names)
