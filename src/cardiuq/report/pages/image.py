"""The page of an image: the beat and its uncertainty, its times and origin, and the fit."""

from typing import Any

import numpy as np

from cardiuq.core.arrays import Floats
from cardiuq.reconstruction.image import Image
from cardiuq.report.blocks import Block, Facts, Page, Section, Table, number, with_units
from cardiuq.report.figures import Figure, line
from cardiuq.report.maps import Fields, Maps, front_view
from cardiuq.report.traces import Trace, leads_to_show, spread, traces

_SCORES = {
    "correlation": ("Correlation", "corr."),
    "error": ("Relative error", "error"),
    "coverage": ("Coverage", "cover"),
    "peak_coverage": ("Of the largest tenth", "peaks"),
    "width": ("Half-width / RMS", "width"),
    "activation_correlation": ("Activation's correlation", "activ."),
    "seconds": ("Seconds", "s"),
}


def page(image: Image) -> Page:
    on_mesh = "heart" in image.groups
    timed, recovered = (on_mesh and name in image.data for name in ("activation", "recovery"))
    sections = [
        Section("The beat on the heart", *([_film(image)] if on_mesh else [])),
        Section("Activation", *([_times(image, "activation")] if timed else [])),
        Section("Site of origin", *([_origin(image)] if timed else [])),
        Section("Recovery", *([_times(image, "recovery")] if recovered else [])),
        Section("Electrograms", _electrograms(image)),
        Section("Fit to the leads", *_fit(image)),
        Section("Geometry", *_geometry(image)),
        Section("Methods compared", *_comparison(image)),
    ]
    return Page("ECG imaging", sections, Facts(facts(image)))


def facts(image: Image) -> dict[str, str]:
    leads, bad = image.data.sizes["lead"], len(image.bad_leads)
    width = 1.96 * np.linalg.norm(image.std.values) / np.sqrt(image.std.size)
    unit = image.mean.attrs.get("units", "")
    found = {
        "Prior": _prior(image),
        "Leads used": f"{leads - bad} of {leads}",
        "Unexplained in the leads": f"{image.info['misfit']:.1%}",
        "Image's RMS": f"{number(_rms(image.mean.values.ravel()), 2)} {unit}".strip(),
        "95% half-width, RMS": f"{number(width, 2)} {unit}".strip(),
    }
    if "origin_probability" in image.data:
        found["Site of origin"] = f"node {image.origin}"
        found["Its 95% region"] = f"{number(image.origin_area() / 100, 2)} cm²"
    return found


def comparison_rows(image: Image, short: bool = False) -> tuple[list[str], list[list[Any]]]:
    """With `short`, as text that fits a terminal."""
    table = image.comparison
    names = [name for name in _SCORES if name in table]
    rows = [
        [method, *(f"{value:.2f}" if short else value for value in row)]
        for method, row in table[names].iterrows()
    ]
    return ["Method", *(_SCORES[name][short] for name in names)], rows


def _prior(image: Image) -> str:
    """The default's choice, or the prior's name without its settings."""
    return image.info.get("chosen_prior", "").title() or image.info["prior"].partition("(")[0]


def _rms(values: Floats) -> Floats:
    return np.sqrt(np.mean(values**2, axis=0))


def _view(image: Image) -> Any:
    """From the site of origin, which is where the eye is wanted first."""
    points = image.groups["heart"]["points"].values
    if "origin_probability" in image.data:
        return points[image.origin] - points.mean(axis=0)
    skin = image.groups.get("torso")
    return None if skin is None else front_view(skin, image.groups["heart"])


def _film(image: Image) -> Block:
    heart, label = image.groups["heart"], with_units("potential", image.mean)
    panels = {"Image": image.mean}
    if "truth" in image.groups:
        panels["Measured"] = image.groups["truth"]["potentials"]
    largest = np.quantile(abs(image.mean.values).max(axis=0), 0.98)
    return Maps(
        Fields(heart, panels, label, "diverging", (-largest, largest)),
        Fields(heart, {"95% half-width": 1.96 * image.std}, label, "heat"),
        times=image.data["time"],
        start=int(np.argmax(image.mean.values.std(axis=0))),
        view=_view(image),
        caption="Where the half-width exceeds the image, the leads cannot tell even its sign.",
    )


def _times(image: Image, name: str) -> Block:
    heart = image.groups["heart"]
    return Maps(
        Fields(heart, {name.title(): image.data[name]}, "time (ms)", "time"),
        Fields(heart, {"95% half-width": 1.96 * image.data[f"{name}_std"]}, "time (ms)", "heat"),
        view=_view(image),
        caption="The map is as smooth as the image allows, so a true line of block is blurred.",
    )


def _origin(image: Image) -> Block:
    heart, areas = image.groups["heart"], image.data["area"].values
    density = 1e4 * image.origin_probability.values / np.where(areas > 0, areas, np.nan)
    within = np.full(len(areas), np.nan)
    for level in (0.95, 0.8, 0.5):
        within[image.origin_region(level)] = 100 * level
    markers = {f"node {image.origin}": heart["points"][image.origin]}
    return Maps(
        Fields(heart, {"Probability": density}, "% per cm²", markers=markers),
        Fields(heart, {"The 50, 80 and 95% regions": within}, "level (%)", "time", (40, 100)),
        view=_view(image),
        caption="This takes the beat to begin at one place on the imaged surface.",
    )


def _electrograms(image: Image) -> Block:
    mean, truth = image.mean.values, image.groups.get("truth")
    lower, upper = (each.values for each in image.interval(0.95))
    heart = image.groups.get("heart")
    places = np.arange(len(mean))[:, None] if heart is None else heart["points"].values
    signals = {
        f"node {node}": Trace(
            mean[node],
            lower[node],
            upper[node],
            None if truth is None else truth["potentials"][node],
        )
        for node in spread(places, _rms(mean.T), 6)
    }
    label = with_units("potential", image.mean)
    caption = "Strong nodes that lie far apart."
    return traces(signals, image.data["time"], y=label, caption=caption)


def _fit(image: Image) -> list[Block]:
    used = np.isfinite(image.fitted.values[:, 0])
    data, skin = image.data[["measured", "fitted"]].isel(lead=used), image.groups.get("torso")
    measured, fitted, time = data["measured"], data["fitted"], data["time"]
    rows = leads_to_show(measured.std("time"), None if skin is None else skin.isel(lead=used))[0]
    signals = {
        f"lead {data['lead'].values[row]}": Trace(fitted[row], measured=measured[row])
        for row in rows
    }
    label = with_units("potential", image.mean)
    curves = [
        line(time, measured.values.std(axis=0), "measured", 1),
        line(time, _rms((measured - fitted).values), "unexplained", 6),
    ]
    caption = "A close fit is needed, but proves little: very different images fit equally well."
    return [
        traces(signals, time, y=label, names=("fitted", "", "measured")),
        Figure(curves, "time (ms)", label, "Root mean square over the leads", caption),
    ]


def _geometry(image: Image) -> list[Block]:
    if "geometry_estimate" not in image.data:
        return []
    caption = (
        "Moves from the given pose, and conductivities, with 95% intervals. An estimate is used "
        "only if it is larger than an uneven beat could make it."
    )
    return [Table.of(image.geometry, caption)]


def _comparison(image: Image) -> list[Block]:
    if "comparison" not in image.groups:
        return []
    caption = (
        "The correlation is in space, and the median over time. Coverage is that of the 95% "
        "intervals. All methods share the likelihood, and none sees the measured potentials."
    )
    return [Table(*comparison_rows(image), caption)]
