"""ECG imaging."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from cardiuq.core.errors import InputError
from cardiuq.geometry.surface import Surface
from cardiuq.physics.sources import DoubleLayer
from cardiuq.reconstruction.assembly import Setting, assemble
from cardiuq.reconstruction.image import Image
from cardiuq.reconstruction.inputs import Body, Span, as_recording, less_baseline, samples_of
from cardiuq.reconstruction.likelihood import Likelihood
from cardiuq.reconstruction.methods import as_inference, as_prior
from cardiuq.reconstruction.phases import FEWEST_SAMPLES
from cardiuq.reconstruction.problem import Inference, Prior, Problem

_MOST_DRAWN = 250_000_000


def reconstruct(
    signals: Any,
    heart: Surface | DoubleLayer | None,
    torso: Any,
    rate: float | None = None,
    *,
    prior: Prior | str | None = None,
    likelihood: Likelihood | None = None,
    inference: Inference | str | float | None = None,
    baseline: Span | Sequence[Span] | None = None,
    window: Span | None = None,
    qrs: Span | None = None,
    bad_leads: Iterable[Any] = (),
    draws: int = 0,
    seed: int = 0,
) -> Image:
    """The potentials on the heart, with intervals, from the `signals` (leads x time) on the body.

    `torso` is a Torso, or any matrix of leads x nodes, with which `heart` may be None. `rate` is in
    Hz. The method's parts are in `cardiuq.reconstruction.methods`, and need no tuning.

    Spans are in ms after the first sample: the `baseline` to subtract, the `window` to image, and
    the `qrs` to time, which by default is the first. `draws` is the number of joint samples.
    """
    prior, inference = as_prior(prior, heart is not None), as_inference(inference)
    setting = prepare(signals, heart, torso, rate, likelihood, baseline, window, qrs, bad_leads)
    size = setting.problem.nodes * setting.problem.samples
    if not isinstance(draws, int | np.integer) or not 0 <= draws * size <= _MOST_DRAWN:
        raise InputError(
            f"draws is {draws!r:.40}. Give a whole number from 0 to {_MOST_DRAWN // size}, "
            "or a shorter window for more."
        )
    observation, correction = setting.likelihood.observe(setting.problem, prior)
    posterior = inference.infer(prior, observation)
    drawn = posterior.draw(draws, np.random.default_rng(seed)) if draws else None
    image = assemble(setting, observation, correction, posterior, drawn)
    return image.annotated(prior=repr(prior), inference=repr(inference), seed=seed)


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
        return setting
    beat = samples_of(qrs, whole, "qrs")
    start, stop = max(beat.start, inside.start), min(beat.stop, inside.stop)
    if stop - start < FEWEST_SAMPLES:
        raise InputError(f"qrs must hold at least {FEWEST_SAMPLES} samples of the window.")
    return replace(setting, qrs=slice(start - inside.start, stop - inside.start))


def _require_signal(problem: Problem) -> None:
    signals = problem.signals
    if not len(signals):
        raise InputError("Every lead is flat, not finite or marked bad. Check the signals.")
    if not (np.ptp(signals, axis=0) if problem.forward.ignores_constants else signals).any():
        raise InputError("The usable leads are all the same, so they hold no image. Check them.")
