"""The activation-based prior, and the default, which takes it where a beat has a wavefront."""

from dataclasses import dataclass, replace

import numpy as np

from cardiuq.core.arrays import Floats
from cardiuq.geometry.operators import cavity_nodes, equivalent_radius, mean_slope
from cardiuq.reconstruction.front_fit import Mode, Timing
from cardiuq.reconstruction.fronts import MOST_NODES, Beat, Front
from cardiuq.reconstruction.kernels import chords, leading_root, matern, surface_matern
from cardiuq.reconstruction.laplace import PhysiologicalPrior
from cardiuq.reconstruction.phases import rises_from_rest
from cardiuq.reconstruction.problem import Observation, Posterior, require_positive

WIDTH = 2.0  # ms
_SPREAD = 0.3  # of the QRS: the prior's sd of a time
_LENGTH, _LAYER_LENGTH = 1.5, 0.9  # in radii of the heart
_ACROSS_WALL = 0.2  # the share of a layer's variance that the two faces of a wall have in common
_SHRINKAGE = 0.12  # of the spread of times, which a Gaussian image loses
_MOST_PATTERNS = 260
_ANNEALING, _SETTLING = np.geomspace(0.003, 1, 25), np.ones(8)
_FASTEST = 2.2  # mm/ms
_LONGEST_RECORDING = 1000  # ms


@dataclass(frozen=True)
class Activation(PhysiologicalPrior):
    """Each node takes one step at its own time, and the times are a smooth field.

    `width` is the sd of the step's slope, in ms. Potentials fall, and a double layer rises.
    """

    width: float = WIDTH

    def __post_init__(self) -> None:
        require_positive(self.width or 0, "The step's width")

    def approximate(self, observation: Observation) -> Posterior:
        beat = Beat(observation, self.width)
        return beat.posterior(free_front(beat))


@dataclass(frozen=True)
class Automatic(PhysiologicalPrior):
    """`Activation` for a double layer, or a beat that crosses the surface at the speed of muscle.

    Otherwise `Adaptive`. A beat that seems faster breaks through from within, or is seen from a
    distance, and has no single front on the surface.
    """

    def approximate(self, observation: Observation) -> Posterior:
        beat = Beat(observation, WIDTH)
        if _has_front(beat):
            found, chosen = beat.posterior(free_front(beat)), "activation"
        else:
            found, chosen = beat.gaussian, "adaptive"
        return replace(found, settings={**found.settings, "chosen_prior": chosen})


def _has_front(beat: Beat) -> bool:
    problem = beat.problem
    return (
        beat.phases is not None
        and len(beat.components) > 0
        and problem.nodes <= MOST_NODES
        and problem.samples * problem.step <= _LONGEST_RECORDING
        and rises_from_rest(beat.components.signals[:, beat.qrs], problem.step)
        and (
            problem.forward.transmembrane
            or mean_slope(beat.heart, beat.first_times[0]) > 1 / _FASTEST
        )
    )


def free_front(beat: Beat) -> Front:
    """The front whose times are bound by nothing but smoothness."""
    return _layer_front(beat) if beat.problem.forward.transmembrane else _surface_front(beat)


def _surface_front(beat: Beat) -> Front:
    """Halfway between the times of the Gaussian image and those that fit the leads' slopes.

    The first are drawn towards the middle of the QRS, and the second by the deeper muscle.
    """
    first = beat.first_times[0]
    first = first + _SHRINKAGE * (first - beat.problem.shares @ first)
    field = _TimeField(beat, matern(chords(beat.heart) / _LENGTH))
    mode = beat.slopes.descend(field.timing, field.unknowns(first), _SETTLING)
    return Front((first + mode.times) / 2, np.hypot(mode.std, first - mode.times), mode.amplitude)


def _layer_front(beat: Beat) -> Front:
    """The best of several annealed searches.

    The leads say little of which face of a wall comes first, and that trades against the size of
    the step. So the searches start with different leads of the endocardium, and different sizes.
    """
    heart, first, duration = beat.heart, beat.first_times[0], beat.slopes.duration
    inner = cavity_nodes(heart) - 0.5
    (along,) = surface_matern(heart, [_LAYER_LENGTH * equivalent_radius(heart)])
    across = matern(chords(heart) / _LAYER_LENGTH)
    covariance = (1 - _ACROSS_WALL) * along + _ACROSS_WALL * across + np.outer(inner, inner)
    field = _TimeField(beat, covariance)

    def search(times: Floats, amplitude: float | None) -> Mode:
        near = beat.values.descend(field.timing, field.unknowns(times), _ANNEALING, amplitude)
        return beat.slopes.descend(field.timing, near.unknowns, _SETTLING)

    modes = [search(first, None)]
    starts = [first + lead * duration * inner for lead in (-0.2, 0.1)]
    starts.append(duration * (0.5 - 0.06 * inner))
    modes += [search(times, size * modes[0].amplitude) for times in starts for size in (0.75, 1.1)]
    best, second = sorted(modes, key=lambda mode: mode.cost)[:2]
    return Front(best.times, np.hypot(best.std, (best.times - second.times) / 2), best.amplitude)


class _TimeField:
    """Times around the middle of the QRS, with a given correlation and a common delay."""

    def __init__(self, beat: Beat, correlation: Floats) -> None:
        self.middle = beat.slopes.duration / 2
        self.root = _SPREAD * beat.slopes.duration * leading_root(correlation + 1, _MOST_PATTERNS)
        self.timing: Timing = lambda unknowns: (self.middle + self.root @ unknowns, self.root)

    def unknowns(self, times: Floats) -> Floats:
        return (times - self.middle) @ self.root / (np.vecdot(self.root.T, self.root.T) + 1)
