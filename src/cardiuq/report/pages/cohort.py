"""The page of a cohort: who was fitted, what the data determine, and each patient."""

import numpy as np
import xarray as xr

from cardiuq.calibration.cohort import Cohort
from cardiuq.report.blocks import (
    Block,
    Choice,
    Details,
    Facts,
    Page,
    Row,
    Section,
    Table,
    Text,
    number,
    with_units,
)
from cardiuq.report.calibration.patient import beat_blocks, fit_blocks, parameter_blocks
from cardiuq.report.calibration.wording import headline
from cardiuq.report.figures import GREY, Figure, line, points

# So that the page can still be mailed.
_MOST_PATIENTS, _MOST_PANELS = 200, 12


def page(cohort: Cohort) -> Page:
    data = cohort.data
    facts = {
        "Fitted": f"{int(data['success'].sum()):,} of {len(cohort):,}",
        "Runs for each patient": number(data["n_runs"].mean()),
        "Training runs": number(cohort.info.get("training_runs", 0)),
        "Method": cohort.info["method"],
    }
    sections = [
        Section("Measured and fitted", _agreement(data)),
        Section("What the data determine", *_parameters(cohort)),
        Section("Each patient", *_patients(cohort)),
        Section("All patients", Details("Outcomes and fitted values", _outcomes(cohort))),
    ]
    return Page("Calibration of a cohort", sections, Facts(facts), headline(cohort))


def _agreement(data: xr.Dataset) -> Row:
    figures, names, fits = [], data["patient"].values, data["success"].values
    for row in np.flatnonzero(data["target"].count("patient"))[:_MOST_PANELS]:
        one = data.isel(measurement=row)
        target, reach = one["target"].values, float(one["tolerance"][0])
        offsets, ends = one["misfit"].values * reach, [np.nanmin(target), np.nanmax(target)]
        series = [line(ends, [side] * 2, "", GREY, "dash") for side in (reach, -reach)]
        for chosen, colour in ((fits, 0), (~fits, 1)):
            series.append(points(target[chosen], offsets[chosen], "", colour, names[chosen]))
        units = one["measurement_units"].item()
        x, y = with_units(one["measurement"].item(), units), with_units("fitted − measured", units)
        figures.append(Figure(series, x, y, height=240))
    return Row(*figures, width=300)


def _parameters(cohort: Cohort) -> list[Block]:
    data, rows, figures = cohort.data, [], []
    for column in np.flatnonzero(data["remaining"].count("patient")):
        one = data.isel(parameter=column)
        one = one.isel(patient=one["remaining"].notnull()).sortby("median")
        name, units, count = (
            one["parameter"].item(),
            one["parameter_units"].item(),
            one.sizes["patient"],
        )
        times = sum(name in own["fit"]["identified"] for own in cohort.info["patients"].values())
        rows.append((name, f"{times} of {count}", f"{float(one['remaining'].median()):.0%}"))
        places = np.arange(1, count + 1)
        spans = np.column_stack([one["lower_90"], one["upper_90"], np.full(count, np.nan)])
        series = [
            line(places.repeat(3), spans.ravel(), "", GREY),
            points(places, one["median"], text=one["patient"].values),
        ]
        figures.append(Figure(series, "patients, in order", with_units(name, units), height=260))
    if not rows:
        return []
    return [
        Table(["Parameter", "Determined for", "Typical share of the prior's sd left"], rows),
        Text("Each patient's posterior median and 90% interval:"),
        Row(*figures[:_MOST_PANELS], width=300),
    ]


def _patients(cohort: Cohort) -> list[Block]:
    def is_fine(name: str) -> bool:
        return name in cohort.info["patients"] and cohort.info["patients"][name]["trusted"]

    shown, refused = set(sorted(cohort.ids, key=is_fine)[:_MOST_PATIENTS]), cohort.refused
    options: dict[str, list[Block]] = {}
    for name in filter(shown.__contains__, cohort.ids):
        if name in refused:
            options[f"{name}: refused"] = [Text(refused[name])]
            continue
        fit = cohort[name]
        state = (
            "cannot fit" if not fit.success else "fitted" if is_fine(name) else "fitted, with care"
        )
        reasons = map(Text, fit.verdict.reasons)
        options[f"{name}: {state}"] = [
            *beat_blocks(fit),
            *fit_blocks(fit),
            *parameter_blocks(fit),
            *reasons,
        ]
    rest = len(cohort) - len(options)
    more = f"The result holds {rest:,} more patients: cardiuq.load(path)[id].report(...) shows one."
    return [Choice("Patient", options), *([Text(more)] if rest else [])]


def _outcomes(cohort: Cohort) -> Table:
    data = cohort.data
    titles = map(with_units, data["parameter"].values, data["parameter_units"].values)
    columns = (data[name].values for name in ("patient", "success", "n_runs", "estimate"))
    rows = {
        name: [name, "fitted" if success else "cannot fit", runs, *values]
        for name, success, runs, values in zip(*columns, strict=True)
    }
    blank = [np.nan] * (data.sizes["parameter"] + 1)
    ordered = [rows.get(name, [name, "refused", *blank]) for name in cohort.ids]
    return Table(["Patient", "Outcome", "Runs", *titles], ordered)
