"""From the diffusivities of the ventricles to the 12-lead ECG."""

from collections.abc import Mapping, Sequence
from copy import copy
from numbers import Real
from typing import Any, ClassVar

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from cardiuq.core.arrays import Floats
from cardiuq.core.errors import InputError, listing, unknown_name
from cardiuq.geometry.heart_family import usual_electrodes
from cardiuq.geometry.integrals import solid_angles
from cardiuq.geometry.roots import LEFT, RIGHT, Origins, Pacing, origins
from cardiuq.geometry.surface import GeometryError, as_points
from cardiuq.geometry.torso import Torso
from cardiuq.geometry.ventricles import Ventricles
from cardiuq.geometry.volume_torso import VolumeTorso
from cardiuq.physics.activation import (
    LEAD_IN,
    Beat,
    Diffusivities,
    EikonalHeart,
    MonodomainHeart,
    Tissue,
)
from cardiuq.physics.forward import transfer_matrix
from cardiuq.physics.sources import DoubleLayer
from cardiuq.signals.leads import ELECTRODES, STANDARD_LEADS, standard_name, twelve_lead_matrix
from cardiuq.signals.qrs import Complex, find_complex

Body = Torso | VolumeTorso | Mapping[str, ArrayLike] | None

SOLVERS = ("eikonal", "monodomain")
FEATURES = ("qrs_duration", "axis")
_OUTPUTS = ("ecg", *FEATURES, "activation")
_CONDUCTIVITY = 0.2  # S/m, of the unbounded conductor
_CHEST_GAPS = (0.02, 1.5)  # from the heart to its nearest electrode, in the heart's extents
_MYOCARDIUM, _ENDOCARDIUM = 400.0, 3000.0  # mm²/s
_VERTICAL = np.array([0, 1, 1, -0.5, -0.5, 1, *[0] * 6])  # each lead's share of aVF
_MOST_DELAY = 200  # ms


def twelve_lead(
    heart: Ventricles,
    body: Body = None,
    *,
    roots: ArrayLike | None = None,
    block: str | None = None,
    pacing: Pacing | None = None,
    solver: str = SOLVERS[0],
    spacing: float | None = None,
    outputs: Sequence[str] = _OUTPUTS[:3],
    duration: int = 200,
    **tissue: float,
) -> "TwelveLead":
    """A model from `c_myo`, `c_lv`, `c_rv` (mm²/s) and `rv_delay` (ms) to the ECG of the QRS.

    body: a torso with the electrodes RA, LA, LL and V1 to V6; or only their positions in mm, by
        name, for an unbounded conductor; or None for usual positions.
    roots: rows of x, y, z in mm and perhaps a delay in ms. The default is seven, placed by rule.
    block: "left", "right" or "complete" silences those roots. With pacing, it is "complete"
        unless it is given.
    pacing: positions in mm, or any of "rv_apex", "rv_septum" and "lv_lateral".
    solver: "eikonal", or "monodomain" on voxels of `spacing` mm.
    outputs: any of "ecg" (lead x time, `duration` ms), "qrs_duration", "axis" and "activation".
    layer, anisotropy: the endocardia's thickness (2 mm), and the myocardium's diffusivity across
        its fibres over that along them (0.25).
    """
    if not isinstance(heart, Ventricles):
        raise InputError(f"The heart must be cardiuq.Ventricles, not a {type(heart).__name__}.")
    if solver not in SOLVERS:
        raise unknown_name("solver", solver, SOLVERS)
    for name in tissue.keys() - vars(Tissue()).keys():
        raise unknown_name("keyword", name, vars(Tissue()))
    if not isinstance(duration, Real) or not 1 <= duration <= 5000:
        raise InputError(f"The duration is {duration!r}. Give 1 to 5000 ms.")
    sites = origins(heart, roots, block, pacing)
    transfer, notes = _transfer(heart, body)
    solvers = {
        "eikonal": EikonalHeart(heart, transfer, Tissue(**tissue)),
        "monodomain": MonodomainHeart(heart, transfer, Tissue(**tissue), spacing),
    }
    if roots is None and len(sites.nodes) and sites.kinds.min() <= RIGHT:
        notes += ("The root sites were placed by rule, and are not this heart's own.",)
    model = TwelveLead(heart, sites, solvers, int(duration), (*heart.notes, *notes))
    return model.variant(solver=solver, outputs=outputs)


class TwelveLead:
    """See `twelve_lead`. Times count from the first excitation.

    An endocardium that is given no diffusivity has 3,000 mm²/s. If it has no root, its Purkinje
    network is taken to be out of reach, and it has `c_myo`. `vertical_gain` multiplies the
    vertical part of the limb leads, which an unbounded conductor understates.
    """

    parameter_units: ClassVar = {
        **dict.fromkeys(["c_myo", "c_lv", "c_rv"], "mm²/s"),
        "rv_delay": "ms",
        "vertical_gain": "1",
    }
    output_units: ClassVar = {"qrs_duration": "ms", "axis": "°", "ecg": "mV", "activation": "ms"}

    def __init__(
        self,
        heart: Ventricles,
        sites: Origins,
        solvers: Mapping[str, Any],
        duration: int,
        notes: tuple[str, ...],
    ) -> None:
        self.heart, self.origins, self.notes = heart, sites, notes
        self.solver = SOLVERS[0]
        self.outputs: tuple[str, ...] = FEATURES
        self._solvers, self._duration = solvers, duration

    @property
    def output_periods(self) -> dict[str, float]:
        return {"axis": 360.0} if "axis" in self.outputs else {}

    @property
    def eikonal(self) -> EikonalHeart:
        return self._solvers["eikonal"]

    def variant(
        self,
        solver: str | None = None,
        outputs: Sequence[str] | None = None,
        sites: Origins | None = None,
    ) -> "TwelveLead":
        """The same heart and leads, with another solver, other outputs or other origins."""
        names = self.outputs if outputs is None else tuple(np.ravel(outputs).tolist())
        for name in set(names) - set(_OUTPUTS):
            raise unknown_name("output", name, _OUTPUTS)
        other = copy(self)
        other.solver, other.outputs = solver or self.solver, names
        other.origins = self.origins if sites is None else sites
        return other

    def __call__(
        self,
        *,
        c_myo: float = _MYOCARDIUM,
        c_lv: float | None = None,
        c_rv: float | None = None,
        rv_delay: float = 0,
        vertical_gain: float = 1,
    ) -> dict[str, Any]:
        beat = self.beat(c_myo, c_lv, c_rv, rv_delay, vertical_gain)
        found: dict[str, Any] = {}
        if set(FEATURES) & set(self.outputs):
            found |= measure(beat.signals).features
        if "ecg" in self.outputs:
            time = np.arange(self._duration, dtype=float)
            signals = np.pad(beat.signals, ((0, 0), (0, self._duration)), "edge")
            coords = {"lead": list(STANDARD_LEADS), "time": ("time", time, {"units": "ms"})}
            shown = signals[:, LEAD_IN : LEAD_IN + self._duration]
            found["ecg"] = xr.DataArray(shown, coords, ("lead", "time"), attrs={"units": "mV"})
        if "activation" in self.outputs:
            times = beat.activation[self.heart.surface_nodes]
            found["activation"] = xr.DataArray(times, dims="node", attrs={"units": "ms"})
        return {name: found[name] for name in self.outputs}

    @property
    def attachments(self) -> dict[str, xr.Dataset]:
        return {"heart": self.heart.surface.to_dataset()}

    def beat(
        self,
        c_myo: float = _MYOCARDIUM,
        c_lv: float | None = None,
        c_rv: float | None = None,
        rv_delay: float = 0,
        vertical_gain: float = 1,
    ) -> Beat:
        """The activation of every node, and the whole of the 12 signals."""
        c_lv, c_rv = (
            (_ENDOCARDIUM if side in self.origins.kinds else c_myo) if given is None else given
            for side, given in ((LEFT, c_lv), (RIGHT, c_rv))
        )
        for name, value in zip(self.parameter_units, (c_myo, c_lv, c_rv), strict=False):
            if not isinstance(value, Real) or not 5 <= value <= 1e5:
                raise InputError(f"{name} is {value!r:.40}. Give 5 to 100,000 mm²/s.")
        if not isinstance(rv_delay, Real) or not abs(rv_delay) <= _MOST_DELAY:
            raise InputError(f"rv_delay is {rv_delay!r:.40}. Give at most ±{_MOST_DELAY} ms.")
        if not isinstance(vertical_gain, Real) or not 0.1 <= vertical_gain <= 10:
            raise InputError(f"vertical_gain is {vertical_gain!r:.40}. Give 0.1 to 10.")
        onsets = self.origins.onsets + rv_delay * (self.origins.kinds == RIGHT)
        diffusivities = Diffusivities(float(c_myo), float(c_lv), float(c_rv))
        solver = self._solvers[self.solver]
        beat = solver.beat(diffusivities, self.origins.nodes, onsets - onsets.min())
        return beat._replace(signals=stretched(beat.signals, vertical_gain))


def stretched(signals: Floats, vertical_gain: float) -> Floats:
    """The 12 leads with aVF multiplied by the gain, and lead I and the chest leads as they are."""
    return signals + np.outer((vertical_gain - 1) * _VERTICAL, signals[STANDARD_LEADS.index("aVF")])


def measure(signals: Floats) -> Complex:
    """The complex of a simulated beat, found as that of a recording is."""
    return find_complex(signals, 1000, STANDARD_LEADS)


def _transfer(heart: Ventricles, body: Body) -> tuple[Floats, tuple[str, ...]]:
    """12 leads x the surface's nodes. With isotropic cells, the muscle acts as a double layer."""
    layer = DoubleLayer(heart.surface)
    if isinstance(body, Torso | VolumeTorso):
        transfer = transfer_matrix(layer, body, "12-lead")
        return np.asfortranarray(transfer.values), tuple(transfer.attrs["notes"].splitlines())
    notes: tuple[str, ...] = (
        "With no torso, the conductor is unbounded. Voltages come out low, and the axis too "
        "horizontal: for a real ECG, give vertical_gain a range such as 1 to 2.5.",
    )
    if body is None:
        body = usual_electrodes(heart)
        notes += (
            "The electrodes were placed as on the phantom, since none were given. The axis and the "
            "waveforms are those of a heart that lies as the phantom's does.",
        )
    angles = twelve_lead_matrix(ELECTRODES) @ solid_angles(heart.surface, _positions(heart, body))
    return np.asfortranarray(layer.intracellular_conductivity / _CONDUCTIVITY * angles), notes


def _positions(heart: Ventricles, electrodes: Mapping[str, ArrayLike]) -> Floats:
    named = (
        {standard_name(str(k)): v for k, v in electrodes.items()}
        if isinstance(electrodes, Mapping)
        else {}
    )
    if lacking := [name for name in ELECTRODES if name not in named]:
        raise InputError(
            f"There is no position for {listing(lacking)}. Give a Torso, or a dict with the "
            f"positions in mm of {listing(ELECTRODES)}."
        )
    places = as_points([named[name] for name in ELECTRODES], "electrode positions")
    gap = np.linalg.norm(heart.surface.points - places[:, None], axis=2).min()
    span = np.linalg.norm(np.ptp(places, axis=0)) / heart.surface.extent
    if not _CHEST_GAPS[0] < gap / heart.surface.extent < _CHEST_GAPS[1] or not 1 < span < 30:
        raise GeometryError(
            f"The electrodes span {span * heart.surface.extent:.3g} mm, and the nearest is "
            f"{gap:.3g} mm from the heart. Give their positions in mm, in the heart's frame."
        )
    return places
