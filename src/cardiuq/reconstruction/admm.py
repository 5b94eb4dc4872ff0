"""The minimum of an energy, by the alternating direction method of multipliers."""

from dataclasses import dataclass

import numpy as np
from numpy.linalg import norm

from cardiuq.core.arrays import Floats
from cardiuq.reconstruction.energy import Energy, Quadratic, Term

_RELAXATION = 1.8
_CHECK_EVERY, _MOST_STEPS, _MOST_RETUNINGS = 10, 5000, 12
_IMBALANCE = 3


@dataclass(frozen=True, eq=False)
class Minimum:
    image: Floats
    steps: int
    converged: bool


class _Split:
    """A term's own copy of its values, and the scaled multiplier that ties the copy to them."""

    def __init__(self, term: Term, image: Floats, stiffness: float) -> None:
        self.term, self.stiffness = term, stiffness
        self.values = self.previous = self.copy = term.of(image)
        self.multiplier, self.size = np.zeros_like(self.copy), norm(self.copy)

    def advance(self, image: Floats) -> None:
        self.values, self.previous = self.term.of(image), self.copy
        self.multiplier += self.copy + _RELAXATION * (self.values - self.copy)
        self.copy = self.term.proximal(self.multiplier, 1 / self.stiffness)
        self.multiplier -= self.copy

    def force(self, values: Floats) -> Floats:
        return self.stiffness * self.term.transposed(values)

    def residuals(self, force: float) -> tuple[float, float]:
        """Primal and dual, relative to the values and to the `force` of all terms."""
        primal = norm(self.values - self.copy) / np.max([self.size, norm(self.values), 1e-300])
        return float(primal), float(norm(self.force(self.copy - self.previous)) / force)

    def stiffen(self, factor: float) -> None:
        self.stiffness *= factor
        self.multiplier /= factor


def minimise(energy: Energy, tolerance: float) -> Minimum:
    """All instants are solved together, so a step is one or two matrix products."""
    gaussian, retunings = energy.gaussian, 0
    image = gaussian.solve(energy.pull)
    least_force = 1e-300 + 0.1 * norm(energy.pull - energy.matrix.T @ (energy.matrix @ image))
    # Limits have no stiffness of their own. That of the image at a node is a fair start.
    usual = float(np.mean(gaussian.std**-2.0))
    splits = [_Split(term, image, 10 * (term.stiffness or usual)) for term in energy.terms]
    quadratic = Quadratic(energy, [split.stiffness for split in splits])
    for step in range(1, _MOST_STEPS + 1):
        image = quadratic.solve(sum((s.force(s.copy - s.multiplier) for s in splits), energy.pull))
        for split in splits:
            split.advance(image)
        if step % _CHECK_EVERY:
            continue
        force = max(least_force, *(norm(split.force(split.multiplier)) for split in splits))
        residuals = np.array([split.residuals(float(force)) for split in splits])
        if residuals.max() < tolerance:
            return Minimum(image + energy.offset, step, True)
        primal, dual = np.maximum(residuals, tolerance / 10).T
        factors = np.clip(np.sqrt(primal / dual), 0.1, 10)
        unbalanced = np.abs(np.log(factors)).max() > np.log(_IMBALANCE)
        if unbalanced and not step % (3 * _CHECK_EVERY) and retunings < _MOST_RETUNINGS:
            for split, factor in zip(splits, factors, strict=True):
                split.stiffen(factor)
            quadratic, retunings = Quadratic(energy, [s.stiffness for s in splits]), retunings + 1
    return Minimum(image + energy.offset, _MOST_STEPS, False)
