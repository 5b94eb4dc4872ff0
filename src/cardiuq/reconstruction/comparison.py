"""Several methods on one recording, against measured heart potentials."""

from collections.abc import Mapping
from time import perf_counter
from typing import Any

import pandas as pd

from cardiuq.reconstruction.assembly import assemble
from cardiuq.reconstruction.methods import PRIORS, as_inference, as_prior
from cardiuq.reconstruction.tuning import CRITERIA
from cardiuq.reconstruction.verbs import prepare

Methods = Mapping[str, tuple[Any, Any]]
"""A prior and an inference, by the name of their row."""

METHODS: Methods = {
    **{name: (name, None) for name in PRIORS},
    **{f"tikhonov-2, {criterion}": ("tikhonov-2", criterion) for criterion in CRITERIA},
}


def compare_methods(
    signals: Any, heart: Any, torso: Any, measured: Any, methods: Methods = METHODS, **options: Any
) -> pd.DataFrame:
    """One row of `Image.score` for each method, with the seconds of its inference.

    `options` are those of `reconstruct` that describe the recording, and its `likelihood`, which
    all methods share. No method sees `measured`.
    """
    setting = prepare(signals, heart, torso, **options)
    rows, observed = {}, {}
    for name, (prior, inference) in methods.items():
        prior = as_prior(prior, heart is not None)
        # The geometry is fitted once for all priors that bring no knowledge of this heart.
        key = None if prior.learned_covariance(setting.problem) is None else name
        if key not in observed:
            observed[key] = setting.likelihood.observe(setting.problem, prior)
        observation, correction = observed[key]
        start = perf_counter()
        posterior = as_inference(inference).infer(prior, observation)
        seconds = perf_counter() - start
        image = assemble(setting, observation, correction, posterior)
        rows[name] = {**image.score(measured), "seconds": seconds}
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("method")
