"""Reading mesh files in which lines of keywords alternate with blocks of numbers."""

import re
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from cardiuq.core.arrays import Integers

_LINE_END = re.compile(rb"\r\n?|\n")


class Stream:
    """A position in a file's bytes. Numbers are text unless `order` is "<" or ">".

    Every count is checked against what is left, so a false one costs no time or memory.
    """

    def __init__(self, data: bytes) -> None:
        self.data = data.removeprefix(b"\xef\xbb\xbf")
        self.at = 0
        self.order: Any = ""

    def line(self) -> str:
        end = _LINE_END.search(self.data, self.at)
        start, self.at = self.at, end.end() if end else len(self.data)
        return self.data[start : self.at].decode(errors="replace").strip()

    def words(self) -> list[str]:
        """Those of the next line that has any; none at the end of the file."""
        while self.at < len(self.data):
            if words := self.line().split():
                return words
        return []

    def numbers(self, count: int, dtype: DTypeLike) -> np.ndarray:
        kind = np.dtype(dtype)
        if self.order:
            stop = self.at + count * kind.itemsize
        else:
            after = int(np.searchsorted(self._word_ends, self.at, "right")) + count
            fits = after <= len(self._word_ends)
            stop = int(self._word_ends[after - 1]) if fits and count > 0 else self.at
            stop = stop if fits else len(self.data) + 1
        if count < 0 or stop > len(self.data):
            raise ValueError(f"{self.place()}, {count:,} numbers are announced, and fewer follow")
        if self.order:
            values = np.frombuffer(self.data, kind.newbyteorder(self.order), count, self.at)
        else:
            values = parse_numbers(self.data[self.at : stop], kind, self.place)
        self.at = stop
        return values

    def count(self, dtype: DTypeLike) -> int:
        return int(self.numbers(1, dtype)[0])

    def place(self) -> str:
        line = self.data.count(b"\n", 0, self.at) + 1
        return f"at byte {self.at}" if self.order else f"from line {line}"

    @cached_property
    def _word_ends(self) -> Integers:
        filled = np.frombuffer(self.data + b" ", np.uint8) > ord(" ")
        return np.flatnonzero(filled[:-1] & ~filled[1:]) + 1


def parse_numbers(text: bytes, kind: np.dtype, place: Callable[[], str]) -> np.ndarray:
    """Numbers between white space. `place` says where they begin, if a message needs it."""
    try:
        wide = float if kind.kind == "f" else np.int64
        return np.fromstring(text, wide, sep=" ") if text.strip() else np.empty(0, wide)
    except ValueError:
        raise ValueError(f"{place()}, the numbers are too few or mistyped") from None


def row_starts(
    flat: np.ndarray, count: int, width_at: Callable[[memoryview, int], int]
) -> Integers:
    """Where each of `count` rows of unequal widths begins, and at last where they end."""
    if count > len(flat):
        raise ValueError(f"{count:,} elements are announced, and fewer follow")
    values = np.ascontiguousarray(flat, np.int64).data
    starts = [0]
    for _ in range(count):
        starts.append(starts[-1] + width_at(values, starts[-1]))
    if starts[-1] > len(flat) or (np.diff(starts) < 1).any():
        raise ValueError("its elements are cut short")
    return np.array(starts)
