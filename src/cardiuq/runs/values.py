"""A file of output vectors, one after another, as little-endian float64."""

import mmap
import os
import tempfile
import weakref
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

import numpy as np

from cardiuq.core.arrays import Floats
from cardiuq.core.files import WriteError

DTYPE = np.dtype("<f8")
MEMORY_BYTES = 256 * 2**20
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
            self._mapped = _mapped(self.file)
        return np.frombuffer(self._mapped, DTYPE, count, start)


class Spool:
    """Rows of one length. If they outgrow `MEMORY_BYTES`, they move to a temporary file."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(MEMORY_BYTES)  # noqa: SIM115
        self._count = 0
        weakref.finalize(self, self._file.close)

    def append(self, row: Floats) -> None:
        with writing(tempfile.gettempdir()):
            self._file.write(row.astype(DTYPE, copy=False).tobytes())
            self._file.flush()
        self._count += 1

    def matrix(self) -> Floats:
        """All rows so far, read-only."""
        if self._file.tell() > MEMORY_BYTES:
            return np.frombuffer(_mapped(self._file), DTYPE).reshape(self._count, -1)
        self._file.seek(0)
        return np.frombuffer(self._file.read(), DTYPE).reshape(self._count, -1)


def _mapped(file: IO[bytes]) -> mmap.mmap:
    return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


@contextmanager
def writing(folder: object) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise WriteError(
            f"Cannot keep runs in {folder}: {error.strerror or error}. Free some space or choose "
            "a folder that you can write to, and start again: stored runs are not repeated."
        ) from error


def write_all(file: IO[bytes], data: bytes | memoryview) -> None:
    """An unbuffered file may take only part of what it is given."""
    rest = memoryview(data)
    while rest:
        rest = rest[file.write(rest) :]
