"""Learning the prior, the noise and the output's warp, by the runs' marginal likelihood."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy import optimize

from cardiuq.chaos.posterior import Posterior, normalised
from cardiuq.chaos.spectrum import Traits
from cardiuq.chaos.warp import Warp
from cardiuq.core.arrays import Floats

Warping = Literal["none", "log", "free"]
_LOG_NOISE, _LOG_NOISE_SD = -12.0, 5.0
_BEND_SD = 3.0
# Traits follow Student's t: most do nothing, and a few do a lot.
_TRAIT_DEGREES = 3
# A field's components are not independent looks at one prior, so few of them count.
_MOST_LOOKS = 3


def noise_of(weight: float) -> float:
    return float(np.exp(min(_LOG_NOISE + _LOG_NOISE_SD * weight, 5)))


@dataclass(frozen=True, eq=False)
class Evidence:
    """A cost in the weights of the traits, then that of the noise, then the warp's bend.

    `outputs` has one column for each principal component, or just one if it is to be warped.
    """

    matrix: Floats
    traits: Traits
    outputs: Floats
    warping: Warping

    def minimise(self, weights: Floats, iterations: int) -> tuple[Floats, Warp | None, float]:
        """From a start: the best weights of traits and noise, the warp, and their cost."""
        posterior = self._posterior(weights)
        bend, bend_step = self._best_bend(posterior)
        steps = np.r_[self._steps(posterior), bend_step]

        def scaled(position: Floats) -> tuple[float, Floats]:
            cost, gradient = self.cost(position * steps)
            return cost, gradient * steps

        start = np.r_[weights, bend] / steps
        options = {"maxiter": iterations, "maxfun": 2 * iterations, "ftol": 1e-5}
        found = optimize.minimize(scaled, start, jac=True, method="L-BFGS-B", options=options)
        best = found.x * steps
        # A free bend pays for the range of bends that the runs rule out.
        occam = np.log(_BEND_SD / bend_step) if self.warping == "free" else 0
        warp = None if self.warping == "none" else Warp.of(self.outputs, best[-1])
        return best[:-1], warp, float(found.fun + occam)

    def cost(self, position: Floats) -> tuple[float, Floats]:
        """The negative log posterior, with the overall scale at its best, and its gradient."""
        traits, noise, bend = position[:-2], position[-2], position[-1]
        posterior, looks, runs = self._posterior(position[:-1]), self._looks, len(self.matrix)
        outputs, warp_cost = self._warped(bend)
        whitened = posterior.whitener @ outputs
        misfit, solved = np.square(whitened).sum(), posterior.whitener.T @ whitened
        cost = looks * (runs / 2 * np.log(misfit) - np.log(posterior.whitener.diagonal()).sum())

        by_term = posterior.resolved - runs / misfit * np.square(posterior.seen.T @ whitened).sum(1)
        by_term[0] = 0
        by_term[1:] -= posterior.variances[1:] * by_term.sum()
        by_noise = np.square(posterior.whitener).sum() - runs / misfit * np.square(solved).sum()
        by_bend = 0.0
        if self.warping == "free":
            moved, moved_cost = self._warped(bend + 1e-6)
            change = runs / misfit * (solved * (moved - outputs)).sum() + moved_cost - warp_cost
            by_bend = change / 1e-6

        cost += warp_cost + noise**2 / 2
        cost += (_TRAIT_DEGREES + 1) / 2 * np.log1p(traits**2 / _TRAIT_DEGREES).sum()
        by_trait = looks / 2 * (self._transposed @ by_term)
        by_trait += (_TRAIT_DEGREES + 1) * traits / (_TRAIT_DEGREES + traits**2)
        by_noise = looks / 2 * by_noise * posterior.noise * _LOG_NOISE_SD + noise
        return cost, np.concatenate([by_trait, [by_noise, by_bend]])

    @property
    def _looks(self) -> int:
        return min(self.outputs.shape[1], _MOST_LOOKS)

    @cached_property
    def _transposed(self) -> Floats:
        return self.traits.matrix.T.tocsr()

    def _posterior(self, weights: Floats) -> Posterior:
        variances = normalised(self.traits.baseline + self.traits.matrix @ weights[:-1])
        return Posterior(self.matrix, variances, noise_of(weights[-1]))

    def _warped(self, bend: float) -> tuple[Floats, float]:
        """The centred outputs in their own units, and the cost of the warp with its Jacobian."""
        if self.warping == "none":
            return self.outputs - self.outputs.mean(axis=0), 0.0
        warp = Warp.of(self.outputs, bend)
        warped = warp(self.outputs)
        prior = (bend / _BEND_SD) ** 2 / 2 if self.warping == "free" else 0
        jacobian = np.log(warp.stretch(warped) / warp.width).sum()
        return (warped - warped.mean()) * warp.width, jacobian + prior

    def _best_bend(self, posterior: Posterior) -> tuple[float, float]:
        """The best bend under the present prior, and the width of that optimum."""
        if self.warping != "free":
            ratio = (
                self.outputs[:, 0].max() / self.outputs[:, 0].min() if self.warping == "log" else 1
            )
            return float(np.log(ratio)), 1.0

        def cost(bend: float) -> float:
            outputs, warp_cost = self._warped(bend)
            return (
                len(outputs) / 2 * np.log(np.square(posterior.whitener @ outputs).sum()) + warp_cost
            )

        coarse = min(np.linspace(-8, 8, 17), key=cost)
        best = optimize.minimize_scalar(cost, bounds=(coarse - 1, coarse + 1))
        curvature = (cost(best.x + 1e-3) + cost(best.x - 1e-3) - 2 * best.fun) / 1e-6
        return best.x, 1 / np.sqrt(max(curvature, 1))

    def _steps(self, posterior: Posterior) -> Floats:
        """Each weight's posterior width, from a diagonal Fisher information: a preconditioner."""
        resolved = np.r_[0, posterior.resolved[1:]]
        typical = self._transposed @ resolved / max(resolved.sum(), 1e-9)
        traits = self._transposed**2 @ resolved**2 - typical**2 * (resolved @ resolved)
        noise = (_LOG_NOISE_SD * posterior.noise * np.square(posterior.whitener).sum()) ** 2
        information = np.r_[traits.clip(0), noise / len(self.matrix)]
        return 1 / np.sqrt(1 + self._looks / 2 * information)
