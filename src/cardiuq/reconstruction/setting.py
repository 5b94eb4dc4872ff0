"""A recording and a body, checked and made into a problem of the usable leads."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cardiuq.core.arrays import Floats
from cardiuq.core.errors import InputError
from cardiuq.geometry.surface import Surface
from cardiuq.physics.sources import DoubleLayer
from cardiuq.reconstruction.inputs import Body, Span, as_recording, less_baseline, samples_of
from cardiuq.reconstruction.likelihood import Likelihood
from cardiuq.reconstruction.phases import FEWEST_SAMPLES, NO_BEAT, misses_the_qrs
from cardiuq.reconstruction.problem import Problem
from cardiuq.signals.recording import Recording


@dataclass(frozen=True, eq=False)
class Setting:
    """The problem of the usable leads, and the recording and body that it was made from."""

    problem: Problem
    likelihood: Likelihood
    body: Body
    recording: Recording
    time: Floats
    unusable: Mapping[int, str]


def prepare(
    signals: Any,
    heart: Surface | DoubleLayer | None,
    torso: Any,
    rate: float | None = None,
    likelihood: Likelihood | None = None,
    baseline: Span | Sequence[Span] | None = None,
    window: Span | None = None,
    qrs: Span | None = None,
    bad_leads: Iterable[Any] = (),
) -> Setting:
    """Check the inputs, build the forward model, and leave out the leads that cannot be used."""
    likelihood = Likelihood() if likelihood is None else likelihood
    if not isinstance(likelihood, Likelihood):
        raise InputError(f"likelihood is {likelihood!r:.40}. Give a Likelihood(...).")
    body = Body.of(heart, torso)
    whole = as_recording(signals, body, rate, bad_leads)
    count = whole.signals.shape[1]
    inside = slice(0, count) if window is None else samples_of(window, whole, "window")
    recording = whole if baseline is None else less_baseline(whole, baseline)
    recording = recording.window(inside.start, inside.stop)

    unusable, good = dict(recording.unusable), recording.good
    assert whole.rate is not None
    problem = Problem(recording.signals, body.forward, 1000 / whole.rate)
    _require_signal(problem.keeping(good))
    stray = likelihood.for_leads(good, len(good)).stray_leads(problem.keeping(good))
    for row in np.flatnonzero(good)[stray].tolist():
        unusable[row], good[row] = "contradicts the other leads", False

    setting = Setting(
        problem.keeping(good),
        likelihood.for_leads(good, len(good)),
        body,
        recording,
        whole.time[inside],
        unusable,
    )
    if qrs is None:
        if window is not None and misses_the_qrs(whole.signals[good], problem.step, inside):
            return replace(setting, problem=replace(setting.problem, qrs=NO_BEAT))
        return setting
    beat = samples_of(qrs, whole, "qrs")
    start, stop = max(beat.start, inside.start), min(beat.stop, inside.stop)
    if stop - start < FEWEST_SAMPLES:
        raise InputError(f"qrs must hold at least {FEWEST_SAMPLES} samples of the window.")
    named = slice(start - inside.start, stop - inside.start)
    return replace(setting, problem=replace(setting.problem, qrs=named))


def _require_signal(problem: Problem) -> None:
    signals = problem.signals
    if not len(signals):
        raise InputError("Every lead is flat, not finite or marked bad. Check the signals.")
    if not (np.ptp(signals, axis=0) if problem.forward.ignores_constants else signals).any():
        raise InputError("The usable leads are all the same, so they hold no image. Check them.")
