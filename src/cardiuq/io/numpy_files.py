"""NumPy's NPY and NPZ files. Nothing is ever unpickled."""

import zipfile
from math import prod
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy

from cardiuq.io.contents import UNNAMED, Arrays, Contents, parsing
from cardiuq.io.text import check_size


def read(path: Path) -> Contents:
    found: dict[str, np.ndarray | None] = {}
    with parsing(path, "NumPy"), path.open("rb") as stream:
        if stream.read(2) == b"PK":
            archive = zipfile.ZipFile(stream)
            check_size(sum(part.file_size for part in archive.infolist()), str(path))
            for part in archive.infolist():
                with archive.open(part) as member:
                    found[part.filename.removesuffix(".npy")] = _array(member, part.file_size)
        else:
            found[UNNAMED] = _array(stream, path.stat().st_size)
    arrays: Arrays = {}
    for name, array in found.items():
        if array is not None:
            fields = {f"{name}.{field}": array[field] for field in array.dtype.names or ()}
            arrays |= fields or {name: array.astype(str) if array.dtype.kind == "S" else array}
    notes = tuple(
        f"{name} holds pickled objects, which could run code and were not read. Save plain arrays."
        for name, array in found.items()
        if array is None
    )
    return Contents(str(path), "NumPy", arrays, first=0, notes=notes)


def _array(stream: IO[bytes], size: int) -> np.ndarray | None:
    stream.seek(0)
    short = npy.read_magic(stream) == (1, 0)
    shape, _, dtype = (npy.read_array_header_1_0 if short else npy.read_array_header_2_0)(stream)
    if dtype.hasobject:
        return None
    if prod(shape) * dtype.itemsize > size:
        raise ValueError(f"{size:,} bytes cannot hold an array of shape {shape}")
    stream.seek(0)
    return npy.read_array(stream, allow_pickle=False)
