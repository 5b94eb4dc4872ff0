"""STL files, text or binary. They list corners, not nodes, so equal corners are joined."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from cardiuq.io.contents import Contents, parsing
from cardiuq.io.stream import parse_numbers
from cardiuq.io.text import read_bytes, read_text

_HEADER = 84
_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attribute", "<u2")])


def read(path: Path) -> Contents:
    data = read_bytes(path)
    with parsing(path, "STL"):
        count = int.from_bytes(data[_HEADER - 4 : _HEADER], "little")
        # Binary files may begin with "solid" too, so the size decides.
        if len(data) == _HEADER + count * _FACET.itemsize:
            corners = np.frombuffer(data, _FACET, count, _HEADER)["corners"].reshape(-1, 3)
        elif b"\0" in data[:_HEADER]:
            raise ValueError(f"{count:,} triangles are announced, in {len(data):,} bytes")
        else:
            corners = _typed_corners(read_text(path, "replace").lower())
        if not len(corners) or not np.isfinite(corners).all():
            raise ValueError("it holds no triangles, or a corner is not a number")
    nodes = np.zeros(len(corners), np.int64)
    for axis in corners.T:
        levels, values = pd.factorize(axis + 0.0)  # the sum makes -0 equal 0
        nodes, distinct = pd.factorize(nodes * len(values) + levels)
    points = np.empty((len(distinct), 3))
    points[nodes] = corners
    return Contents(
        str(path), "STL", {"points": points, "triangles": nodes.reshape(-1, 3)}, first=0
    )


def _typed_corners(text: str) -> np.ndarray:
    if not re.search(r"end ?solid", text[text.rfind("endfacet") :]):
        raise ValueError("it does not end with 'endsolid'")
    rows = re.findall(r"vertex[ \t]([^\r\n]*)", text)
    corners = parse_numbers(" ".join(rows).encode(), np.dtype(float), lambda: "after 'vertex'")
    if corners.size != 9 * text.count("endfacet"):
        raise ValueError("a facet does not have three corners")
    return corners.reshape(-1, 3)
