"""How uncertain an output is: a number, a series, or a field without a mesh."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from cardiuq.report.blocks import Block, Row, Table
from cardiuq.report.figures import Figure, band, css, heatmap, line
from cardiuq.report.propagation.findings import INDICES, Finding
from cardiuq.report.traces import Trace, spread, traces

MOST_POINTS = 1000
_MOST_CURVES = 8
_MOST_CELLS = 160
_DRAWS = 2000
_QUANTILES = {
    0.025: "2.5% quantile",
    0.25: "lower quartile",
    0.5: "median",
    0.75: "upper quartile",
    0.975: "97.5% quantile",
}


def spread_blocks(finding: Finding) -> list[Block]:
    if not finding.dims:
        return _number(finding)
    return _series(finding) if len(finding.dims) == 1 else _field(finding)


def thinned(size: int, most: int) -> slice:
    return slice(None, None, -(-size // most))


def _number(finding: Finding) -> list[Block]:
    if finding.screened:
        return []
    study, rounded = finding.study, finding.rounded
    rows = [
        [name, rounded(value, 4), " to ".join(rounded(end, 4) for end in study.interval(key))]
        for name, key, value in [("mean", "mean", finding.centre), ("sd", "std", finding.std)]
    ]
    evenly = (np.arange(_DRAWS) + 0.5) / _DRAWS
    stated, draws = np.split(study.quantile([*_QUANTILES, *evenly]).values, [len(_QUANTILES)])
    for name, value in zip(_QUANTILES.values(), stated, strict=True):
        rows.append([name, rounded(value), ""])
    table = Table(["Statistic", finding.label("Value"), "95% interval of the estimate"], rows)
    shown = draws[_DRAWS // 500 : -_DRAWS // 500]
    if not np.ptp(shown) > 1e-12 * abs(stated[2]):
        return [table]
    counts, edges = np.histogram(shown, 40)
    middles, shares = (edges[1:] + edges[:-1]) / 2, 100 * counts / _DRAWS
    central = (edges[1:] >= stated[0]) & (edges[:-1] <= stated[-1])
    series = [
        {"type": "bar", "x": middles[part], "y": shares[part], "width": edges[1] - edges[0]}
        | {"name": name, "marker": {"color": css(colour)}}
        for name, part, colour in [("central 95%", central, 0), ("tails", ~central, 5)]
    ]
    layout = {"barmode": "overlay"}
    return [
        Row(Figure(series, finding.label(), "probability (%)", height=280, layout=layout), table)
    ]


def _series(finding: Finding) -> list[Block]:
    (dim,) = finding.dims
    step = thinned(finding.centre.size, MOST_POINTS)
    shown = Finding(finding.name, finding.study.isel({dim: step}))
    lower, upper, name = limits(shown)
    x = finding.labels(dim, step)
    figure = Figure(
        [band(x, lower, upper, name), line(x, shown.centre, centre_name(finding))],
        finding.axis(dim),
        finding.label(),
        height=340,
    )
    return [figure, *along(finding, dim)]


def limits(finding: Finding) -> tuple[xr.DataArray, xr.DataArray, str]:
    """The band around the output's centre, and its name."""
    if finding.screened:
        ranges, others = finding.study.ranges, ["parameter", "end"]
        lower, upper = (
            np.fmin(ranges.min(others), finding.centre),
            np.fmax(ranges.max(others), finding.centre),
        )
        return lower, upper, "range of the runs"
    return (*finding.study.band(0.95), "central 95% band")


def centre_name(finding: Finding) -> str:
    return "at the medians" if finding.screened else "mean"


def along(finding: Finding, dim: str) -> list[Block]:
    """The sd and the parameters' shares along one dimension, pooled over the others."""
    others = [other for other in finding.dims if other != dim]
    pooled = finding.study.pooled(*others) if others else finding.study
    step = {dim: thinned(finding.centre.sizes[dim], MOST_POINTS)}
    x, std = finding.labels(dim, step[dim]), pooled.std.isel(step)
    over = f", pooled over {' and '.join(others)}" if others else ""
    figures = [
        Figure(
            [line(x, std, colour=6)],
            finding.axis(dim),
            finding.label("sd"),
            f"Standard deviation{over}",
            height=300,
        )
    ]
    if finding.index and finding.ranking:
        shares = getattr(pooled, finding.index).isel(step).where(std > 0.01 * std.max())
        curves = [
            line(x, shares.sel(parameter=name), name, colour)
            for colour, name in enumerate(finding.ranking.names[:_MOST_CURVES])
        ]
        label = INDICES[finding.index]
        caption = (
            "Blank where the sd is below 1% of its largest value." if shares.isnull().any() else ""
        )
        layout = {"yaxis": {"range": [0, 1.02]}}
        figures.append(
            Figure(
                curves,
                finding.axis(dim),
                label,
                f"Each parameter's share{over}",
                caption,
                300,
                layout,
            )
        )
    return [Row(*figures)]


def _field(finding: Finding) -> list[Block]:
    across = "time" if "time" in finding.dims else finding.dims[-1]
    down, *rest = [dim for dim in finding.dims if dim != across]
    pooled = finding.study.pooled(*rest) if rest else finding.study
    step = {dim: thinned(finding.centre.sizes[dim], _MOST_CELLS) for dim in (down, across)}

    def picture(values: xr.DataArray, title: str, label: str, top: float | None = None) -> Figure:
        cells = values.isel(step).transpose(down, across)
        scale = None if top is None else (0, top)
        x, y = (finding.labels(dim, step[dim]) for dim in (across, down))
        series = heatmap(cells, x, y, label, scale)
        return Figure([series], finding.axis(across), finding.axis(down), title, height=280)

    over = f", over {' and '.join(rest)}" if rest else ""
    blocks: list[Block] = [
        Row(
            picture(
                finding.centre.mean(rest), centre_name(finding).capitalize() + over, finding.label()
            ),
            picture(pooled.std, f"Standard deviation{over}", finding.label("sd")),
        )
    ]
    if finding.index and finding.ranking:
        shares, label = getattr(pooled, finding.index), INDICES[finding.index]
        top = float(shares.max())
        names = finding.ranking.names[:6]
        blocks.append(
            Row(*(picture(shares.sel(parameter=n), n, label, top) for n in names), width=330)
        )
    if not rest:
        weight = np.sqrt((finding.std**2).mean(across).values)
        rows = spread(np.arange(len(weight))[:, None], weight, 12 if len(weight) <= 12 else 8)
        blocks.append(row_traces(finding, down, sorted(rows)))
    return blocks + along(finding, across)


def row_traces(finding: Finding, dim: str, rows: Sequence[int], caption: str = "") -> Block:
    """Some rows of a field of two dimensions, each with its band."""
    (across,) = set(finding.dims) - {dim}
    step = thinned(finding.centre.sizes[across], MOST_POINTS)
    shown = Finding(finding.name, finding.study.isel({dim: list(rows), across: step}))
    lower, upper, name = limits(shown)
    signals = {
        row_name(finding, dim, row): Trace(
            *(part.isel({dim: i}) for part in (shown.centre, lower, upper))
        )
        for i, row in enumerate(rows)
    }
    names = (centre_name(finding), name, "")
    return traces(
        signals, finding.labels(across, step), finding.axis(across), finding.label(), names, caption
    )


def row_name(finding: Finding, dim: str, row: int) -> str:
    label = finding.labels(dim)[row]
    return label if isinstance(label, str) else finding.position(dim, row)
