"""Choosing the next runs: where they most reduce the error of the emulator and of its indices."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cardiuq.chaos.hypothesis import Hypothesis
from cardiuq.chaos.posterior import Posterior
from cardiuq.chaos.sampling import dependent_candidates, joint_points
from cardiuq.core.arrays import Booleans, Floats
from cardiuq.core.parameters import Parameters

# A learned prior is too sure of what does not matter. Designs use a flatter one, and so check it.
_TEMPER = 0.6
_CANDIDATES = 500


@dataclass(frozen=True, eq=False)
class Request:
    """`spent` points count as run, but have no outputs. `allowed` rules candidates out."""

    parameters: Parameters
    count: int
    rng: np.random.Generator
    spent: Floats
    allowed: Callable[[Floats], Booleans] | None = None


class Planner:
    """The covariance of one emulator's scaled coefficients, as points are added to its design."""

    def __init__(self, hypothesis: Hypothesis, components: Floats | None, request: Request) -> None:
        self.basis, self.variances = hypothesis.basis, hypothesis.variances**_TEMPER
        self.roots, self.noise = np.sqrt(self.variances), 1e-6
        self.seen: Floats = np.empty((0, len(self.basis)))
        remaining = self.variances
        if len(hypothesis.points):
            self.noise = hypothesis.posterior.nugget
        if len(points := np.vstack([hypothesis.points, request.spent])):
            posterior = Posterior(self.basis(points), self.variances, self.noise)
            self.seen, remaining = posterior.seen, posterior.remaining
        remaining = remaining + 1e-14 * self.variances
        self.shares = (
            0.8 * remaining / remaining.sum() + 0.2 * self.variances / self.variances.sum()
        )
        self.metric, self.goals = self.variances, np.empty((0, len(self.basis)))
        if not request.parameters.independent:
            pool = self.basis(joint_points(request.parameters, 256, request.rng)) * self.roots
            self.metric, self.goals = 0 * self.variances, pool / np.sqrt(len(pool))
        elif components is not None:
            goals = _index_gradients(hypothesis, components) * self.roots
            unseen = np.square(goals).sum() - np.square(goals @ self.seen.T).sum()
            self.goals = goals * np.sqrt(
                remaining.sum() / max(unseen, 1e-14 * np.square(goals).sum())
            )

    def assess(self, points: Floats) -> tuple[Floats, Floats]:
        """The scaled terms at the points, and their covariance with the coefficients."""
        terms = np.multiply(self.basis(points), self.roots, order="C")
        return terms, terms - (terms @ self.seen.T) @ self.seen

    def gains(self, terms: Floats, covariance: Floats) -> Floats:
        fall = np.square(covariance) @ self.metric + np.square(covariance @ self.goals.T).sum(
            axis=1
        )
        return fall / self._variance(terms, covariance)

    def _variance(self, terms: Floats, covariance: Floats) -> Floats:
        """Of a run at each point. Far out in a tail, rounding leaves more of it than noise does."""
        rounding = 1e-15 * np.einsum("...j,...j", terms, terms)
        return np.maximum(np.einsum("...j,...j", terms, covariance), rounding) + self.noise

    def add(self, point: Floats) -> Floats:
        """Count a point as run. Returns the direction in which the covariance falls."""
        terms, covariance = (rows[0] for rows in self.assess(point[None]))
        direction = covariance / np.sqrt(self._variance(terms, covariance))
        self.seen = np.vstack([self.seen, direction])
        return direction


def _index_gradients(hypothesis: Hypothesis, components: Floats) -> Floats:
    """How the total indices and the sd of the leading components move with the coefficients."""
    coefficients = hypothesis.regress(components[:, :4])[0].T
    coefficients[:, 0] = 0
    members = (hypothesis.basis.terms > 0).T
    gradients = []
    for row in coefficients:
        indices = members @ row**2 / max(row @ row, 1e-300)
        gradients += [(members - indices[:, None]) * row, row[None] / 2]
    return np.vstack(gradients)


def propose(planners: list[Planner], request: Request) -> Floats:
    """Greedy: each point is the best once those before it are run. The planners take turns."""
    rng, count = request.rng, _CANDIDATES + 4 * request.count
    if request.parameters.independent:
        each = -(-count // len(planners))
        candidates = np.vstack([p.basis.induced(each, rng, p.shares) for p in planners])
    else:
        candidates = dependent_candidates(request.parameters, count, rng)
    if request.allowed and request.allowed(candidates).any():
        candidates = candidates[request.allowed(candidates)]
    assessed = [planner.assess(candidates) for planner in planners]
    chosen = []
    for turn in np.arange(request.count) % len(planners):
        gains = planners[turn].gains(*assessed[turn])
        point = candidates[gains.argmax()]
        chosen.append(point)
        for planner, (terms, covariance) in zip(planners, assessed, strict=True):
            direction = planner.add(point)
            covariance -= np.outer(terms @ direction, direction)
    return np.array(chosen)
