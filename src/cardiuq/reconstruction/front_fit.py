"""Fitting a step, which each node takes at its own time, to the leads of a QRS.

Times are in ms after the QRS's first sample.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve, cholesky, solve_triangular
from scipy.ndimage import gaussian_filter1d
from scipy.special import ndtr

from cardiuq.core.arrays import Floats
from cardiuq.reconstruction.spectrum import Spectrum
from cardiuq.reconstruction.tuning import fit_scales

Timing = Callable[[Floats], tuple[Floats, Floats]]
"""From unknowns that are standard normal a priori to the nodes' times, and their Jacobian."""

_INSTANTS = 11  # independent ones in a QRS: what a step leaves out is smooth in time
_LEFT_OUT, _LEFT_OUT_OF_LAYER = 0.6, 0.2  # its sd, relative to that of a field for the whole image
_SLOPE_BLUR, _SLOPE_GAIN = 2.0, 7.0  # ms
_DAMPING, _LONGEST_MOVE = 0.8, 0.15  # the move is a share of the QRS


@dataclass(frozen=True, eq=False)
class Mode:
    """`cost` is minus twice the log posterior, and `precision` that of the unknowns."""

    unknowns: Floats
    times: Floats
    jacobian: Floats
    precision: Floats
    amplitude: float
    cost: float

    @property
    def std(self) -> Floats:
        """Of each node's time."""
        root = solve_triangular(cholesky(self.precision, lower=True), self.jacobian.T, lower=True)
        return np.linalg.norm(root, axis=0)


class FrontLeads:
    """The likelihood of a step `width` ms wide, given the leads' values or their `slopes`.

    Slopes tell the times more exactly. Values lead to the right ones from further away.
    """

    def __init__(self, spectrum: Spectrum, qrs: slice, width: float, slopes: bool) -> None:
        contrasts, observation = spectrum.contrasts, spectrum.contrasts.observation
        self.step, layer = observation.problem.step, observation.problem.forward.transmembrane
        self.width, self._slopes = max(width, self.step / 2), slopes
        self.matrix = spectrum.rotated(contrasts.matrix) * observation.problem.forward.upstroke
        self.signals = self._filtered(spectrum.rotated(contrasts.signals[:, qrs]))
        self.time = self.step * np.arange(self.signals.shape[1])
        self.duration = self.step * len(self.time)

        noise, error = observation.noise * self.step, observation.model_error
        sizes = fit_scales(spectrum, self.signals, None, noise, error, cautious=True).prior
        left_out = (_LEFT_OUT_OF_LAYER if layer else _LEFT_OUT) ** 2 * spectrum.values
        variances = np.outer(
            left_out + error**2 * spectrum.power, gaussian_filter1d(sizes, 3 / self.step)
        )
        self.weights = min(_INSTANTS / len(self.time), 1) / (variances + noise)
        # With the weights taken as a product of space and time, so is the Hessian.
        by_lead, values, by_time = np.linalg.svd(self.weights, full_matrices=False)
        self._in_space = (self.matrix.T * abs(by_lead[:, 0])) @ self.matrix
        self._in_time = values[0] * abs(by_time[0])

    def misfit(self, times: Floats, amplitude: float | None = None) -> tuple[Floats, float]:
        """What a front leaves of the leads, and its amplitude, by default the best one.

        `times` are nodes x 1, or nodes x samples if they drift.
        """
        leads = self._filtered(self.matrix @ ndtr((self.time - times) / self.width))
        if amplitude is None:
            weighted = self.weights * leads
            amplitude = max(np.vdot(weighted, self.signals), 0) / (np.vdot(weighted, leads) or 1)
        return self.signals - amplitude * leads, float(amplitude)

    def delay_slopes(self, times: Floats, amplitude: float) -> Floats:
        """How each node's signal changes with its time."""
        squares = np.minimum(((self.time - times) / self.width) ** 2, 80)
        return self._filtered(np.exp(-squares / 2) * (-amplitude / self.width / (2 * np.pi) ** 0.5))

    def cost(self, misfit: Floats) -> float:
        return float(np.vdot(self.weights * misfit, misfit))

    def descend(
        self,
        timing: Timing,
        start: Floats,
        beliefs: Iterable[float],
        amplitude: float | None = None,
    ) -> Mode:
        """One Gauss–Newton step for each of `beliefs`, which are powers on the likelihood."""
        unknowns = start
        for belief in beliefs:
            mode, gradient = self._linearised(timing, unknowns, belief, amplitude)
            step = cho_solve(cho_factor(mode.precision), gradient)
            longest = abs(mode.jacobian @ step).max() / (_LONGEST_MOVE * self.duration)
            unknowns = unknowns + _DAMPING * step / max(longest, 1)
        return self._linearised(timing, unknowns, 1, amplitude)[0]

    def _linearised(
        self, timing: Timing, unknowns: Floats, belief: float, amplitude: float | None
    ) -> tuple[Mode, Floats]:
        times, jacobian = timing(unknowns)
        misfit, amplitude = self.misfit(times[:, None], amplitude)
        slopes = self.delay_slopes(times[:, None], amplitude)
        hessian = self._in_space * ((slopes * self._in_time) @ slopes.T)
        precision = belief * jacobian.T @ hessian @ jacobian + np.eye(len(unknowns))
        gradient = belief * np.vecdot(self.matrix.T @ (self.weights * misfit), slopes) @ jacobian
        cost = self.cost(misfit) + float(unknowns @ unknowns)
        return Mode(unknowns, times, jacobian, precision, amplitude, cost), gradient - unknowns

    def _filtered(self, values: Floats) -> Floats:
        if not self._slopes:
            return values
        blur = max(_SLOPE_BLUR / self.step, 0.5)
        return _SLOPE_GAIN / self.step * gaussian_filter1d(values, blur, order=1, mode="nearest")
