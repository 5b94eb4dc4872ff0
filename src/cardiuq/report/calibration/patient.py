"""One patient's fit, intervals and beat."""

from itertools import combinations

import numpy as np

from cardiuq.calibration.calibration import Calibration
from cardiuq.calibration.identifiability import DETERMINED
from cardiuq.core.outputs import Layout
from cardiuq.report.blocks import Block, Row, Section, Table, Text, with_units
from cardiuq.report.figures import GREY, Figure, band, bars, line, points

_MOST_ROWS, _MOST_ARRAYS, _MOST_PAIRS = 30, 4, 6
_DRAWN_SAMPLES, _DRAWN_TIMES = 500, 200


def patient_sections(fit: Calibration) -> list[Section]:
    return [
        Section("Fit", *fit_blocks(fit)),
        Section("Beat", *beat_blocks(fit)),
        Section("Parameters", *parameter_blocks(fit)),
        Section("Posterior", *_posterior_blocks(fit)),
        Section("Runs", *_run_blocks(fit)),
    ]


def fit_blocks(fit: Calibration) -> list[Block]:
    """A table of the single measurements, and a chart of each array."""
    table, layout = fit.measurements, Layout.from_json(fit.info["layout"])
    arrays = [output for output in layout.outputs if np.prod(output.shape) > _MOST_ROWS / 3]
    blocks: list[Block] = []
    for output in arrays[:_MOST_ARRAYS]:
        part = table.iloc[layout.slices[output.name]]
        axis = output.coords.get(output.dims[0]) if len(output.dims) == 1 else None
        if axis is not None and axis.dtype.kind in "iuf":
            at, title = axis.values, with_units(output.dims[0], axis)
        else:
            at, title = np.arange(len(part)), f"position along {' and '.join(output.dims)}"
        target, reach = part["target"].to_numpy(), part["tolerance"].to_numpy()
        seen = ~np.isnan(target)
        series = [
            band(at[seen], (target - reach)[seen], (target + reach)[seen], "tolerance", GREY),
            line(at, target, "measured", 6),
            line(at, part["fitted"], "fitted"),
        ]
        blocks.append(Figure(series, title, with_units(output.name, part["units"].iloc[0])))
    names = {output.name for output in arrays}
    single = table[[label.partition("[")[0] not in names for label in table.index]]
    rows = [
        (name, r.units, r.target, r.tolerance, r.fitted, _share(r.misfit), _met(r.misfit))
        for name, r in single.head(_MOST_ROWS).iterrows()
    ]
    header = ["Measurement", "Units", "Target", "Tolerance", "Fitted", "Off by", "Met"]
    return (
        [Table(header, rows, "The fitted values are those of a true run.")] if rows else []
    ) + blocks


def _share(misfit: float) -> str:
    return "" if np.isnan(misfit) else f"{round(misfit, 2) + 0:+.2f} tolerances"


def _met(misfit: float) -> str:
    return "not measured" if np.isnan(misfit) else "yes" if abs(misfit) <= 1 else "NO"


def beat_blocks(fit: Calibration) -> list[Block]:
    """The pressure-volume loop and the pressures, if the model is a circulation."""
    traces = fit.groups.get("traces")
    if traces is None or "left_ventricle_volume" not in traces:
        return []
    traces = traces.isel(time=slice(None, None, max(traces.sizes["time"] // _DRAWN_TIMES, 1)))
    time, volume, pressure = (
        traces[name].values for name in ("time", "left_ventricle_volume", "left_ventricle_pressure")
    )
    targets = fit.measurements["target"].dropna()
    loop = [line(np.append(volume, volume[0]), np.append(pressure, pressure[0]), "fitted")]
    for n, target in enumerate(targets.filter(["edv", "esv"])):
        name = "" if n else "measured volumes"
        loop.append(line([target] * 2, [0, pressure.max()], name, GREY, "dash"))
    waves = [
        line(time, pressure, "ventricle"),
        line(time, traces["aortic_pressure"], "aorta", 1),
        line(time, traces["left_atrium_pressure"], "atrium", 2),
    ]
    for n, target in enumerate(targets.filter(["systolic_pressure", "diastolic_pressure"])):
        waves.append(line(time[[0, -1]], [target] * 2, "" if n else "measured", GREY, "dash"))
    y = "pressure (mmHg)"
    return [
        Row(
            Figure(loop, "left ventricular volume (mL)", y, "Pressure-volume loop"),
            Figure(waves, "time (ms)", y, "Left heart"),
        )
    ]


def parameter_blocks(fit: Calibration) -> list[Block]:
    def finding(name: object, remaining: float) -> str:
        if name in fit.info["known"]:
            return "known"
        if np.isnan(remaining):
            return ""
        return f"{'determined' if name in fit.identified else 'not determined'} ({remaining:.0%})"

    rows = [
        (name, r.units, r.fitted, r["median"], r.lower, r.upper, finding(name, r.remaining))
        for name, r in fit.summary().iterrows()
    ]
    header = ["Parameter", "Units", "Fitted", "Median", "90% from", "to", "By the data"]
    if not fit.has_posterior:
        return [Table(header[:3], [row[:3] for row in rows], "There is no posterior.")]
    caption = (
        "The fitted values are one set that meets the targets; the intervals cover all that could. "
        f"In brackets is the share of the prior's sd that is left: under {DETERMINED:.0%} counts."
    )
    return [Table(header, rows, caption)]


def _posterior_blocks(fit: Calibration) -> list[Block]:
    if not fit.has_posterior:
        return []
    remaining = fit.summary()["remaining"].dropna()
    columns = {name: fit.samples[name].values for name in remaining.index}
    titles = {name: with_units(name, fit.samples[name]) for name in columns}
    spread = bars(remaining.index, 100 * remaining)
    height = 90 + 24 * len(columns)
    blocks: list[Block] = [
        Figure([spread], "share of the prior's sd that is left (%)", height=height)
    ]
    pairs = sorted(
        combinations(columns, 2),
        key=lambda p: -abs(np.corrcoef(columns[p[0]], columns[p[1]])[0, 1]),
    )
    clouds = []
    for x, y in pairs[:_MOST_PAIRS]:
        faint = {"size": 4, "opacity": 0.4}
        draws = points(columns[x][:_DRAWN_SAMPLES], columns[y][:_DRAWN_SAMPLES], marker=faint)
        fitted = points([fit.parameters[x]], [fit.parameters[y]], colour=1, marker={"size": 11})
        clouds.append(Figure([draws, fitted], titles[x], titles[y], height=280))
    if clouds:
        text = "Draws for the pairs that trade off most. The large dot is the fitted run."
        blocks += [Text(text), Row(*clouds, width=300)]
    return blocks


def _run_blocks(fit: Calibration) -> list[Block]:
    largest = fit.groups["runs"]["largest_misfit"].values
    if len(largest) < 2:
        return []
    count = np.arange(1, len(largest) + 1)
    series = [
        points(count, largest, "true run"),
        line(count[[0, -1]], [1, 1], "fits below", GREY, "dash"),
    ]
    caption = "Runs after the first fit serve the posterior." * bool(
        fit.n_runs > fit.data["runs_to_fit"]
    )
    layout = {"yaxis": {"type": "log"}}
    return [Figure(series, "run", "largest misfit (tolerances)", caption=caption, layout=layout)]
