"""The runs of a study: those that gave outputs, and those that failed."""

from dataclasses import dataclass

import numpy as np

from cardiuq.chaos.columns import Rows
from cardiuq.core.arrays import Booleans, Floats
from cardiuq.core.outputs import Layout


@dataclass(frozen=True, eq=False)
class Record:
    """`points` and `errors` cover every run, `rows` only those without an error."""

    points: Floats
    errors: list[str]
    rows: Rows
    layout: Layout
    labels: np.ndarray | None = None

    @property
    def ok(self) -> Booleans:
        return np.array([not error for error in self.errors], dtype=bool)

    @property
    def good_points(self) -> Floats:
        return self.points[self.ok]


def tolerance_ranges(layout: Layout) -> list[slice]:
    """The ranges of outputs that must each meet the tolerance.

    A series or field is judged as a whole. A few numbers in one array may be unlike quantities,
    so each is judged alone.
    """
    ranges: list[slice] = []
    for columns in layout.slices.values():
        entries = range(columns.start, columns.stop)
        ranges += [slice(i, i + 1) for i in entries] if len(entries) <= 8 else [columns]
    return ranges
