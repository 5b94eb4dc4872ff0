"""PLY files, text or binary."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from cardiuq.io.contents import Arrays, Contents, parsing
from cardiuq.io.elements import CELL_DATA, POINT_DATA, POLYGON, Cells, mesh_contents
from cardiuq.io.stream import Stream
from cardiuq.io.text import read_bytes

_ORDERS = {"ascii": "", "binary_little_endian": "<", "binary_big_endian": ">"}
_TYPES = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4"}
_TYPES |= {"float": "f4", "double": "f8"}


class _Property(NamedTuple):
    name: str
    kind: str
    length_kind: str | None  # of the number before a list


def read(path: Path) -> Contents:
    with parsing(path, "PLY"):
        stream = Stream(read_bytes(path))
        parts = {name: _records(stream, *layout) for name, layout in _header(stream).items()}
        nodes, faces = parts["vertex"], parts.get("face", {})
        points = np.column_stack([nodes.pop(axis) for axis in "xyz"])
        corners = faces.pop("vertex_indices", faces.pop("vertex_index", np.empty((0, 3), int)))
        if corners.dtype == object:
            offsets = np.cumsum([0, *map(len, corners)])
            cells = Cells.between(POLYGON, offsets, np.concatenate(corners).astype(np.int64))
        else:
            cells = Cells.uniform(POLYGON, corners.astype(np.int64))
        data = {POINT_DATA + name: values for name, values in nodes.items()}
        data |= {CELL_DATA + name: values for name, values in faces.items() if values.ndim == 1}
        return mesh_contents(path, "PLY", points, cells, data)


def _header(stream: Stream) -> dict[str, tuple[int, list[_Property]]]:
    layouts: dict[str, tuple[int, list[_Property]]] = {}
    properties: list[_Property] = []
    order = ""
    while (words := stream.words()) != ["end_header"]:
        if not words:
            raise ValueError("its header does not end")
        if words[0] == "format":
            order = _ORDERS[words[1]]
        elif words[0] == "element":
            properties = []
            layouts[words[1]] = (int(words[2]), properties)
        elif words[0] == "property":
            kinds = [_TYPES.get(word, word) for word in words[1:-1]]
            properties.append(_Property(words[-1], kinds[-1], kinds[1] if kinds[1:] else None))
    stream.order = order
    return layouts


def _records(stream: Stream, count: int, properties: list[_Property]) -> Arrays:
    """Read all records at once if their lists are as long as the first's, else one by one."""
    if count > len(stream.data) - stream.at:
        raise ValueError(f"{count:,} records are announced, and fewer follow")
    if not count or not properties:
        return {}
    start = stream.at
    first = _record(stream, properties)
    stream.at = start
    if all(item.length_kind is None for item in properties):
        return _uniform(stream, count, properties, first)
    try:
        return _uniform(stream, count, properties, first)
    except ValueError:
        stream.at = start
    columns = zip(*(_record(stream, properties) for _ in range(count)), strict=True)
    return {
        item.name: np.fromiter(column, object) if item.length_kind else np.concatenate(column)
        for item, column in zip(properties, columns, strict=True)
    }


def _record(stream: Stream, properties: list[_Property]) -> list[np.ndarray]:
    return [
        stream.numbers(stream.count(item.length_kind) if item.length_kind else 1, item.kind)
        for item in properties
    ]


def _uniform(
    stream: Stream, count: int, properties: list[_Property], first: list[np.ndarray]
) -> Arrays:
    fields: list[tuple] = []
    for item, values in zip(properties, first, strict=True):
        if item.length_kind:
            fields += [
                (f"{item.name} length", item.length_kind, ()),
                (item.name, item.kind, values.shape),
            ]
        else:
            fields.append((item.name, item.kind, ()))
    if stream.order:
        records = stream.numbers(count, fields)
    else:
        whole = all(np.dtype(kind).kind != "f" for _, kind, _ in fields)
        plain = np.dtype([(name, "i8" if whole else "f8", shape) for name, _, shape in fields])
        records = stream.numbers(count * plain.itemsize // 8, "i8" if whole else "f8").view(plain)
    if any(item.length_kind and np.ptp(records[f"{item.name} length"]) for item in properties):
        raise ValueError("the lists differ in length")
    return {item.name: records[item.name] for item in properties}
