"""A file of output vectors, one after another, as little-endian float64."""

import mmap
import os
import zlib
from typing import IO

import numpy as np

from cardiuq.core.arrays import Floats

DTYPE = np.dtype("<f8")
Place = tuple[int, int, int]  # first byte, count of numbers, CRC-32


class ValueFile:
    def __init__(self, file: IO[bytes]) -> None:
        self.file = file
        self._mapped: mmap.mmap | bytes = b""

    def append(self, values: Floats) -> Place:
        start = self.file.seek(0, os.SEEK_END)
        # A write that was cut short may have left part of a number.
        padding = -start % DTYPE.itemsize
        data = values.astype(DTYPE, copy=False).data.cast("B")
        write_all(self.file, bytes(padding))
        write_all(self.file, data)
        return start + padding, values.size, zlib.crc32(data)

    def read(self, place: Place) -> bytes | None:
        """The bytes of a vector, or None if they are not what was written."""
        start, count, checksum = place
        self.file.seek(start)
        data = b""
        while more := self.file.read(count * DTYPE.itemsize - len(data)):
            data += more
        return data if zlib.crc32(data) == checksum else None

    def view(self, place: Place) -> Floats:
        """A read-only vector that takes no memory, and stays valid after the file is closed."""
        start, count, _ = place
        if start + count * DTYPE.itemsize > len(self._mapped):
            self._mapped = mmap.mmap(self.file.fileno(), 0, access=mmap.ACCESS_READ)
        return np.frombuffer(self._mapped, DTYPE, count, start)


def write_all(file: IO[bytes], data: bytes | memoryview) -> None:
    """An unbuffered file may take only part of what it is given."""
    rest = memoryview(data)
    while rest:
        rest = rest[file.write(rest) :]
