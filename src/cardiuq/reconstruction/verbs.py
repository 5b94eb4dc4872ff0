"""ECG imaging."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from cardiuq.geometry.surface import Surface
from cardiuq.physics.sources import DoubleLayer
from cardiuq.reconstruction.image import Image
from cardiuq.reconstruction.inputs import Span
from cardiuq.reconstruction.likelihood import Likelihood
from cardiuq.reconstruction.methods import paired
from cardiuq.reconstruction.problem import Inference, Prior
from cardiuq.reconstruction.workbench import Methods, Workbench, named_methods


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
    prior, inference = paired(prior, inference, heart is not None)
    bench = Workbench.of(signals, heart, torso, rate, likelihood, baseline, window, qrs, bad_leads)
    return bench.image(prior, inference, draws, seed)


def compare_methods(
    signals: Any,
    heart: Surface | DoubleLayer | None,
    torso: Any,
    measured: Any,
    methods: Methods | Iterable[str] | None = None,
    **options: Any,
) -> pd.DataFrame:
    """A row of `Image.score` for each method, against potentials `measured` on the heart.

    `methods` are names, by default all; or they map a row's name to a prior and an inference.
    `options` are those of `reconstruct` that describe the recording, and the `likelihood`, which
    all methods share. No method sees `measured`.
    """
    methods = methods if isinstance(methods, Mapping) else named_methods(methods)
    return Workbench.of(signals, heart, torso, **options).compare(measured, methods)
