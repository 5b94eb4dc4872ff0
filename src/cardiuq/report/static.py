"""Every plot of a report as a Matplotlib figure."""

import io
import itertools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import matplotlib.figure
from matplotlib import rc_context
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from cardiuq.core.errors import unknown_name
from cardiuq.core.result import Result
from cardiuq.report.blocks import Block, Choice, Details, Row, Section
from cardiuq.report.figures import COLOURS, Figure
from cardiuq.report.maps import Maps
from cardiuq.report.page import page_of
from cardiuq.report.static_charts import draw_chart
from cardiuq.report.static_maps import draw_fields
from cardiuq.report.traces import Panels

Plot = Figure | Panels | Maps
_PIXELS_PER_INCH = 90
# Labels hold users' names, in which a dollar sign is no formula.
_STYLE: Any = {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}


class Picture(matplotlib.figure.Figure):
    """A figure that a notebook shows whether or not pyplot is in use."""

    def _repr_png_(self) -> bytes:
        file = io.BytesIO()
        self.savefig(file, format="png", dpi=_PIXELS_PER_INCH)
        return file.getvalue()


class Figures(Mapping[str, matplotlib.figure.Figure]):
    """The plots of a result's report, by name. Each is drawn anew when it is asked for."""

    def __init__(self, result: Result):
        self._plots: dict[str, Plot] = {}
        for name, plot in _plots(page_of(result).sections, ()):
            numbered = (f"{name} ({count})" for count in itertools.count(2))
            free = next(n for n in itertools.chain([name], numbered) if n not in self._plots)
            self._plots[free] = plot

    def __getitem__(self, name: str) -> matplotlib.figure.Figure:
        if name not in self:
            raise KeyError(str(unknown_name("figure", name, self)))
        return draw(self._plots[name])

    def __contains__(self, name: object) -> bool:
        return name in self._plots

    def __iter__(self) -> Iterator[str]:
        return iter(self._plots)

    def __len__(self) -> int:
        return len(self._plots)

    def __repr__(self) -> str:
        return "\n  ".join(["Figures:", *map(repr, self)])


def _plots(blocks: Iterable[Block], path: tuple[str, ...]) -> Iterator[tuple[str, Plot]]:
    """Each plot, named by the headings above it and its own title."""
    for block in blocks:
        if isinstance(block, Figure | Panels | Maps):
            yield ": ".join(dict.fromkeys(filter(None, [*path, block.title]))), block
        elif isinstance(block, Choice):
            for option, shown in block.options.items():
                yield from _plots(shown, (option,))
        elif isinstance(block, Section):
            yield from _plots(block.blocks, (*path, block.title))
        elif isinstance(block, Row | Details):
            yield from _plots(block.blocks, path)


def draw(plot: Plot) -> Picture:
    with rc_context(_STYLE):
        if isinstance(plot, Maps):
            return _maps(plot)
        return _panels(plot) if isinstance(plot, Panels) else _chart(plot)


def _picture(width: float, height: float) -> Picture:
    return Picture((width, height), layout=ConstrainedLayoutEngine(h_pad=0.12))


def _chart(chart: Figure) -> Picture:
    figure = _picture(6.4, 0.4 + chart.height / _PIXELS_PER_INCH)
    axes = figure.add_subplot()
    draw_chart(axes, chart)
    if chart.layout.get("showlegend", True) and axes.get_legend_handles_labels()[0]:
        figure.legend(loc="outside lower center", ncols=4, frameon=False)
    return figure


def _panels(panels: Panels) -> Picture:
    rows = -(-len(panels.figures) // panels.columns)
    height = rows * panels.figures[0].height / _PIXELS_PER_INCH
    figure = _picture(max(6.4, 3 * panels.columns), height)
    for place, chart in enumerate(panels.figures, 1):
        draw_chart(figure.add_subplot(rows, panels.columns, place), chart)
    samples = {
        "line": Line2D([], [], color=COLOURS[0]),
        "band": Patch(color=COLOURS[0], alpha=0.25),
        "measured": Line2D([], [], color=COLOURS[1]),
    }
    if panels.key:
        handles, names = [samples[style] for style in panels.key], list(panels.key.values())
        figure.legend(handles, names, loc="outside lower center", ncols=3, frameon=False)
    return figure


def _maps(maps: Maps) -> Picture:
    columns = [fields.columns for fields in maps.fields]
    rows = max(-(-len(fields.values) // fields.columns) for fields in maps.fields)
    figure = _picture(2.8 * sum(columns), 3 * rows + 0.9)
    parts = figure.subfigures(1, len(columns), width_ratios=columns, squeeze=False)[0]
    for part, fields in zip(parts, maps.fields, strict=True):
        draw_fields(part, fields, maps)
    return figure
