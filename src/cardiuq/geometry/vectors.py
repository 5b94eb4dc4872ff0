"""Three-vectors as tuples, which compiled loops keep in registers."""

import numba

from cardiuq.core.arrays import Floats
from cardiuq.geometry.elementary import KERNEL

Triple = tuple[float, float, float]


@numba.njit(**KERNEL)
def row(table: Floats, index: int) -> Triple:
    return table[index, 0], table[index, 1], table[index, 2]


@numba.njit(**KERNEL)
def minus(a: Triple, b: Triple) -> Triple:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@numba.njit(**KERNEL)
def inner(a: Triple, b: Triple) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@numba.njit(**KERNEL)
def cross(a: Triple, b: Triple) -> Triple:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]
