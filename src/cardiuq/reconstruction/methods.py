"""The priors, likelihood and inferences to choose from, and short names for the usual ones."""

from typing import Any

from cardiuq.core.errors import InputError, unknown_name
from cardiuq.reconstruction.adaptive import Adaptive
from cardiuq.reconstruction.exact import Exact
from cardiuq.reconstruction.likelihood import Likelihood
from cardiuq.reconstruction.problem import Inference, Prior
from cardiuq.reconstruction.space_priors import Learned, Matern, Tikhonov
from cardiuq.reconstruction.time_priors import (
    Additive,
    Amplitude,
    Basis,
    Greensite,
    Independent,
    Separable,
    Splines,
)
from cardiuq.reconstruction.tuning import CRITERIA

__all__ = [
    "Adaptive",
    "Additive",
    "Amplitude",
    "Basis",
    "Exact",
    "Greensite",
    "Independent",
    "Learned",
    "Likelihood",
    "Matern",
    "Separable",
    "Splines",
    "Tikhonov",
]

PRIORS: dict[str, Prior] = {
    "adaptive": Adaptive(),
    "matern": Matern(),
    "tikhonov-0": Tikhonov(0),
    "tikhonov-1": Tikhonov(1),
    "tikhonov-2": Tikhonov(2),
    "greensite": Tikhonov(2, time=Greensite()),
    "separable": Matern(time=Separable()),
    "additive": Tikhonov(2, time=Additive()),
    "splines": Tikhonov(2, time=Splines()),
}
METHODS: dict[str, tuple[Any, Any]] = {
    **{name: (name, None) for name in PRIORS},
    **{f"tikhonov-2, {criterion}": ("tikhonov-2", criterion) for criterion in CRITERIA},
}
"""The prior and inference of each row of a comparison."""


def as_prior(prior: Any, has_mesh: bool) -> Prior:
    if prior is None:
        return Adaptive() if has_mesh else Tikhonov(0, time=Amplitude())
    if isinstance(prior, Prior):
        return prior
    if not isinstance(prior, str):
        raise InputError(f'prior is {prior!r:.40}. Give a name such as "matern", or Matern().')
    if prior.lower() not in PRIORS:
        raise unknown_name("prior", prior, PRIORS)
    return PRIORS[prior.lower()]


def as_inference(inference: Any) -> Inference:
    """A criterion's name, or a number, stands for exact inference with that weight."""
    if isinstance(inference, Inference):
        return inference
    if inference is None:
        return Exact()
    return Exact(inference.lower() if isinstance(inference, str) else inference)
