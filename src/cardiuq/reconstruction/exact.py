"""Exact inference, for Gaussian priors."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from cardiuq.core.errors import unknown_name
from cardiuq.reconstruction.problem import (
    Inference,
    Observation,
    Posterior,
    Prior,
    require_positive,
)
from cardiuq.reconstruction.tuning import CRITERIA, Choice

EVIDENCE = "evidence"


class GaussianPrior(Prior, ABC):
    inferences: ClassVar[tuple[str, ...]] = ("exact", "map", "vi", "nuts")

    @abstractmethod
    def condition(self, observation: Observation, choice: Choice) -> Posterior:
        """The posterior, with the prior's weight chosen as `choice` says."""


@dataclass(frozen=True)
class Exact(Inference):
    """The Gaussian posterior in closed form. Its mean is also the most probable image.

    `weight` is "evidence", "l-curve", "robust-gcv", "cross-validation", or a fixed λ, as in
    |y − Ax|² + λ |Lx|². Except by evidence, λ stands for noise and unexplained model error alike.
    """

    name = "exact"
    weight: Choice = EVIDENCE

    def __post_init__(self) -> None:
        if not isinstance(self.weight, str):
            require_positive(self.weight or 0, "The weight λ")
        elif self.weight not in (EVIDENCE, *CRITERIA):
            raise unknown_name("way to choose the weight", self.weight, [EVIDENCE, *CRITERIA])

    def infer(self, prior: Prior, observation: Observation) -> Posterior:
        assert isinstance(prior, GaussianPrior)
        return prior.condition(observation, self.weight)
