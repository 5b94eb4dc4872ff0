"""The keys of [prior] and [inference] for sparse, truncated and NumPyro priors."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import Field, PositiveFloat, PositiveInt, ValidationInfo, field_validator

from cardiuq.cli.study_file import KeyFault, Section, existing

if TYPE_CHECKING:
    from cardiuq.reconstruction.problem import Inference, Prior

_LIMITS = {"lower", "upper", "rising"}
_PRIORS = {
    "l1": ("L1", {"order", "speed", "weight"}),
    "lp": ("Lp", {"p", "order", "speed", "weight"}),
    "tv": ("TotalVariation", {"speed", "weight"}),
    "autoencoder": ("Autoencoder", {"residual", "starts"}),
    "custom": ("Custom", {"function", "residual", "starts"}),
}
_TRUNCATED = ("l1", "lp", "tv", "tikhonov", "matern", "learned")
_INFERENCES = {
    "map": ("Map", {"tolerance"}),
    "vi": ("Variational", {"steps", "samples"}),
    "nuts": ("Nuts", {"chains", "warmup", "samples", "acceptance"}),
}


class NonGaussianKeys(Section):
    p: float | None = Field(default=None, ge=1, le=2)
    speed: PositiveFloat | None = None
    """In mm/ms. It extends a sparse prior to the steps in time."""
    weight: PositiveFloat | None = None
    """Of a sparse prior. By default, by evidence."""
    lower: float | None = None
    """A bound on the image, in the recording's unit."""
    upper: float | None = None
    rising: bool = False
    """Keep a transmembrane potential from falling during the QRS."""
    function: str | None = None
    """A NumPyro function, as prior.py:name."""
    residual: bool | None = None
    """Add a Gaussian field, for what the function or the autoencoder cannot express."""
    starts: PositiveInt | None = None
    """Of the search for modes."""

    @field_validator("function")
    @classmethod
    def _find_file(cls, reference: str, info: ValidationInfo) -> str:
        file, _, name = reference.rpartition(":")
        if not file:
            raise KeyFault("function", "Write it as prior.py:name.")
        return f"{existing(Path(file), info)}:{name}"

    def keys_of(self, space: str) -> set[str]:
        """Those that a prior of this name has a use for."""
        if space == "custom" and not self.function:
            raise KeyFault("space", 'Add function = "prior.py:name".')
        return _PRIORS.get(space, ("", set()))[1] | (_LIMITS if space in _TRUNCATED else set())

    def non_gaussian(self, space: str) -> "Prior | None":
        from cardiuq.reconstruction import methods
        from cardiuq.runs.function import PythonFunction

        if space not in _PRIORS:
            return None
        name, keys = _PRIORS[space]
        stated: dict[str, Any] = self.model_dump(include=keys, exclude_unset=True)
        if self.function:
            stated["function"] = PythonFunction(self.function).function
        return getattr(methods, name)(**stated)

    def truncated(self, prior: Any) -> "Prior":
        from cardiuq.reconstruction.methods import Truncated

        limits = self.model_dump(include=_LIMITS, exclude_defaults=True)
        return Truncated(prior, **limits) if limits else prior


class SamplerKeys(Section):
    tolerance: PositiveFloat | None = None
    """Of "map"."""
    steps: PositiveInt | None = None
    """Of "vi"."""
    samples: PositiveInt | None = None
    """Of "vi", or of each chain of "nuts"."""
    chains: PositiveInt | None = None
    warmup: PositiveInt | None = None
    acceptance: float | None = Field(default=None, gt=0, lt=1)

    def refuse_idle_keys(self, method: str | None) -> None:
        used = _INFERENCES.get(method or "", ("", set()))[1]
        for key in sorted(self.model_fields_set & set(SamplerKeys.model_fields) - used):
            users = " or ".join(f'"{k}"' for k, (_, keys) in _INFERENCES.items() if key in keys)
            raise KeyFault(key, f"Remove it, or give method = {users}.")

    def sampler(self, method: str, seed: int) -> "Inference | None":
        from cardiuq.reconstruction import methods

        if method not in _INFERENCES:
            return None
        name, keys = _INFERENCES[method]
        return getattr(methods, name)(seed=seed, **self.model_dump(include=keys, exclude_none=True))
