"""Charts, as the plain data that Plotly.js draws in the browser."""

import base64
import html
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from plotly.colors import diverging, sequential

from cardiuq.report.blocks import Block

# Okabe and Ito's palette, which people with any common colour blindness tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333", "#f0e442")
GREY = "#8b949e"
SCALES = {
    "sequential": sequential.Viridis,
    "diverging": diverging.RdBu_r[1:-1],
    "heat": sequential.YlOrRd,
    "time": sequential.Plasma_r,
}
Series = dict[str, Any]
Colour = int | str

_AXIS = {
    "automargin": True,
    "gridcolor": "#eceff2",
    "zerolinecolor": "#c9d0d7",
    "exponentformat": "power",
    "ticklabelstandoff": 4,
    "title": {"standoff": 8, "font": {"size": 12}},
}
_LAYOUT = {
    "font": {"family": "system-ui, sans-serif", "size": 12, "color": "#39424c"},
    "margin": {"l": 48, "r": 12, "t": 10, "b": 40},
    "colorway": COLOURS,
    "legend": {"orientation": "h", "x": 0, "y": 1.01, "yanchor": "bottom", "traceorder": "normal"},
    "hoverlabel": {"namelength": -1},
    "xaxis": _AXIS,
    "yaxis": _AXIS,
}


@dataclass(frozen=True)
class Figure(Block):
    """`x` and `y` are the axes' titles, with their units. `layout` overrides Plotly's layout."""

    traces: Sequence[Series]
    x: str = ""
    y: str = ""
    title: str = ""
    caption: str = ""
    height: int = 320
    layout: Mapping[str, Any] = field(default_factory=dict)

    def payload(self) -> dict[str, Any]:
        titles = {"xaxis": {"title": {"text": self.x}}, "yaxis": {"title": {"text": self.y}}}
        layout = _merged(_merged(_LAYOUT, titles), self.layout)
        if any(trace.get("orientation") == "h" for trace in self.traces):
            layout = _merged({"yaxis": {"type": "category", "autorange": "reversed"}}, layout)
        return _encoded({"data": self.traces, "layout": layout})


def line(
    x: ArrayLike,
    y: ArrayLike,
    name: str = "",
    colour: Colour = 0,
    dash: str | None = None,
    **plotly: Any,
) -> Series:
    style = {"color": css(colour), "width": 1.8, "dash": dash or "solid"}
    return _merged(_series(x, y, name) | {"mode": "lines", "line": style}, plotly)


def points(
    x: ArrayLike, y: ArrayLike, name: str = "", colour: Colour = 0, text: Any = None, **plotly: Any
) -> Series:
    style = {"color": css(colour), "size": 6, "opacity": 0.8}
    labels = None if text is None else [str(label) for label in text]
    return _merged(
        _series(x, y, name) | {"mode": "markers", "marker": style, "text": labels}, plotly
    )


def band(
    x: ArrayLike, lower: ArrayLike, upper: ArrayLike, name: str = "", colour: Colour = 0
) -> Series:
    """The area between two curves."""
    outline = np.concatenate([x, np.flip(x)]), np.concatenate([upper, np.flip(lower)])
    style = {"fill": "toself", "fillcolor": css(colour), "opacity": 0.25, "mode": "none"}
    return _series(*outline, name) | style | {"hoverinfo": "skip"}


def bars(
    labels: Any,
    values: ArrayLike,
    name: str = "",
    colour: Colour = 0,
    interval: tuple[ArrayLike, ArrayLike] | None = None,
) -> Series:
    """Horizontal bars, the first on top."""
    series = _series(values, [str(label) for label in labels], name)
    if interval is not None:
        series["error_x"] = {
            "array": np.maximum(np.subtract(interval[1], values), 0),
            "arrayminus": np.maximum(np.subtract(values, interval[0]), 0),
            "color": "#1c2630",
            "thickness": 1.2,
            "width": 3,
        }
    return series | {"type": "bar", "orientation": "h", "marker": {"color": css(colour)}}


def heatmap(
    z: ArrayLike,
    x: ArrayLike,
    y: ArrayLike,
    label: str,
    limits: tuple[float, float] | None = None,
    diverging: bool = False,
) -> Series:
    """Values by `y` (rows) and `x` (columns). NaN is blank."""
    stops = SCALES["diverging" if diverging else "sequential"]
    scale = {"zmin": limits[0], "zmax": limits[1]} if limits else {"zmid": 0} if diverging else {}
    return {
        **_series(x, y, ""),
        **scale,
        "type": "heatmap",
        "z": np.asarray(z, float),
        "hoverongaps": False,
        "colorscale": [[i / (len(stops) - 1), stop] for i, stop in enumerate(stops)],
        "colorbar": {
            "title": {"text": label, "side": "right", "font": {"size": 12}},
            "thickness": 12,
            "outlinewidth": 0,
        },
    }


def css(colour: Colour) -> str:
    return colour if isinstance(colour, str) else COLOURS[colour % len(COLOURS)]


def packed(values: ArrayLike, dtype: str) -> str:
    """An array's bytes as text, which a typed array in the browser reads back."""
    return base64.b64encode(np.ascontiguousarray(values, f"<{dtype}").data).decode()


def _series(x: ArrayLike, y: ArrayLike, name: str) -> Series:
    return {"x": np.asarray(x), "y": np.asarray(y), "name": name, "showlegend": bool(name)}


def _merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        both_nest = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        merged[key] = _merged(base[key], value) if both_nest else value
    return merged


def _encoded(value: Any) -> Any:
    """JSON data. Plotly reads tags and links in any text, so text is escaped."""
    if isinstance(value, str):
        return html.escape(value, quote=False)
    if isinstance(value, Mapping):
        return {k: v if k == "hovertemplate" else _encoded(v) for k, v in value.items()}
    if isinstance(value, list | tuple):
        return [_encoded(item) for item in value]
    if hasattr(value, "__array__"):
        return _encoded_array(np.asarray(value))
    return None if isinstance(value, float) and not np.isfinite(value) else value


def _encoded_array(array: np.ndarray) -> Any:
    if array.dtype.kind != "f" or array.size < 50:
        return _encoded((array.astype(str) if array.dtype.kind in "SMm" else array).tolist())
    finite = array[np.isfinite(array)]
    largest, extent = (np.abs(finite).max(), np.ptp(finite)) if finite.size else (1, 1)
    dtype = "f4" if 1e-30 < largest < min(1e30, 100 * extent) else "f8"
    return {"dtype": dtype, "bdata": packed(array, dtype), "shape": ",".join(map(str, array.shape))}
