"""Where a beat began.

The first muscle to be activated makes a well of potential around itself. Each node's well is
matched with the leads' first deflection, against the background of any other image. That is
weighed with how early the node is activated, and blurred by the doubt about where the heart is.
"""

import numpy as np

from cardiuq.core.arrays import Floats
from cardiuq.reconstruction.contrasts import Contrasts
from cardiuq.reconstruction.kernels import chords, matern
from cardiuq.reconstruction.phases import without_spikes
from cardiuq.reconstruction.problem import Observation
from cardiuq.reconstruction.spectrum import Spectrum

_WELL, _BLUR = 0.3, 0.12  # in radii of the heart
_ONSET = 0.2  # of the QRS's peak
_PATTERNS = 12  # independent patterns in which a first deflection can differ from a well
_LATENESS = 0.05  # of the QRS's spread of activation: the delay that makes a node 1/e as likely


def origin_probability(observation: Observation, qrs: slice, activation: Floats) -> Floats:
    """For each node. It follows the area alone if no deflection stands above the noise."""
    problem, contrasts = observation.problem, Contrasts(observation)
    deflection, noise = _first_deflection(contrasts, qrs)
    if deflection @ deflection <= noise * (len(deflection) + 5 * (2 * len(deflection)) ** 0.5):
        return problem.shares

    distances = chords(problem.heart).astype(np.float32)
    spectrum = Spectrum(contrasts, matern(distances / 0.6))
    size = max(float(np.mean(deflection**2)) - noise, noise) / spectrum.power
    variances = spectrum.values + observation.model_error**2 * spectrum.power + noise / size
    whitening = (spectrum.vectors / np.sqrt(variances)).T
    wells = (whitening @ contrasts.matrix).astype(np.float32) @ _bells(distances, _WELL)
    deflection = whitening @ deflection * problem.forward.upstroke
    cosines = deflection @ wells / (np.linalg.norm(wells, axis=0) * np.linalg.norm(deflection))

    lateness = (activation - activation.min()) / (np.ptp(activation) + problem.step)
    match = -min(_PATTERNS, len(deflection)) / 2 * np.log1p(-(np.clip(cosines, 0, 0.999) ** 2))
    log_density = match - lateness / _LATENESS
    mass = problem.shares * np.exp(log_density - log_density.max())
    bells = _bells(distances, _BLUR)
    probability = problem.shares * (bells @ (mass / (bells @ problem.shares + 1e-30)))
    return probability / probability.sum()


def _bells(distances: Floats, width: float) -> Floats:
    # Clipped, since numbers near underflow are slow to multiply.
    return np.exp(np.maximum(distances**2 * (-0.5 / width**2), -40))


def _first_deflection(contrasts: Contrasts, qrs: slice) -> tuple[Floats, float]:
    """The leads' mean from the start of the QRS until they have risen, and its noise's variance."""
    observation = contrasts.observation
    step = observation.problem.step
    signals = contrasts.signals[:, qrs]
    quiet = contrasts.signals[:, max(qrs.start - round(20 / step), 0) : qrs.start]
    if quiet.size:
        signals = signals - np.median(quiet, axis=1, keepdims=True)
    signals = without_spikes(signals, step)
    power = np.mean(signals**2, axis=0)
    power -= power.min()
    count = int(np.argmax(power >= _ONSET**2 * power.max())) + 1
    # A median has π/2 times the variance of a mean, and the first sample weighs more in it.
    noise = np.pi / 2 * (min(1, 2 / count) + (1 / quiet.shape[1] if quiet.size else 0))
    return signals[:, :count].mean(axis=1), observation.noise * noise
