"""Comparing the whole of a simulated QRS complex with a measured one."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cardiuq.core.arrays import Floats
from cardiuq.signals.qrs import INDEPENDENT_LEADS, Complex

_BESIDE, _STEP, _MOST_SHIFT = 10, 2, 20  # ms
_LIMB_LEADS = 2


class Waveform:
    """The measured complex. A simulated one may be shifted in time, and scaled.

    The limb leads share one gain and the chest leads another, since the torso's conductivities
    and the recording's unit say nothing of conduction.
    """

    def __init__(self, measured: Complex) -> None:
        self.measured = measured
        self._span = np.arange(-_BESIDE, measured.offset - measured.onset + _BESIDE)
        self._rows = [INDEPENDENT_LEADS.index(name) for name in measured.leads]
        self._groups = (np.arange(len(self._rows)) >= _LIMB_LEADS).astype(int)
        signals = measured.at(self._span[::_STEP])
        # Halfway to equal weights, so that small leads count without their noise taking over.
        self._weights = np.linalg.norm(signals, axis=1, keepdims=True).clip(1e-300) ** -0.5
        self._weights /= np.linalg.norm(self._weights * signals)
        self._target = self._weights * signals

    def alignment(self, simulated: Complex) -> tuple[float, Floats]:
        """The best shift in ms, and the gain of each lead."""
        shifts = np.arange(-_MOST_SHIFT, _MOST_SHIFT + 1)
        times = self._span[0] - _MOST_SHIFT + np.arange(len(self._span) + 2 * _MOST_SHIFT)
        signals = self._weights * simulated.at(times)[self._rows]
        windows = sliding_window_view(signals, len(self._span), axis=1)[..., ::_STEP]
        members = np.eye(2)[:, self._groups]
        shared = (members @ np.einsum("lst,lt->ls", windows, self._target)).clip(0)
        power = (members @ np.einsum("lst,lst->ls", windows, windows)).clip(1e-300)
        explained = (shared**2 / power).sum(axis=0)
        best = int(explained[1:-1].argmax()) + 1
        before, peak, after = explained[best - 1 : best + 2]
        shift = shifts[best] + np.clip(
            (after - before) / max(4 * peak - 2 * (before + after), 1e-12), -1, 1
        )
        return float(shift), (shared / power)[self._groups, best]

    def aligned(self, simulated: Complex, times: Floats) -> Floats:
        """The simulated leads, at ms after the measured onset and in the measured unit."""
        shift, gains = self.alignment(simulated)
        return gains[:, None] * simulated.at(times + shift)[self._rows]

    def residual(self, simulated: Complex) -> Floats:
        """Leads x time. Its norm is the relative error."""
        return self._weights * self.aligned(simulated, self._span[::_STEP]) - self._target

    def correlations(self, simulated: Complex) -> Floats:
        """Pearson's, for each lead, from the measured onset to the measured offset."""
        times = self._span[_BESIDE:-_BESIDE]
        pair = np.array([self.measured.at(times), self.aligned(simulated, times)])
        pair -= pair.mean(axis=2, keepdims=True)
        return np.vecdot(*(pair / np.linalg.norm(pair, axis=2, keepdims=True).clip(1e-300)))


def degrees_of_freedom(residual: Floats) -> float:
    """How many independent values a residual is worth, given that leads and times go together."""
    across_leads = np.linalg.svd(residual, compute_uv=False) ** 2
    across_time = np.square(abs(np.fft.rfft(residual))).sum(axis=0)
    return float(np.prod([p.sum() ** 2 / np.square(p).sum() for p in (across_leads, across_time)]))
