"""The page of a heart's conduction, as fitted to its ECG."""

import xarray as xr

from cardiuq.conduction.result import Conduction
from cardiuq.core.errors import listing
from cardiuq.report.blocks import Block, Facts, Page, Row, Section, Table, Text, number, with_units
from cardiuq.report.calibration.patient import patient_sections
from cardiuq.report.ecg_paper import ecg_paper
from cardiuq.report.figures import Colour, Figure, heatmap, points
from cardiuq.report.maps import Fields, Maps

_MOST_MAPS = 3
_FEATURES = {"qrs_duration": ("QRS duration", " ms"), "axis": ("Axis", "°")}


def page(fit: Conduction) -> Page:
    sections = [
        Section("ECG", *_ecg_blocks(fit)),
        Section("Activation", *_activation_blocks(fit)),
        *patient_sections(fit),
        Section("Observability", *_observability_blocks(fit)),
    ]
    return Page("Conduction from the 12-lead ECG", sections, Facts(facts(fit)), headline(fit))


def headline(fit: Conduction) -> str:
    if not fit.success:
        return "No diffusivities within the ranges reproduce this ECG. The closest fit is shown."
    text = "The simulated QRS duration and axis meet the measured ones."
    if not fit.has_posterior:
        return text
    return f"{text} The ECG determines {listing(fit.identified) or 'no parameter by itself'}."


def facts(fit: Conduction) -> dict[str, str]:
    table = fit.measurements
    found = {
        f"{title}, fitted / measured": f"{table.fitted[name]:.0f} / {table.target[name]:.0f}{unit}"
        for name, (title, unit) in _FEATURES.items()
    }
    return found | {
        "Mean correlation": f"{float(fit.correlations.mean()):.2f}",
        "Runs to prepare, then fit": f"{number(fit.info['preparing_runs'])} + {fit.n_runs}",
    }


def _ecg_blocks(fit: Conduction) -> list[Block]:
    limbs, chest = (number(gain, 2) for gain in fit.info["gains"])
    beats = fit.info["beats"]
    caption = (
        f"The measured complex is {'one beat' if beats == 1 else f'the mean of {beats} beats'}. "
        f"The simulated one is aligned to it, and scaled by {limbs} in the limb leads and by "
        f"{chest} in the chest leads."
    )
    drawn: dict[str, tuple[xr.DataArray, Colour]] = {
        "measured": (fit.ecg["measured"], "#1c2630"),
        "simulated": (fit.ecg["simulated"], 0),
    }
    correlations = fit.correlations
    row = ["Correlation", *(f"{value:.2f}" for value in correlations.values)]
    return [ecg_paper(drawn, caption), Table(["Lead", *correlations["lead"].values], [row])]


def _activation_blocks(fit: Conduction) -> list[Block]:
    heart, origins = fit.groups["heart"], fit.groups["origins"]
    _, inferior, base = heart["frame"].values
    kinds, places = origins["kind"].values, origins["position"].values
    names = [f"{kind[0].upper()}{(kinds[: n + 1] == kind).sum()}" for n, kind in enumerate(kinds)]
    markers = dict(zip(names, places, strict=True))
    maps = [
        Maps(
            Fields(heart, {title: fit.activation}, "activation (ms)", "time", markers=sites),
            view=view,
        )
        for title, view, sites in (
            ("From the front", -inferior, None),
            ("Into the cavities", base, markers),
        )
    ]
    rows = zip(names, kinds, *places.T, origins["onset"].values, strict=True)
    header = ["Origin", "Kind", "x (mm)", "y (mm)", "z (mm)", "Delay (ms)"]
    return [Row(*maps), Table(header, rows)]


def _observability_blocks(fit: Conduction) -> list[Block]:
    maps, measured = fit.observability, fit.measurements["target"]
    duration, axis = (maps[name] for name in _FEATURES)
    middle = float(axis.mean())
    turned = middle + (measured["axis"] - middle + 180) % 360 - 180
    figures = [
        Figure(
            [
                heatmap(
                    100 * shares.transpose(*reversed(_FEATURES)), duration, axis, "%", (0, 100)
                ),
                points(
                    [measured["qrs_duration"]],
                    [turned],
                    colour=1,
                    marker={"size": 11, "opacity": 1},
                ),
            ],
            with_units("QRS duration", duration),
            with_units("axis", axis),
            str(shares["parameter"].item()),
            height=300,
        )
        for shares in maps["remaining"][:_MOST_MAPS]
    ]
    text = (
        "The sd of the parameters that give the same two features on this heart, as a share of the "
        "prior's. Dark is well determined, blank is out of reach, and the dot is this ECG."
    )
    return [Text(text), Row(*figures, width=300)]
