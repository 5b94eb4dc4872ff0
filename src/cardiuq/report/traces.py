"""Signals over time, with bands, as small panels on one scale."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from cardiuq.report.blocks import Block
from cardiuq.report.figures import Figure, band, line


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


def traces(
    signals: Mapping[str, Trace],
    time: ArrayLike,
    x: str = "time (ms)",
    y: str = "potential (mV)",
    names: tuple[str, str, str] = ("mean", "95% band", "measured"),
    caption: str = "",
) -> Panels:
    """One panel for each signal."""
    curves = [np.ravel(c) for trace in signals.values() for c in trace if c is not None]
    finite = np.ma.masked_invalid(np.concatenate(curves)).compressed()
    layout: dict[str, object] = {"showlegend": False, "hovermode": "x"}
    if finite.size and (margin := 0.05 * np.ptp(finite)):
        layout["yaxis"] = {"range": [finite.min() - margin, finite.max() + margin]}
    figures, key = [], {"line": names[0]}
    for title, trace in signals.items():
        series = [line(time, trace.mean, names[0])]
        if trace.lower is not None and trace.upper is not None:
            series.insert(0, band(time, trace.lower, trace.upper))
            key["band"] = names[1]
        if trace.measured is not None:
            series.append(line(time, trace.measured, names[2], colour=1, line={"width": 1.3}))
            key["measured"] = names[2]
        height = 190 if len(signals) > 2 else 340
        figures.append(Figure(series, x, y, title=str(title), height=height, layout=layout))
    return Panels(figures, key, caption)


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
