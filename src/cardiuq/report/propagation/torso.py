"""The sections for an ECG: maps on the torso, then traces."""

import numpy as np
import xarray as xr

from cardiuq.report.blocks import Block, Section, number
from cardiuq.report.maps import Fields, Maps, front_view
from cardiuq.report.propagation.findings import Finding
from cardiuq.report.propagation.spread import along, centre_name, row_traces
from cardiuq.report.traces import leads_to_show

_MOST_MAPS = 12


def is_ecg(finding: Finding) -> bool:
    return set(finding.dims) == {"lead", "time"}


def ecg_sections(finding: Finding) -> list[Section]:
    by_lead = finding.study.pooled("time")
    torso = finding.study.groups.get("torso")
    mapped = torso is not None and torso.sizes.get("lead") == finding.centre.sizes["lead"]
    rows, markers = leads_to_show(by_lead.std, torso if mapped else None)
    caption = "" if len(rows) == by_lead.std.size else "Leads with a large sd that lie far apart."
    pins = " They are pinned on the map of the sd." if mapped and caption else ""
    return [
        Section("Where on the torso", *(_maps(finding, markers) if mapped else [])),
        Section("ECG traces", row_traces(finding, "lead", rows, caption + pins)),
        Section("Through the beat", *([_film(finding)] if mapped else []), *along(finding, "time")),
    ]


def _maps(finding: Finding, markers: dict[str, xr.DataArray]) -> list[Block]:
    torso, by_lead = finding.study.groups["torso"], finding.study.pooled("time")
    sites = torso["lead_points"]
    view = front_view(torso, finding.study.groups.get("heart"))
    std = by_lead.std
    signal = np.sqrt((finding.centre**2).mean("time"))
    size = Maps(
        Fields(
            torso,
            {"Standard deviation": std},
            finding.label("sd"),
            "heat",
            (0, std.max()),
            sites,
            markers,
        ),
        Fields(
            torso,
            {"The signal itself": signal},
            finding.label("root mean square"),
            "heat",
            (0, signal.max()),
            sites,
        ),
        view=view,
        caption="Both are root mean squares over time. Point at a map to read a value.",
    )
    if not finding.ranking:
        return [size]
    names, label = finding.ranking.names[:_MOST_MAPS], finding.ranking.label
    if finding.index:
        shares = getattr(by_lead, finding.index)
        caption = f"Each parameter's {label}, averaged over time with the variance as weight."
    else:
        shares = np.sqrt((finding.swings**2).mean("time"))
        caption = "How far each parameter alone moves the signal, as a root mean square over time."
    by_name = {name: shares.sel(parameter=name) for name in names}
    values = {f"{name} (up to {number(v.max(), 2)})": v for name, v in by_name.items()}
    fields = Fields(torso, values, label, limits=(0, shares.max()), sites=sites)
    return [size, Maps(fields, view=view, caption=f"{caption} All maps share one colour scale.")]


def _film(finding: Finding) -> Maps:
    torso = finding.study.groups["torso"]
    sites = torso["lead_points"]
    mean, std = (part.transpose("lead", "time") for part in (finding.centre, finding.std))
    return Maps(
        Fields(
            torso,
            {centre_name(finding).capitalize(): mean},
            finding.label(),
            "diverging",
            sites=sites,
        ),
        Fields(
            torso, {"Standard deviation": std}, finding.label("sd"), "heat", (0, std.max()), sites
        ),
        times=mean["time"],
        start=int(np.argmax((std**2).sum("lead").values)),
        view=front_view(torso, finding.study.groups.get("heart")),
        caption="It starts at the most uncertain instant.",
    )
