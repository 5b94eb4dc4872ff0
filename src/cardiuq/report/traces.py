"""Signals over time, with bands, as small panels on one scale."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from cardiuq.report.blocks import Block, columns_for
from cardiuq.report.figures import Figure, band, line

_MOST_LEADS = 16


class Trace(NamedTuple):
    mean: ArrayLike
    lower: ArrayLike | None = None
    upper: ArrayLike | None = None
    measured: ArrayLike | None = None


@dataclass(frozen=True)
class Panels(Block):
    """Small figures under one key, which names the line, the band and the measurement."""

    figures: Sequence[Figure]
    key: Mapping[str, str]
    caption: str
    title: str = ""

    @property
    def columns(self) -> int:
        return columns_for(len(self.figures))


def traces(
    signals: Mapping[str, Trace],
    time: ArrayLike,
    x: str = "time (ms)",
    y: str = "potential (mV)",
    names: tuple[str, str, str] = ("mean", "95% band", "measured"),
    caption: str = "",
) -> Panels:
    """One panel for each signal."""
    scale = shared_range(c for trace in signals.values() for c in trace if c is not None)
    layout = {"showlegend": False, "hovermode": "x", "yaxis": {"range": scale}}
    figures, key = [], {"line": names[0]}
    for title, trace in signals.items():
        series = [line(time, trace.mean, names[0])]
        if trace.lower is not None and trace.upper is not None:
            series.insert(0, band(time, trace.lower, trace.upper))
            key["band"] = names[1]
        if trace.measured is not None:
            series.append(line(time, trace.measured, names[2], colour=1, line={"width": 1.3}))
            key["measured"] = names[2]
        height = 340 if len(signals) < 3 else 240 if columns_for(len(signals)) < 4 else 190
        figures.append(Figure(series, x, y, title=str(title), height=height, layout=layout))
    return Panels(figures, key, caption)


def shared_range(curves: Iterable[ArrayLike]) -> list[float] | None:
    """The ends of an axis that holds all curves, or None to leave them to Plotly."""
    finite = np.ma.masked_invalid(np.concatenate([np.ravel(c) for c in curves])).compressed()
    margin = 0.05 * np.ptp(finite) if finite.size else 0
    return [finite.min() - margin, finite.max() + margin] if margin else None


def spread(points: ArrayLike, weight: ArrayLike, count: int) -> list[int]:
    """Indices of up to `count` points that weigh much and lie far apart, the heaviest first."""
    points, weight = np.asarray(points, float), np.nan_to_num(weight)
    chosen = [int(np.argmax(weight))]
    distance = np.full(len(points), np.inf)
    while len(chosen) < min(count, len(points)):
        distance = np.minimum(distance, np.linalg.norm(points - points[chosen[-1]], axis=1))
        merit = distance * weight
        merit[chosen] = -1
        chosen.append(int(np.argmax(merit)))
    return chosen


def leads_to_show(
    weight: xr.DataArray, torso: xr.Dataset | None
) -> tuple[list[int], dict[str, xr.DataArray]]:
    """The rows of all leads if they are few, or else of six; and pins for them on a map."""
    count = weight.sizes["lead"]
    places = np.arange(count)[:, None] if torso is None else torso["lead_points"].values
    rows = list(range(count)) if count <= _MOST_LEADS else spread(places, weight, 6)
    if torso is None:
        return rows, {}
    return rows, {str(weight["lead"].values[row]): torso["lead_points"][row] for row in rows}
