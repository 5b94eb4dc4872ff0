"""A Bayesian expansion of one output or field, which learns from runs as they come."""

from dataclasses import replace

import numpy as np

from cardiuq.chaos.columns import Compressed, column_energy, is_rounding
from cardiuq.chaos.evidence import Warping
from cardiuq.chaos.expansion import ERROR_DRAWS, Expansion, Fit
from cardiuq.chaos.hypothesis import Hypothesis
from cardiuq.chaos.proposal import Planner, Request
from cardiuq.chaos.sampling import joint_points
from cardiuq.core.arrays import Floats, Integers
from cardiuq.core.parameters import Parameters

# A hypothesis this far behind the best, in log evidence, is given up.
_HOPELESS = 15.0
# The growth in runs after which hypotheses are tried anew.
_REVIVAL = 1.6
_MOST_RUNS_FOR_RIVALS = 110
# Beyond this many runs the prior stays as it is, and only the coefficients learn.
_MOST_RUNS_FOR_PRIOR = 1000


class Learner:
    """`starts` are the hypotheses to compare.

    `owners` numbers the output that each column belongs to. Each output has an error of its own.
    """

    def __init__(self, starts: list[Hypothesis], parameters: Parameters, owners: Integers) -> None:
        warpings: list[Warping] = ["none", "log", "free"] if len(owners) == 1 else ["none"]
        self.starts = [replace(h, warping=warping) for warping in warpings for h in starts]
        self.hypotheses, self._revived_at = self.starts, 0
        self.pool = joint_points(parameters, 512, np.random.default_rng(0))
        self.owners, self.independent = owners, parameters.independent
        self.outputs: Floats = np.empty((0, len(owners)))
        self.components: Floats | None = None
        # For each run, its squared error when it was predicted beforehand, over the expected one.
        self.surprises: list[float] = []
        self.errors = np.full(owners.max() + 1, np.inf)

    @property
    def best(self) -> Hypothesis:
        return self.hypotheses[0]

    @property
    def overconfidence(self) -> float:
        """The factor by which recent runs missed their predictions more than was expected.

        It has a floor, since a prior that was learned from the runs flatters them.
        """
        recent = self.surprises[-max(8, len(self.outputs) // 5) :]
        return float(np.sqrt(np.clip(recent, 0, 50).mean().clip(2))) if recent else 2.0

    def observe(self, points: Floats, outputs: Floats) -> None:
        """Learn from all runs so far, of which those beyond the last call's are new."""
        known = len(self.outputs)
        if self.components is not None:
            mean, variance = self.best.predict(self.outputs, points[known:])
            weights = self._column_weights(self.outputs)
            missed = np.square((outputs[known:] - mean) * weights).sum(axis=1)
            expected = (variance * weights**2).sum(axis=1)
            self.surprises += (missed / expected.clip(1e-200)).tolist()
        self.outputs, self.components = outputs, self._components(outputs)
        if self.components is None:
            self.hypotheses = [replace(h, points=points) for h in self.hypotheses]
            self.errors[:] = 0
            return
        self._learn(points, self.components)
        mean, variance = self.best.predict(outputs, self.pool)
        spread = np.maximum(self._totals(mean.var(axis=0)), 1e-300)
        error = self._totals(variance.mean(axis=0)) * self.overconfidence**2 * self._tail_factor()
        varying = self._totals(self._column_weights(outputs)) > 0
        self.errors = np.where(varying, np.sqrt(error / (spread + error)), 0)

    def _learn(self, points: Floats, components: Floats) -> None:
        runs = len(points)
        if runs > _MOST_RUNS_FOR_PRIOR and np.isfinite(self.best.cost):
            warp = self.best.warp and self.best.warp.covering(components)
            self.hypotheses = [replace(self.best, points=points, warp=warp)]
            return
        iterations = int(np.clip(1500 / runs, 6, 25))
        positive = components.min() > 0 or components.max() < 0
        possible = [h for h in self._contenders(runs) if positive or h.warping != "log"]
        learned = [
            h.learn(points, components, iterations)
            for h in possible or [replace(self.best, warping="none")]
        ]
        self.hypotheses = _survivors(learned, components)

    def _contenders(self, runs: int) -> list[Hypothesis]:
        """Now and then, those given up get another chance, and the best a fresh start: few runs
        can mislead, and a prior that has dismissed a term does not learn that it was wrong."""
        lost = self.best.cost < np.inf and self.best.posterior.noise > 0.3
        due = runs >= _REVIVAL * self._revived_at
        if not (due or lost) or self.best.cost == np.inf:
            self._revived_at = self._revived_at or runs
            return self.hypotheses
        fresh = [start for start in self.starts if start.is_like(self.best)]
        if not due or runs > _MOST_RUNS_FOR_RIVALS:
            return self.hypotheses + fresh
        self._revived_at = runs
        absent = [start for start in self.starts if not any(map(start.is_like, self.hypotheses))]
        return self.hypotheses + fresh + [start.taught_by(self.best) for start in absent]

    def _tail_factor(self) -> float:
        """The pool has no points far out in a tail, but the terms' own variances cover it."""
        posterior = self.best.posterior
        exact = posterior.remaining.sum() + posterior.nugget
        return max(1.0, exact / self._pool_variance()) if self.independent else 1.0

    def _pool_variance(self) -> float:
        return float(self.best.posterior.variance_at(self.best.basis(self.pool)).mean())

    def _totals(self, by_column: Floats) -> Floats:
        return np.bincount(self.owners, by_column).astype(float)

    def _column_weights(self, outputs: Floats) -> Floats:
        """Scales each output to unit variance, and a constant one to nothing."""
        spread = np.sqrt(self._totals((outputs - outputs[0]).var(axis=0)))
        constant = is_rounding(spread, np.sqrt(self._totals(outputs[0] ** 2)))
        return 1 / np.where(constant, np.inf, spread)[self.owners]

    def _components(self, outputs: Floats) -> Floats | None:
        weights = self._column_weights(outputs)
        if not weights.any():
            return None
        if len(weights) == 1:
            return outputs
        left, sizes, _ = np.linalg.svd((outputs - outputs.mean(axis=0)) * weights, False)
        return (left * sizes)[:, sizes > 1e-7 * sizes[0]]

    def planner(self, request: Request) -> Planner:
        return Planner(self.best, self.components, request)

    @property
    def noise_share(self) -> float:
        """How much of the error no polynomial is expected to remove."""
        return self.best.posterior.noise / self._pool_variance()

    def fit(self, packed: Compressed) -> Fit:
        """The expansion of the whole outputs, of which `observe` may have seen only a sketch."""
        best, posterior = self.best, self.best.posterior
        scores, modes, offset = packed.scores, packed.modes, packed.offset
        if best.warp:
            scores, modes, offset = self.outputs, np.ones((1, 1)), np.zeros(1)
        warped = best.warp(scores) if best.warp else scores
        centred = warped - warped.mean(axis=0)
        coefficients = best.regress(scores)[0]
        squared_scale = column_energy(posterior.whitener @ centred, modes) / len(scores)
        errors = posterior.error_draws(ERROR_DRAWS, np.random.default_rng(0))
        scale, unexplained = self.overconfidence * np.sqrt(squared_scale), posterior.nugget
        fitted: Floats = posterior.matrix @ coefficients
        if best.warp:
            unexplained *= float(
                np.mean(best.warp.stretch(best.basis(self.pool) @ coefficients) ** 2)
            )
            fitted = best.warp.inverse(fitted)
        expansion = Expansion(
            best.basis, coefficients, modes, offset, errors, unexplained, scale, best.warp
        )
        return Fit(expansion, scores, fitted, best.left_out(scores))


def _survivors(learned: list[Hypothesis], outputs: Floats) -> list[Hypothesis]:
    """The best first. The more runs there are, the fewer rivals are worth their cost."""
    ranked = sorted(learned, key=lambda hypothesis: hypothesis.cost)
    ranked = [h for i, h in enumerate(ranked) if not any(map(h.is_like, ranked[:i]))]
    plain = next((h for h in ranked if h.warp is None), None)
    if plain and any(h.warp for h in ranked):
        # A warp wins evidence by stretching a plateau or a tail, so it must also predict better.
        bar = plain.left_out_error(outputs)
        ranked = [h for h in ranked if h.warp is None or h.left_out_error(outputs) <= bar]
    runs = len(outputs)
    rivals = 6 if runs < 40 else 3 if runs < 70 else 2 if runs < _MOST_RUNS_FOR_RIVALS else 1
    kept = [h for h in ranked[:rivals] if h.cost <= ranked[0].cost + _HOPELESS]
    return kept if plain is None or plain in kept or rivals == 1 else [*kept, plain]
