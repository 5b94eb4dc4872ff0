"""A heart's conduction, as fitted to its ECG."""

import numpy as np
import xarray as xr

from cardiuq.calibration.calibration import Calibration
from cardiuq.conduction.waveform import Waveform
from cardiuq.core.arrays import Floats
from cardiuq.core.verdict import Verdict
from cardiuq.geometry.roots import PACED
from cardiuq.geometry.ventricles import SIDES
from cardiuq.models.conduction import TwelveLead, measure
from cardiuq.signals.leads import STANDARD_LEADS, twelve_lead_matrix
from cardiuq.signals.qrs import INDEPENDENT_LEADS
from cardiuq.signals.recording import MILLIVOLTS

_SHOWN_BESIDE = 40  # ms
_POOR_CORRELATION = 0.7
_USED_TWICE = (
    "One waveform both chose the roots and narrowed the intervals, so these are too narrow: other "
    "roots would fit with other diffusivities. The fitted beat stands. For intervals, give the "
    "roots from other evidence, or leave out the waveform."
)


class Conduction(Calibration):
    """The result of `fit_conduction`: a calibration, with the fitted and the measured beat."""

    kind = "conduction"

    @property
    def activation(self) -> xr.DataArray:
        """In ms, at each node of the ventricles' surface, which is `groups["heart"]`."""
        return self.data["activation"]

    @property
    def ecg(self) -> xr.Dataset:
        """`measured` and `simulated`, by lead and by time after the onset of the QRS."""
        return self.data[["measured", "simulated"]]

    @property
    def correlations(self) -> xr.DataArray:
        """Of the two waveforms over the QRS, for each independent lead."""
        return self.data["correlation"].dropna("lead")

    @property
    def roots(self) -> Floats:
        """Rows of x, y, z and the delay, as `models.twelve_lead` takes them."""
        origins = self.groups["origins"]
        rows = np.column_stack([origins["position"], origins["onset"]])
        return rows[origins["kind"].values != "paced"]

    @property
    def observability(self) -> xr.Dataset:
        """What a QRS duration and an axis would say of each parameter, on this heart."""
        return self.groups["observability"]


def with_beat(
    fit: Calibration, model: TwelveLead, waveform: Waveform, unit: str | None
) -> Conduction:
    """Add the fitted run's activation and ECG, and judge its waveform."""
    heart, beat, measured = model.heart, model.beat(**fit.parameters), waveform.measured
    simulated = measure(beat.signals)
    time = np.arange(-_SHOWN_BESIDE, measured.offset - measured.onset + _SHOWN_BESIDE)
    recorded = [INDEPENDENT_LEADS.index(name) for name in measured.leads]
    mixing = twelve_lead_matrix(INDEPENDENT_LEADS)[:, recorded] * MILLIVOLTS.get(unit or "", 1.0)
    mixing[~mixing.any(axis=1)] = np.nan
    volts = {"units": "mV" if unit else "arbitrary"}
    correlations = xr.DataArray(waveform.correlations(simulated), {"lead": list(measured.leads)})
    beat_data = xr.Dataset(
        {
            "activation": ("node", beat.activation[heart.surface_nodes], {"units": "ms"}),
            "measured": (("lead", "time"), mixing @ measured.at(time), volts),
            "simulated": (("lead", "time"), mixing @ waveform.aligned(simulated, time), volts),
            "correlation": correlations.reindex(lead=list(STANDARD_LEADS)),
        },
        {"time": ("time", time, {"units": "ms"})},
    )
    origins = xr.Dataset(
        {
            "position": (("origin", "xyz"), heart.points[model.origins.nodes], {"units": "mm"}),
            "onset": ("origin", model.origins.onsets, {"units": "ms"}),
            "kind": ("origin", np.insert(SIDES, PACED, "paced")[model.origins.kinds]),
        }
    )
    surface = heart.surface.to_dataset().assign(frame=(("direction", "xyz"), heart.frame))
    gains = waveform.alignment(simulated)[1] * MILLIVOLTS.get(unit or "", 1.0)
    return Conduction(
        fit.data.merge(beat_data),
        _judged(fit, correlations, measured.notes),
        {
            **fit.info,
            "solver": model.solver,
            "beats": measured.n_beats,
            "gains": gains[[0, -1]].tolist(),
        },
        {**fit.groups, "heart": surface, "origins": origins},
    )


def _judged(fit: Calibration, correlations: xr.DataArray, notes: tuple[str, ...]) -> Verdict:
    verdict = Verdict(fit.verdict.trusted, (*fit.verdict.reasons, *notes))
    if fit.info["fitted_roots"] and fit.info["waveform"]:
        verdict = Verdict(False, (_USED_TWICE, *verdict.reasons))
    mean, worst = float(correlations.mean()), correlations[int(correlations.values.argmin())]
    finding = (
        f"The waveforms correlate by {mean:.2f} on average, and least in {worst['lead'].item()} "
        f"({float(worst):.2f})."
    )
    if mean >= _POOR_CORRELATION:
        return Verdict(verdict.trusted, (*verdict.reasons, finding))
    remedy = (
        " The model does not activate as this heart does, so its diffusivities may only make up "
        "for that. Check the electrodes and any block or pacing, or fit the roots."
    )
    return Verdict(False, (finding + remedy, *verdict.reasons))
