"""From a posterior to a result: times, origin, fit to the leads, and the verdict."""

from collections.abc import Mapping

import numpy as np
import xarray as xr

from cardiuq.core.arrays import Floats
from cardiuq.core.errors import listing
from cardiuq.reconstruction.activation import ACTIVATION_BLUR, RECOVERY_BLUR, deflection_times
from cardiuq.reconstruction.correction import Correction
from cardiuq.reconstruction.forward import SHIFTS, TURNS
from cardiuq.reconstruction.image import Image
from cardiuq.reconstruction.judging import NO_QRS, STRAINED, UNTIMED, judge
from cardiuq.reconstruction.noise import Components
from cardiuq.reconstruction.origin import origin_probability
from cardiuq.reconstruction.phases import Phases, find_phases, rises_from_rest
from cardiuq.reconstruction.problem import SCORES, Observation, Posterior
from cardiuq.reconstruction.setting import Setting

_MS = {"units": "ms"}


def assemble(
    setting: Setting,
    observation: Observation,
    correction: Correction | None,
    posterior: Posterior,
    draws: Floats | None = None,
) -> Image:
    problem, recording = observation.problem, setting.recording
    data, signals = _potentials(setting, observation, posterior), problem.signals
    if observation.free_reference:
        signals = signals - signals.mean(axis=0)
    unexplained = np.nansum((data["measured"].values - data["fitted"].values) ** 2)
    if posterior.quantiles is not None:
        data["quantiles"] = ("score", "node", "time"), posterior.quantiles, data["mean"].attrs
        data["score"] = SCORES
    if draws is not None:
        data["draws"] = ("draw", "node", "time"), draws, data["mean"].attrs
    if correction is not None:
        data.update(_geometry(correction, problem.forward.organs))
    info = {
        "likelihood": repr(setting.likelihood),
        **posterior.settings,
        "noise": observation.noise**0.5,
        "misfit": float(np.sqrt(unexplained) / np.linalg.norm(signals)),
        "bad_leads": {str(setting.body.names[k]): why for k, why in setting.unusable.items()},
        "transmembrane": problem.forward.transmembrane,
    }
    components = Components.of(signals, observation.noise)
    notes = [*problem.forward.notes, *recording.notes, *posterior.notes]
    if phases := find_phases(components.signals, problem.step, problem.qrs):
        data.update(_timing(observation, posterior, phases, setting.time, len(components) > 0))
        info["qrs"] = setting.time[phases.qrs][[0, -1]].tolist()
        if len(components) and not rises_from_rest(components.signals[:, phases.qrs], problem.step):
            notes.insert(0, NO_QRS.format(*info["qrs"]))
    else:
        notes.append(UNTIMED)

    heart, skin = problem.forward.heart, setting.body.skin
    groups = {} if heart is None else {"heart": heart.to_dataset()}
    groups |= {} if skin is None else {"torso": skin}
    problems = list(posterior.problems)
    strained = setting.likelihood.stray_leads(problem, least_miss=0)
    if strained.sum() > 1:
        names = np.delete(setting.body.names, list(setting.unusable))[strained]
        problems.append(STRAINED.format(listing(names)))
    verdict = judge(data, info, correction, len(components), problems, notes)
    return Image(data, verdict, info, {**groups, **posterior.groups})


def _potentials(setting: Setting, observation: Observation, posterior: Posterior) -> xr.Dataset:
    problem, recording = observation.problem, setting.recording
    units = {"units": recording.unit} if recording.unit else {}
    used = np.isin(np.arange(len(recording.leads)), list(setting.unusable), invert=True)
    fitted = np.full(recording.signals.shape, np.nan)
    fitted[used] = problem.forward.matrix @ posterior.mean
    if observation.free_reference:
        fitted += np.mean(problem.signals - fitted[used], axis=0)
    return xr.Dataset(
        {
            "mean": (("node", "time"), posterior.mean, units),
            "std": (("node", "time"), posterior.std, units),
            "measured": (("lead", "time"), recording.signals, units),
            "fitted": (("lead", "time"), fitted, units),
        },
        {
            "node": np.arange(problem.nodes),
            "time": ("time", setting.time, _MS),
            "lead": setting.body.names,
        },
    )


def _timing(
    observation: Observation, posterior: Posterior, phases: Phases, time: Floats, has_signal: bool
) -> xr.Dataset:
    problem, found = observation.problem, xr.Dataset()
    rising = problem.forward.upstroke * has_signal * posterior.mean
    if posterior.activation and has_signal:
        timed = {"activation": (0, *posterior.activation)}
    else:
        times = deflection_times(rising[:, phases.qrs], problem, ACTIVATION_BLUR)
        timed = {"activation": (phases.qrs.start, *times)}
    if span := phases.repolarisation:
        timed["recovery"] = span.start, *deflection_times(-rising[:, span], problem, RECOVERY_BLUR)
    for name, (start, after, std) in timed.items():
        found[name] = "node", time[start] + after, _MS
        found[f"{name}_std"] = "node", std, _MS
    if problem.forward.heart is not None:
        probability = origin_probability(observation, phases.qrs, found["activation"].values)
        found["origin_probability"] = "node", probability if has_signal else problem.shares
        found["area"] = "node", problem.heart.node_areas, {"units": "mm^2"}
    return found


def _geometry(correction: Correction, organs: Mapping[str, float]) -> xr.Dataset:
    names = list(correction.estimate)
    estimate, std = (
        np.array([each[k] for k in names]) for each in (correction.estimate, correction.std)
    )
    rows = {
        "geometry_estimate": estimate,
        "geometry_lower": estimate - 1.96 * std,
        "geometry_upper": estimate + 1.96 * std,
        "geometry_used": np.array([correction.applied.get(name, 0.0) for name in names]),
    }
    given = np.array([organs.get(name, np.nan) for name in names])
    is_organ = np.isfinite(given)
    units = ["mm" if k in SHIFTS else "degrees" if k in TURNS else "S/m" for k in names]
    return xr.Dataset(
        {k: ("parameter", np.where(is_organ, given * np.exp(v), v)) for k, v in rows.items()},
        {"parameter": names, "parameter_units": ("parameter", units)},
    )
