"""The page of a forward run: the beat on heart and torso, the leads, and their fit."""

import numpy as np
import xarray as xr

from cardiuq.core.result import Result
from cardiuq.report.blocks import Block, Facts, Page, Row, Section, number, with_units
from cardiuq.report.figures import Figure, line
from cardiuq.report.maps import Fields, Maps, front_view
from cardiuq.report.traces import Trace, leads_to_show, traces


def page(run: Result) -> Page:
    potentials = run.data["potentials"]
    torso = run.groups["torso"] if "lead_points" in run.groups["torso"] else None
    rows, markers = leads_to_show(_strength(potentials, "time"), torso)
    sections = [
        Section("The beat", *_film(run, torso, markers)),
        Section("Leads", _leads(run.data, rows)),
        Section("Through the beat", *_agreement(run.data)),
    ]
    return Page("Forward run", sections, Facts(facts(run)))


def facts(run: Result) -> dict[str, str]:
    potentials = run.data["potentials"]
    found = {
        "Leads × samples": f"{potentials.sizes['lead']} × {potentials.sizes['time']}",
        "Largest potential": f"{number(abs(potentials).max())} {potentials.attrs['units']}",
    }
    if "measured" in run.data:
        found["Median correlation"] = f"{run.info['median_correlation']:.4f}"
        found["Relative error"] = number(run.info["relative_error"])
    return found


def _strength(signals: xr.DataArray, over: str) -> xr.DataArray:
    return (signals**2).mean(over) ** 0.5


def _film(run: Result, torso: xr.Dataset | None, markers: dict[str, xr.DataArray]) -> list[Block]:
    data, heart, fields = run.data, run.groups.get("heart"), []
    if heart is not None:
        label = with_units("source", data["source"])
        fields.append(Fields(heart, {"Heart": data["source"]}, label, "diverging"))
    if torso is not None:
        leads = {"Computed": data["potentials"]}
        leads |= {"Measured": data["measured"]} if "measured" in data else {}
        label = with_units("potential", data["potentials"])
        fields.append(Fields(torso, leads, label, "diverging", None, torso["lead_points"], markers))
    strength = None if torso is None else _strength(data["potentials"], "time")
    film = Maps(
        *fields,
        times=data["time"],
        start=int(np.argmax(_strength(data["potentials"], "lead").values)),
        view=front_view(run.groups["torso"], heart, strength),
        caption="It starts where the leads are strongest. The heart is not drawn to scale.",
    )
    return [film] if fields else []


def _leads(data: xr.Dataset, rows: list[int]) -> Block:
    signals = {}
    for row in rows:
        lead = data.isel(lead=row)
        name = lead["lead"].item()
        trace = Trace(lead["potentials"], measured=lead.get("measured"))
        signals[name if isinstance(name, str) else f"lead {name}"] = trace
    chosen = "Strong leads that lie far apart." if len(rows) < data.sizes["lead"] else ""
    label = with_units("potential", data["potentials"])
    return traces(
        signals, data["time"], y=label, names=("computed", "", "measured"), caption=chosen
    )


def _agreement(data: xr.Dataset) -> list[Block]:
    time, computed = data["time"], data["potentials"]
    curves = [line(time, _strength(computed, "lead"), "computed")]
    figures = []
    if "measured" in data:
        curves.append(line(time, _strength(data["measured"], "lead"), "measured", 1))
        curves.append(line(time, _strength(computed - data["measured"], "lead"), "difference", 6))
        series = [line(time, data["correlation"])]
        caption = "Across the leads, at each instant. It means little where the signal is weak."
        figures.append(
            Figure(series, "time (ms)", "correlation", "Computed with measured", caption)
        )
    label = with_units("potential", computed)
    return [Row(Figure(curves, "time (ms)", label, "Root mean square over the leads"), *figures)]
