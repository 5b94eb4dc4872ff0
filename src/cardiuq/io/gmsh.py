"""Gmsh files of versions 2 and 4.1, text or binary. Physical groups become labels."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from cardiuq.core.arrays import Integers
from cardiuq.core.errors import InputError
from cardiuq.io import elements
from cardiuq.io.contents import Arrays, Contents, parsing
from cardiuq.io.elements import CELL_DATA, Cells, mesh_contents
from cardiuq.io.stream import Stream, parse_numbers, row_starts
from cardiuq.io.text import read_bytes

# Gmsh's element type: VTK's, and the number of nodes.
_SHAPES = {
    1: (elements.LINE, 2),
    2: (elements.TRIANGLE, 3),
    3: (elements.QUAD, 4),
    4: (elements.TETRA, 4),
    5: (elements.HEXAHEDRON, 8),
    6: (elements.WEDGE, 6),
    7: (elements.PYRAMID, 5),
    8: (elements.LINE, 3),
    9: (elements.TRIANGLE6, 6),
    11: (elements.TETRA10, 10),
    15: (elements.VERTEX, 1),
}


def read(path: Path) -> Contents:
    with parsing(path, "Gmsh"):
        file = _File(path)
        order = np.argsort(file.tags, kind="stable")
        points = file.points[order]
        cells = replace(file.cells, nodes=_positions(file.tags[order], file.cells.nodes))
        contents = mesh_contents(path, "Gmsh", points, cells, {CELL_DATA + "labels": file.groups})
        named = {tag: name for (dimension, tag), name in file.names.items() if dimension == 3}
        arrays = contents.arrays | _named_surfaces(file, points, cells)
    if named:
        arrays |= {"label_numbers": np.array([*named]), "label_names": np.array([*named.values()])}
    return replace(contents, arrays=arrays)


def _positions(tags: Integers, wanted: Integers) -> Integers:
    """Where each wanted tag stands among the sorted tags, or -1."""
    if np.array_equal(tags, np.arange(1, len(tags) + 1)):
        return wanted - 1
    found = np.searchsorted(tags, wanted).clip(max=len(tags) - 1)
    return np.where(tags[found] == wanted, found, -1)


def _named_surfaces(file: "_File", points: np.ndarray, cells: Cells) -> Arrays:
    """Each named group of triangles as a mesh of its own, if there are several."""
    named = {tag: name for (dimension, tag), name in file.names.items() if dimension == 2}
    arrays: Arrays = {}
    if len(named) > 1:
        triangles, owners = cells.triangles()
        for tag, name in named.items():
            used, renumbered = np.unique(triangles[file.groups[owners] == tag], return_inverse=True)
            arrays |= {
                f"{name}.points": points[used],
                f"{name}.triangles": renumbered.reshape(-1, 3),
            }
    return arrays


def _shape(code: int) -> tuple[int, int]:
    if code not in _SHAPES:
        raise ValueError(f"elements of type {code} are not read; mesh with linear tetrahedra")
    return _SHAPES[code]


class _File:
    tags: Integers
    points: np.ndarray
    cells: Cells
    groups: Integers

    def __init__(self, path: Path) -> None:
        self.stream = stream = Stream(read_bytes(path))
        stream.words()
        version, binary, _ = stream.words()
        if not re.fullmatch(r"2(\.\d)?|4\.1", version):
            raise InputError(f"{path} is of Gmsh's format {version}. Save it as 4.1 or 2.2.")
        if binary == "1":
            stream.order = "<" if stream.data[stream.at] else ">"
        self.names: dict[tuple[int, int], str] = {}
        self.physical: dict[tuple[int, int], int] = {}
        readers = {
            "$PhysicalNames": self._names,
            "$Nodes": self._nodes,
            "$Elements": self._elements,
        }
        readers["$Entities"] = self._entities
        if version < "4":
            readers |= {"$Nodes": self._old_nodes, "$Elements": self._old_elements}
        self._section_rest("$MeshFormat")
        while words := stream.words():
            if words[0] in readers:
                readers.pop(words[0])()
            if words[0].startswith("$"):
                self._section_rest(words[0])
        if lacking := sorted(readers.keys() & {"$Nodes", "$Elements"}):
            raise ValueError(f"it has no {lacking[0]}")

    def _section_end(self, name: str) -> int:
        end = self.stream.data.find(f"$End{name[1:]}".encode(), self.stream.at)
        if end < 0:
            raise ValueError(f"{name:.30} does not end")
        return end

    def _section_rest(self, name: str) -> None:
        self.stream.at = self._section_end(name)
        self.stream.line()

    def _names(self) -> None:
        for _ in range(int(self.stream.words()[0])):
            dimension, tag, *words = self.stream.words()
            self.names[int(dimension), int(tag)] = " ".join(words).strip('"')

    def _entities(self) -> None:
        stream = self.stream
        for dimension, count in enumerate(stream.numbers(4, "i8").tolist()):
            for _ in range(count):
                tag = stream.count("i4")
                stream.numbers(6 if dimension else 3, "f8")
                groups = stream.numbers(stream.count("i8"), "i4")
                if len(groups):
                    self.physical[dimension, tag] = abs(int(groups[0]))
                if dimension:
                    stream.numbers(stream.count("i8"), "i4")

    def _nodes(self) -> None:
        stream, tags, points = self.stream, [], []
        blocks, announced, _, _ = stream.numbers(4, "i8").tolist()
        for _ in range(blocks):
            dimension, _, parametric = stream.numbers(3, "i4").tolist()
            count, width = stream.count("i8"), 3 + dimension * parametric
            tags.append(stream.numbers(count, "i8"))
            points.append(stream.numbers(count * width, "f8").reshape(count, width)[:, :3])
        self.tags, self.points = np.concatenate(tags), np.concatenate(points)
        if announced != len(self.tags):
            raise ValueError(f"{announced:,} nodes are announced, not {len(self.tags):,}")

    def _elements(self) -> None:
        stream, blocks, groups = self.stream, [], []
        for _ in range(stream.numbers(4, "i8")[0]):
            dimension, entity, code = stream.numbers(3, "i4").tolist()
            count, (kind, size) = stream.count("i8"), _shape(code)
            rows = stream.numbers(count * (size + 1), "i8").reshape(count, size + 1)
            blocks.append(Cells.uniform(kind, rows[:, 1:]))
            grouped = any(dimension == key[0] for key in self.physical)
            groups.append(
                np.full(count, self.physical.get((dimension, entity), 0 if grouped else entity))
            )
        self.cells, self.groups = Cells.joined(blocks), np.concatenate(groups)

    def _old_nodes(self) -> None:
        count = int(self.stream.words()[0])
        if self.stream.order:
            rows = self.stream.numbers(count, [("tag", "i4"), ("point", "f8", 3)])
            self.tags, self.points = rows["tag"], rows["point"]
        else:
            rows = self.stream.numbers(4 * count, "f8").reshape(count, 4)
            self.tags, self.points = rows[:, 0].astype(np.int64), rows[:, 1:]

    def _old_elements(self) -> None:
        stream = self.stream
        count = int(stream.words()[0])
        section = stream.data[stream.at : self._section_end("$Elements")]
        if stream.order:
            flat = np.frombuffer(section, stream.order + "i4", len(section) // 4).astype(np.int64)
            codes, tag_counts, tags_at = _binary_rows(flat, count)
        else:
            flat = parse_numbers(section, np.dtype(int), stream.place)
            starts = row_starts(flat, count, lambda v, at: 3 + v[at + 2] + _shape(v[at + 1])[1])
            if starts[-1] != len(flat):
                raise ValueError(f"more elements follow than the {count:,} announced")
            codes, tag_counts, tags_at = (
                flat[starts[:-1] + 1],
                flat[starts[:-1] + 2],
                starts[:-1] + 3,
            )
        distinct, which = np.unique(codes, return_inverse=True)
        kinds, sizes = np.array([_shape(code) for code in distinct])[which].T
        self.cells = Cells(kinds, tags_at + tag_counts, sizes, flat)
        physical = np.where(tag_counts > 0, flat[tags_at], 0)
        self.groups = (
            physical if physical.any() else flat[tags_at + (tag_counts > 1)] * (tag_counts > 1)
        )


def _binary_rows(flat: Integers, count: int) -> tuple[Integers, Integers, Integers]:
    """Each element's type, its number of tags and where they begin, from blocks with headers."""
    values, at, found = flat.data, 0, 0
    blocks = []
    while found < count:
        code, rows, tags = values[at : at + 3]
        width = 1 + tags + _shape(code)[1]
        blocks.append((code, rows, tags, at + 4, width))
        at, found = at + 3 + rows * width, found + rows
        if rows < 1 or tags < 0 or at > len(flat):
            raise ValueError(f"{count:,} elements are announced, and fewer follow")
    codes, lengths, tag_counts, firsts, widths = np.array(blocks).T
    block = np.repeat(np.arange(len(blocks)), lengths)
    within = np.arange(len(block)) - (np.cumsum(lengths) - lengths)[block]
    return codes[block], tag_counts[block], firsts[block] + within * widths[block]
