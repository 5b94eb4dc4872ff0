"""What the torso models share: the source's signals, and the meshes that go with a result."""

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from cardiuq.core.errors import InputError, listing
from cardiuq.geometry.torso import Torso
from cardiuq.geometry.volume_torso import VolumeTorso
from cardiuq.physics.leads import Leads
from cardiuq.physics.sources import Dipoles, Source, surface_of
from cardiuq.signals.recording import Recording

Signals = ArrayLike | xr.DataArray | Recording


def over_time(signals: Signals, rows: int, what: str, rate: float | None = None) -> xr.DataArray:
    """Signals as (row, time), with times in ms. They are turned if stored time x rows.

    Signals that carry their times keep them; otherwise `rate` is in Hz, and 1000 by default.
    """
    units, time, named = "mV", None, False
    if isinstance(signals, Recording):
        units, rate = signals.unit or units, rate or signals.rate
    elif isinstance(signals, xr.DataArray):
        units, named = signals.attrs.get("units", units), "time" in signals.dims
        if named:
            signals = signals.transpose(..., "time")
            time = signals["time"].values if "time" in signals.coords else None
    try:
        values = np.array(signals, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"The {what} must be an array of numbers.") from error
    shape = values.shape
    if values.ndim == 2 and not named and len(values) != rows:
        values = values.T
    if values.ndim < 2 or values.shape == (rows / 3, 3):
        values = values[..., None]
    if not values.size or values.size != rows * values.shape[-1]:
        raise InputError(f"The {what} have the shape {shape}, but need {rows} rows over time.")
    if time is None:
        if rate is not None and not 0 < rate < np.inf:
            raise InputError(f"The rate is {rate}. Give a positive number, in Hz.")
        time = np.arange(values.shape[-1]) * 1000 / (rate or 1000)
    coords = {"time": ("time", time, {"units": "ms"})}
    return xr.DataArray(values.reshape(rows, -1), coords, ("row", "time"), attrs={"units": units})


def source_signals(source: Source, signals: Signals, rate: float | None = None) -> xr.DataArray:
    """A source's checked values as (node, time); for dipoles, three rows of A m for each."""
    if isinstance(source, Dipoles):
        values = over_time(signals, source.positions.size, "dipole moments", rate)
        values.attrs["units"] = "A m"
    else:
        heart = surface_of(source)
        values = over_time(signals, len(heart.points), "heart's signals (one for each node)", rate)
        unused = np.setdiff1d(np.arange(len(values)), heart.used)
        values.data[unused] = np.nan_to_num(values.data[unused])
    broken = np.flatnonzero(~np.isfinite(values.data).all(axis=1))
    if broken.size:
        raise InputError(
            f"The heart's signals are not finite in rows {listing(broken)}. Interpolate them from "
            "their neighbours, or take those nodes out of the mesh."
        )
    return values.rename(row="node")


def attachments(source: Source, torso: Torso | VolumeTorso, leads: Leads) -> dict[str, xr.Dataset]:
    """The meshes with which a report draws results on `leads`."""
    skin = torso.surface.to_dataset()
    electrodes = torso.electrodes
    if np.array_equal(leads.names, electrodes.names[electrodes.good]):
        skin["lead_points"] = (
            ("lead", "xyz"),
            electrodes.positions[electrodes.good],
            {"units": "mm"},
        )
        skin.coords["lead"] = leads.names
    if isinstance(source, Dipoles):
        return {"torso": skin}
    return {"torso": skin, "heart": surface_of(source).to_dataset()}
