"""One account of the runs: scales for the inputs and the output, a basis, and a learned prior."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from cardiuq.chaos.basis import Basis
from cardiuq.chaos.evidence import Evidence, Warping, noise_of
from cardiuq.chaos.posterior import Posterior, normalised
from cardiuq.chaos.spectrum import Spectrum, Traits
from cardiuq.chaos.variables import Variable
from cardiuq.chaos.warp import Warp
from cardiuq.core.arrays import Floats, Integers

_MOST_TERMS = 4000


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """`cost` is the negative log evidence: the lower, the better the account."""

    basis: Basis
    points: Floats
    warping: Warping = "none"
    warp: Warp | None = None
    spectrum: Spectrum = field(default_factory=Spectrum)
    noise_weight: float = 0.0
    cost: float = np.inf

    @classmethod
    def initial(cls, variables: tuple[Variable, ...]) -> "Hypothesis":
        dimension = len(variables)
        basis = Basis(variables, np.eye(dimension + 1, dimension, -1, dtype=int))
        hypothesis = cls(basis, np.empty((0, dimension)))
        for _ in range(3):
            hypothesis = replace(hypothesis, basis=Basis(variables, hypothesis._grown(0)))
        return hypothesis

    def is_like(self, other: "Hypothesis") -> bool:
        return self.warping == other.warping and self.basis.variables == other.basis.variables

    def taught_by(self, other: "Hypothesis") -> "Hypothesis":
        """With the terms and the prior that another has learned."""
        terms = other.basis.terms[(other.basis.terms <= self.basis.highest).all(axis=1)]
        return replace(other, basis=Basis(self.basis.variables, terms), warping=self.warping)

    @cached_property
    def variances(self) -> Floats:
        return normalised(self.spectrum.log_variances(self.basis.terms))

    @cached_property
    def posterior(self) -> Posterior:
        return Posterior(self.basis(self.points), self.variances, noise_of(self.noise_weight))

    def learn(self, points: Floats, components: Floats, iterations: int) -> "Hypothesis":
        """Grow the basis, and move the prior on from where it stands to suit all the runs."""
        basis = Basis(self.basis.variables, self._grown(len(points)))
        traits = Traits.of(basis.terms)
        evidence = Evidence(np.ascontiguousarray(basis(points)), traits, components, self.warping)
        start = np.r_[self.spectrum.weights_of(traits.keys), self.noise_weight]
        weights, warp, cost = evidence.minimise(start, iterations)
        spectrum = Spectrum(traits.keys, weights[:-1])
        return Hypothesis(basis, points, self.warping, warp, spectrum, weights[-1], cost)

    def _grown(self, runs: int) -> Integers:
        highest = self.basis.highest
        count = min(200 + 4 * max(runs, len(highest)), _MOST_TERMS)
        return self.spectrum.grown(self.basis.terms, highest, count)

    def regress(self, outputs: Floats) -> tuple[Floats, Floats]:
        """The coefficients of the warped outputs, and each column's squared scale."""
        warped = self.warp(outputs) if self.warp else outputs
        centred = warped - warped.mean(axis=0)
        coefficients = self.posterior.coefficients(centred)
        coefficients[0] += warped.mean(axis=0)
        return coefficients, self.posterior.squared_scales(centred)

    def left_out(self, outputs: Floats) -> Floats:
        """Each run's outputs as predicted from the others."""
        warped = self.warp(outputs) if self.warp else outputs
        predicted = warped - self.posterior.left_out_residuals(warped - warped.mean(axis=0))
        return self.warp.inverse(predicted) if self.warp else predicted

    def left_out_error(self, outputs: Floats) -> float:
        """A sum of squares in which runs at the edges, where designs crowd, count less."""
        linear = self.basis.terms.sum(axis=1) == 1
        remoteness = 1 + np.square(self.posterior.matrix[:, linear]).mean(axis=1)
        return float(np.square(outputs - self.left_out(outputs)).sum(axis=1) @ remoteness**-2)

    def predict(self, outputs: Floats, points: Floats) -> tuple[Floats, Floats]:
        """The mean and the variance of new runs at `points`, given the outputs of the old."""
        coefficients, scales = self.regress(outputs)
        terms = self.basis(points)
        mean, variance = terms @ coefficients, np.outer(self.posterior.variance_at(terms), scales)
        if self.warp:
            return self.warp.inverse(mean), variance * self.warp.stretch(mean) ** 2
        return mean, variance
