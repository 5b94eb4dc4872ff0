"""Inference for priors in which the leads depend nonlinearly on a few physiological unknowns."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from cardiuq.reconstruction.problem import Inference, Observation, Posterior, Prior


class PhysiologicalPrior(Prior, ABC):
    inferences: ClassVar[tuple[str, ...]] = ("laplace",)

    @abstractmethod
    def approximate(self, observation: Observation) -> Posterior:
        """The posterior around the most probable wavefront."""


@dataclass(frozen=True)
class Laplace(Inference):
    """A Gaussian around the most probable activation times, with the rest of the image exact."""

    name = "laplace"

    def infer(self, prior: Prior, observation: Observation) -> Posterior:
        assert isinstance(prior, PhysiologicalPrior)
        return prior.approximate(observation)
