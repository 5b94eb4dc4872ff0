"""The sections [heart], [torso] and [recording], which every kind of study shares.

Readers and geometry are imported on loading, so that studies without a torso don't wait for them.
"""

from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import numpy as np
from pydantic import (
    Field,
    PlainValidator,
    PositiveFloat,
    TypeAdapter,
    ValidationInfo,
    model_validator,
)

from cardiuq.cli.study_file import InputPath, KeyFault, Section
from cardiuq.core.errors import InputError, unknown_name

if TYPE_CHECKING:
    import xarray as xr

    from cardiuq.geometry.phantom import Phantom
    from cardiuq.geometry.surface import Surface
    from cardiuq.geometry.torso import Torso
    from cardiuq.signals.recording import Recording

Point = tuple[float, float, float]
_HIGHEST_PHANTOM_RATE = 10_000
_RATE_AND_UNITS = ("rate", "units")
_PHANTOM_ELECTRODES = {"vest": "vest", "12-lead": "ecg_electrodes"}


@cache
def phantom() -> "Phantom":
    from cardiuq.geometry.phantom import Phantom

    return Phantom()


class FileSection(Section):
    """Data in a file. `variable` picks one of several candidates in it."""

    file: InputPath
    variable: str | None = None
    units: str | None = None


class DataSection(Section):
    """Data in a file, or else the phantom's."""

    file: InputPath | None = None
    variable: str | None = None
    """Which of several candidates in the file."""
    units: str | None = None
    """Of the file: mm, cm or m for a mesh, and V, mV or uV for signals."""
    phantom: bool = False
    """Use the built-in phantom in place of a file."""

    @model_validator(mode="after")
    def _need_one_source(self) -> Self:
        if not self.phantom and not self.file:
            raise InputError('Add file = "...", or phantom = true for the built-in phantom.')
        if self.phantom and (self.file or self.variable or self.units):
            raise KeyFault("phantom", "Remove this line to use a file, its variable and units.")
        return self


class MeshSection(DataSection):
    """`triangles` is a second file, for meshes that are stored as two tables."""

    triangles: InputPath | None = None

    def _read(self) -> "Surface":
        from cardiuq.io.meshes import read_surface

        assert self.file
        return read_surface(self.file, self.units, self.variable, triangles=self.triangles)

    def _in_millimetres(self, points: Any) -> Any:
        """Positions are typed in the mesh's own unit."""
        from cardiuq.geometry.surface import millimetres

        return np.multiply(points, millimetres(self._own_units()))

    def _own_units(self) -> str | None:
        return self.units or (self._read().units if self.file else None)


class HeartSection(MeshSection):
    """The heart's surface."""

    centre: Point | None = None
    """The heart turns about this point, in the mesh's units. Estimated if left out."""
    septal_axis: Point | None = None
    """The heart rolls about this direction. Estimated if left out."""

    def load(self) -> "Surface":
        return phantom().heart if self.phantom else self._read()

    def frame(self) -> dict[str, Any]:
        """The keywords `centre` and `septal_axis`. None leaves one to be estimated."""
        centre = None if self.centre is None else self._in_millimetres(self.centre)
        stated = {"centre": centre, "septal_axis": self.septal_axis}
        if self.phantom:
            return {k: getattr(phantom(), k) if v is None else v for k, v in stated.items()}
        return stated


class SourceKeys(Section):
    """Keys of a [model] that say whether [recording] holds surface or transmembrane potentials."""

    source: Literal["potentials", "double-layer"] = "potentials"
    intracellular_conductivity: PositiveFloat = 0.08

    def source_on(self, heart: "Surface") -> Any:
        from cardiuq.physics.sources import DoubleLayer

        if self.source == "potentials":
            return heart
        return DoubleLayer(heart, self.intracellular_conductivity)


class OrganSection(MeshSection):
    conductivity: PositiveFloat

    def load(self) -> "Surface":
        return phantom().lungs if self.phantom else self._read()


def _electrodes(stated: Any, info: ValidationInfo) -> Any:
    if isinstance(stated, str):
        if stated in _PHANTOM_ELECTRODES and info.data.get("phantom"):
            return stated
        if info.data.get("phantom"):
            raise unknown_name("set of electrodes", stated, _PHANTOM_ELECTRODES)
        stated = {"file": stated}
    if isinstance(stated, dict) and "file" in stated:
        return FileSection.model_validate(stated, context=info.context)
    places = list(stated.values()) if isinstance(stated, dict) else stated
    try:
        TypeAdapter(list[int] | list[Point]).validate_python(places)
    except ValueError:
        raise InputError(
            "Give a file, a list of node numbers, a list of positions [x, y, z], or a table that "
            "gives each name a node, or each name a position."
        ) from None
    return stated


class LeadKeys(Section):
    bad_leads: tuple[int | str, ...] = ()
    """Leads without a usable signal, by name or number."""
    first_node: Literal[0, 1] | None = None
    """Whether this table's node and lead numbers count from 0, the default, or from 1."""

    def _from_zero(self, lead: int | str) -> int | str:
        if isinstance(lead, str):
            return lead
        first = self.first_node or 0
        if lead < first:
            raise InputError(f"Nodes and leads count from {first} here, so {lead} is none of them.")
        return lead - first


class TorsoSection(LeadKeys, MeshSection):
    """The body's surface, with its organs and electrodes."""

    conductivity: PositiveFloat = 0.2
    """S/m, between the organs."""
    organs: dict[str, OrganSection] = Field(default_factory=dict)
    electrodes: Annotated[Any, PlainValidator(_electrodes)] = None
    """A file, node numbers or positions, or a table that names either. By default, all nodes."""
    reference: str | int = "mean"
    """One of "mean", "wilson" and "12-lead", or one lead."""

    def surface(self) -> "Surface":
        return phantom().skin if self.phantom else self._read()

    def load(self) -> "Torso":
        from cardiuq.geometry.torso import Torso

        organs = {name: (organ.load(), organ.conductivity) for name, organ in self.organs.items()}
        return Torso(
            self.surface(), organs=organs or None, conductivity=self.conductivity, **self.leads()
        )

    def leads(self) -> dict[str, Any]:
        """The keywords `electrodes` and `bad_leads` of a torso."""
        bad = [self._from_zero(lead) for lead in self.bad_leads]
        return {"electrodes": self._electrode_places(), "bad_leads": bad}

    @property
    def reference_lead(self) -> Any:
        """`reference`, as the models take it."""
        return self._from_zero(self.reference)

    def _electrode_places(self) -> Any:
        stated = self.electrodes
        if isinstance(stated, str):
            return getattr(phantom(), _PHANTOM_ELECTRODES[stated])
        if isinstance(stated, FileSection):
            return self._read_electrodes(stated)
        if stated is None:
            return None
        places = list(stated.values()) if isinstance(stated, dict) else stated
        if np.ndim(places) == 2:
            places = self._in_millimetres(places)
        else:
            places = [self._from_zero(node) for node in places]
        return dict(zip(stated, places, strict=True)) if isinstance(stated, dict) else places

    def _read_electrodes(self, source: FileSection) -> Any:
        from cardiuq.io.meshes import read_electrodes

        keys: dict[str, Any] = {"first": self.first_node, "default_units": self.units}
        return read_electrodes(source.file, source.units, source.variable, **keys).placement


class RecordingSection(LeadKeys, DataSection):
    """Signals over time."""

    rate: PositiveFloat | None = None
    """Hz. Needed if the file does not state it."""
    window: tuple[float, float] | None = None
    """The part to use, in ms from the first sample, without its end."""
    channels: list[int | str] | InputPath | None = None
    """The leads to keep, in order: their names or numbers, or a map3d .channels file."""
    time_axis: Literal[0, 1] | None = None
    """0 if the file has a row for each instant, 1 if for each lead. Needed only if ambiguous."""

    @model_validator(mode="after")
    def _check_phantom(self) -> Self:
        if self.phantom and (self.channels or self.time_axis is not None):
            raise KeyFault("phantom", "Remove this line to use a file's channels and time_axis.")
        if self.phantom and (self.rate or 0) > _HIGHEST_PHANTOM_RATE:
            raise KeyFault("rate", f"Give the phantom at most {_HIGHEST_PHANTOM_RATE} Hz.")
        return self

    def load(
        self, rows: int | None = None, dim: str = "node", needs: tuple[str, ...] = _RATE_AND_UNITS
    ) -> "xr.DataArray":
        """Potentials by `dim` and time, which counts from the start of the whole recording."""
        recording = self._whole(rows, needs)
        signals = recording.to_xarray()
        if recording.bad:
            signals.coords["bad"] = "lead", np.isin(range(len(signals)), recording.bad)
        signals = signals.isel(time=self._inside(signals["time"].values))
        return signals if dim == "lead" else signals.drop_vars("lead").rename(lead=dim)

    def read(
        self, rows: int | None = None, needs: tuple[str, ...] = _RATE_AND_UNITS
    ) -> "Recording":
        """The window, with its leads' names and marks. `rows` settles how signals are stored."""
        recording = self._whole(rows, needs)
        inside = self._inside(recording.time)
        return recording.window(inside.start, inside.stop)

    def _whole(self, rows: int | None, needs: tuple[str, ...]) -> "Recording":
        recording = self._stored(rows, needs)
        return replace(recording, bad=(*recording.bad, *map(self._from_zero, self.bad_leads)))

    def _stored(self, rows: int | None, needs: tuple[str, ...]) -> "Recording":
        from cardiuq.io.recordings import read_recording
        from cardiuq.signals.recording import Recording

        if self.file is None:
            rate = self.rate or 1000
            return Recording(phantom().beat(rate=rate)["potentials"].values, rate, "mV")
        channels = self.channels
        if isinstance(channels, list):
            channels = [self._from_zero(lead) for lead in channels]
        keys = self.model_dump(include={"rate", "units", "time_axis"})
        recording = read_recording(self.file, self.variable, leads=rows, channels=channels, **keys)
        stated = {"rate": (recording.rate, "1000"), "units": (recording.unit, '"mV"')}
        for key in needs:
            if stated[key][0] is None:
                raise InputError(
                    f"{self.file} doesn't state its {key}. Add a line such as "
                    f"{key} = {stated[key][1]} where the study file names it."
                )
        return recording

    def _inside(self, time: np.ndarray) -> slice:
        if self.window is None:
            return slice(0, len(time))
        first, after = np.searchsorted(time, self.window).tolist()
        if first >= after:
            raise InputError(
                f"The window from {self.window[0]:g} to {self.window[1]:g} ms holds none of the "
                f"recording, which runs from 0 to {time[-1]:g} ms. Change `window`."
            )
        return slice(first, after)
