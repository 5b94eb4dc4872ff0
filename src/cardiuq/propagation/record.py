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

    @property
    def failed_points(self) -> Floats:
        return self.points[~self.ok]


def tolerance_ranges(layout: Layout) -> list[slice]:
    """The ranges of outputs that must each meet the tolerance.

    A series or field is judged as a whole. A short array may hold unlike quantities, of which the
    large would hide the small, so each entry is judged alone unless an axis has numbers for labels.
    """
    ranges: list[slice] = []
    for output, columns in zip(layout.outputs, layout.slices.values(), strict=True):
        labels = [output.coords[dim] for dim in output.dims if dim in output.coords]
        series = any(label.dtype.kind not in "OSU" for label in labels)
        entries = range(columns.start, columns.stop)
        alone = len(entries) <= (8 if series else 64)
        ranges += [slice(i, i + 1) for i in entries] if alone else [columns]
    return ranges
