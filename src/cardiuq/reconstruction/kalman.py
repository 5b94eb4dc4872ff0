"""First-order Markov models in time: the Kalman smoother, for potentials and for a wavefront."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.signal import lfilter

from cardiuq.core.arrays import Floats
from cardiuq.reconstruction.activation_prior import WIDTH, free_front
from cardiuq.reconstruction.fronts import Beat
from cardiuq.reconstruction.kernels import leading_root, typical_covariance
from cardiuq.reconstruction.laplace import PhysiologicalPrior
from cardiuq.reconstruction.problem import Observation, Posterior, require_positive
from cardiuq.reconstruction.time_priors import Amplitude, Fit

_PATTERNS, _PASSES = 40, 5


def smooth(information: Floats, evidence: Floats, memory: float) -> tuple[Floats, Floats]:
    """Means and covariances of a standard normal chain, whose steps have the correlation `memory`.

    Each step's log likelihood is evidence·x − x·information·x / 2. They are time x ... x states,
    and time x ... x states x states. This is the Rauch–Tung–Striebel smoother.
    """
    means, covariances = np.empty((*evidence.shape, 1)), np.empty(information.shape)
    ahead, identity = np.empty(information.shape), np.eye(evidence.shape[-1])
    mean, covariance = np.zeros(means.shape[1:]), identity
    for now in range(len(means)):
        ahead[now] = np.linalg.inv(memory**2 * covariance + (1 - memory**2) * identity)
        covariances[now] = covariance = np.linalg.inv(ahead[now] + information[now])
        means[now] = mean = covariance @ (memory * ahead[now] @ mean + evidence[now, ..., None])
    for now in range(len(means) - 2, -1, -1):
        gain = memory * covariances[now] @ ahead[now + 1]
        expected = memory**2 * covariances[now] + (1 - memory**2) * identity
        means[now] += gain @ (means[now + 1] - memory * means[now])
        covariances[now] += gain @ (covariances[now + 1] - expected) @ gain.mT
    return means[..., 0], covariances


@dataclass(frozen=True)
class Kalman(Amplitude):
    """Potentials that forget their past in `length` ms, as do the model's errors.

    The leads' eigenvectors make this one chain for each of them, so time grows with the samples.
    """

    length: float = 30

    def __post_init__(self) -> None:
        require_positive(self.length or 0, "The length in time")

    def posterior(self, fit: Fit) -> Posterior:
        spectrum, scales, contrasts = fit.spectrum, fit.scales, fit.spectrum.contrasts
        memory = np.exp(-contrasts.observation.problem.step / self.length)
        noise = min(contrasts.observation.noise, scales.white[0])
        # Were the chains seen without noise, the posterior would be that of these scales.
        lasting = replace(scales, white=scales.white - noise)
        sizes = np.sqrt(spectrum.values[:, None] * scales.prior + lasting.white)
        information = (sizes.T**2 / noise)[..., None, None]

        def denoised(rotated: Floats) -> tuple[Floats, Floats]:
            means, variances = smooth(information, (sizes * rotated).T[..., None] / noise, memory)
            return sizes * means[..., 0].T, sizes**2 * variances[..., 0, 0].T

        leads, variances = denoised(fit.rotated)
        mean = spectrum.mean(leads, lasting) + contrasts.restored()
        first = replace(lasting, prior=lasting.prior[:1], white=lasting.white[:1])
        gains = spectrum.mean(np.eye(len(leads)), first)
        variance = spectrum.variance(lasting) + gains**2 @ variances
        variance += noise * contrasts.restored_variance[:, None]

        def draw(count: int, rng: np.random.Generator) -> Floats:
            found = np.empty((count, *mean.shape))
            for each in found:
                chains = sizes * _chains(rng, sizes.shape, memory)
                white = noise**0.5 * rng.standard_normal(
                    contrasts.observation.problem.signals.shape
                )
                missed = chains - denoised(chains + spectrum.rotated(contrasts.rows @ white))[0]
                unseen = _chains(rng, (spectrum.draw_size, mean.shape[1]), memory)
                each[:] = mean + spectrum.mean(missed, lasting) - contrasts.restored(white)
                each += spectrum.deviation(lasting, unseen)
            return found

        return Posterior(mean, np.sqrt(variance), draw, fit.settings)


def _chains(rng: np.random.Generator, shape: tuple[int, ...], memory: float) -> Floats:
    shocks = rng.standard_normal(shape)
    shocks[:, 1:] *= np.sqrt(1 - memory**2)
    return lfilter([1], [1, -memory], shocks)


@dataclass(frozen=True)
class Wavefront(PhysiologicalPrior):
    """A front as a hidden Markov model, solved by the iterated extended Kalman smoother.

    The state is each node's time until the front arrives, so the front is its zero level. It
    strays from a steady advance by an sd of `wander` ms, and forgets that in `memory` ms. So a
    front may stall, hurry or even retreat.
    """

    wander: float = 4
    memory: float = 20
    width: float = WIDTH

    def __post_init__(self) -> None:
        for name in ("wander", "memory", "width"):
            require_positive(getattr(self, name) or 0, name)

    def approximate(self, observation: Observation) -> Posterior:
        beat = Beat(observation, self.width)
        steady, leads = free_front(beat), beat.values
        root = self.wander * leading_root(typical_covariance(beat.heart), _PATTERNS)
        states: Floats = np.zeros((len(leads.time), root.shape[1]))
        for _ in range(_PASSES):
            times = steady.times[:, None] + root @ states.T
            misfit, slopes = leads.misfit(times)[0], leads.delay_slopes(times, steady.amplitude)
            jacobians = np.array([leads.matrix @ (root * each[:, None]) for each in slopes.T])
            weighted = jacobians.mT * leads.weights.T[:, None]
            information = weighted @ jacobians
            evidence = (weighted @ misfit.T[..., None] + information @ states[..., None])[..., 0]
            states, covariances = smooth(information, evidence, np.exp(-leads.step / self.memory))
        times = steady.times[:, None] + root @ states.T
        arrival = abs(times - leads.time).argmin(axis=1)
        found = times[np.arange(len(times)), arrival]
        variance = np.einsum("na,nab,nb->n", root, covariances[arrival], root)
        std = np.sqrt(steady.std**2 + variance)
        return beat.posterior(replace(steady, times=found, std=std, drift=times - found[:, None]))
