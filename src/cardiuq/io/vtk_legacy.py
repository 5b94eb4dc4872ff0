"""Legacy VTK files, text or binary, up to version 5.1: POLYDATA and UNSTRUCTURED_GRID."""

from pathlib import Path
from urllib.parse import unquote

import numpy as np

from cardiuq.core.errors import InputError
from cardiuq.io import elements
from cardiuq.io.contents import Arrays, Contents, parsing
from cardiuq.io.elements import CELL_DATA, POINT_DATA, Cells, mesh_contents
from cardiuq.io.stream import Stream, row_starts
from cardiuq.io.text import read_bytes

_TYPES = {
    **{"char": "i1", "signed_char": "i1", "short": "i2", "int": "i4", "long": "i8"},
    **{"unsigned_char": "u1", "unsigned_short": "u2", "unsigned_int": "u4", "unsigned_long": "u8"},
    **{"vtkidtype": "i4", "vtktypeint32": "i4", "vtktypeint64": "i8", "vtktypeuint64": "u8"},
    **{"float": "f4", "double": "f8"},
}
# In the order in which VTK numbers the cells of polygonal data.
_BLOCKS = {
    "VERTICES": elements.VERTEX,
    "LINES": elements.LINE,
    "POLYGONS": elements.POLYGON,
    "TRIANGLE_STRIPS": elements.STRIP,
    "CELLS": -1,
}
_COMPONENTS = {"VECTORS": 3, "NORMALS": 3, "TENSORS": 9, "TENSORS6": 6, "GLOBAL_IDS": 1}


def read(path: Path) -> Contents:
    with parsing(path, "VTK"):
        file = _File(Stream(read_bytes(path)))
        if file.dataset not in ("POLYDATA", "UNSTRUCTURED_GRID"):
            raise InputError(f"{path} holds {file.dataset}. Save it as polygons or as tetrahedra.")
        while words := file.stream.words():
            file.read_section(words[0].upper(), words[1:])
        if file.points is None:
            raise ValueError("it has no POINTS")
        cells = Cells.joined(file.blocks[name] for name in _BLOCKS if name in file.blocks)
        if (cells.kinds < 0).any():
            raise ValueError("it has no CELL_TYPES")
        return mesh_contents(path, "VTK", file.points, cells, file.data)


class _File:
    def __init__(self, stream: Stream) -> None:
        self.stream = stream
        self.has_offsets = float(stream.line().split()[-1]) >= 5
        stream.line()  # the title
        stream.order = {"ASCII": "", "BINARY": ">"}[stream.words()[0].upper()]
        self.dataset = stream.words()[1].upper()
        self.points: np.ndarray | None = None
        self.blocks: dict[str, Cells] = {}
        self.data: Arrays = {}
        self.prefix, self.rows = "", 0

    def read_section(self, keyword: str, words: list[str]) -> None:
        if keyword == "POINTS":
            self.points = self._numbers(3 * int(words[0]), words[1])
        elif keyword in _BLOCKS:
            self.blocks[keyword] = self._cells(_BLOCKS[keyword], int(words[0]), int(words[1]))
        elif keyword == "CELL_TYPES":
            old, kinds = self.blocks["CELLS"], self._numbers(int(words[0]), "int")
            self.blocks["CELLS"] = Cells(
                kinds.reshape(old.sizes.shape), old.starts, old.sizes, old.nodes
            )
        elif keyword in ("POINT_DATA", "CELL_DATA"):
            self.prefix = POINT_DATA if keyword == "POINT_DATA" else CELL_DATA
            self.rows = int(words[0])
        elif keyword == "METADATA":
            self._skip_metadata()
        else:
            self._attribute(keyword, words)

    def _numbers(self, count: int, kind: str) -> np.ndarray:
        if kind.lower() not in _TYPES:
            raise ValueError(f"{self.stream.place()}, arrays of {kind!r} are not read")
        return self.stream.numbers(count, _TYPES[kind.lower()])

    def _cells(self, kind: int, count: int, size: int) -> Cells:
        if self.has_offsets:
            offsets = self._numbers(count, self.stream.words()[1])
            nodes = self._numbers(size, self.stream.words()[1])
            return Cells.between(kind, offsets if count else np.zeros(1, int), nodes)
        flat = self._numbers(size, "int")
        width = size // max(count, 1)
        if width and width * count == size and (flat[::width] == width - 1).all():
            starts: np.ndarray = np.arange(count + 1) * width
        else:
            starts = row_starts(flat, count, lambda values, at: values[at] + 1)
        return Cells(np.full(count, kind), starts[:-1] + 1, np.diff(starts) - 1, flat)

    def _attribute(self, keyword: str, words: list[str]) -> None:
        colour = "unsigned_char" if self.stream.order else "float"
        if keyword == "SCALARS":
            self.stream.words()  # the name of its lookup table
            self._keep(words[0], self.rows, int(words[2]) if words[2:] else 1, words[1])
        elif keyword in _COMPONENTS:
            self._keep(words[0], self.rows, _COMPONENTS[keyword], words[1])
        elif keyword == "TEXTURE_COORDINATES":
            self._numbers(self.rows * int(words[1]), words[2])
        elif keyword in ("COLOR_SCALARS", "LOOKUP_TABLE"):
            self._numbers(int(words[1]) * (self.rows if keyword == "COLOR_SCALARS" else 4), colour)
        elif keyword == "FIELD":
            for _ in range(int(words[1])):
                self._field()
        else:
            raise ValueError(f"{self.stream.place()}, {keyword!r:.30} is not a keyword")

    def _field(self) -> None:
        words = self.stream.words()
        if words == ["METADATA"]:
            self._skip_metadata()
            words = self.stream.words()
        name, components, rows, kind = words
        self._keep(name, int(rows), int(components), kind)

    def _keep(self, name: str, rows: int, components: int, kind: str) -> None:
        values = self._numbers(rows * components, kind)
        if self.prefix:
            shape = (rows,) if components == 1 else (rows, components)
            self.data[self.prefix + unquote(name)] = values.reshape(shape)

    def _skip_metadata(self) -> None:
        while self.stream.line():
            pass
