"""Test problems for propagation. Needs only NumPy and SciPy, so that the peers can import it.

A function takes one array for each input, and returns one value or one row for each point.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import stats


@dataclass(frozen=True)
class Problem:
    function: Callable
    distributions: list
    noise: float = 0.0

    def __call__(self, points, rng=None):
        values = np.reshape(self.function(*points.T), (len(points), -1))
        return values if rng is None else values + self.noise * rng.normal(size=values.shape)

    @property
    def parameters(self):
        return {f"x{i}": distribution for i, distribution in enumerate(self.distributions)}

    def model(self, rng):
        return lambda **values: self(np.array([list(values.values())]), rng)[0]

    def quantiles(self, unit):
        return np.column_stack([d.ppf(u) for d, u in zip(self.distributions, unit.T, strict=True)])

    def total_indices(self, power=18):
        """Inputs x outputs, by Jansen's estimator on the function itself, without noise."""
        count = len(self.distributions)
        unit = stats.qmc.Sobol(2 * count, seed=0, bits=52).random_base2(power)
        first, second = self.quantiles(unit[:, :count]), self.quantiles(unit[:, count:])
        base = self(first)
        swapped = (self(np.where(np.arange(count) == i, second, first)) for i in range(count))
        return np.array([((base - y) ** 2).mean(0) / 2 for y in swapped]) / base.var(0)


def uniform(*ranges):
    return [stats.uniform(low, high - low) for low, high in ranges]


def lognormal(mean, variation):
    variance = np.log1p(variation**2)
    return stats.lognorm(np.sqrt(variance), scale=mean * np.exp(-variance / 2))


def ishigami(x1, x2, x3):
    return np.sin(x1) + 7 * np.sin(x2) ** 2 + 0.1 * x3**4 * np.sin(x1)


def borehole(rw, r, tu, hu, tl, hl, length, kw):
    ratio = np.log(r / rw)
    resistance = ratio * (1 + 2 * length * tu / (ratio * rw**2 * kw) + tu / tl)
    return 2 * np.pi * tu * (hu - hl) / resistance


def otl_circuit(rb1, rb2, rf, rc1, rc2, beta):
    gain = beta * (rc2 + 9)
    return ((12 * rb2 / (rb1 + rb2) + 0.74) * gain + 11.35 * rf + 0.74 * rf * gain / rc1) / (
        gain + rf
    )


def piston(mass, area, volume, spring, pressure, ambient, filling):
    force = pressure * area + 19.62 * mass - spring * volume / area
    gas = pressure * volume * ambient / filling
    final = area / (2 * spring) * (np.sqrt(force**2 + 4 * spring * gas) - force)
    return 2 * np.pi * np.sqrt(mass / (spring + area**2 * gas / final**2))


def wing_weight(area, fuel, aspect, sweep, pressure, taper, thickness, load, gross, paint):
    cosine = np.cos(np.radians(sweep))
    shape = (aspect / cosine**2) ** 0.6 * taper**0.04 * (100 * thickness / cosine) ** -0.3
    loading = fuel**0.0035 * pressure**0.006 * (load * gross) ** 0.49
    return 0.036 * area**0.758 * shape * loading + area * paint


def sobol_g(*x):
    """Rough: a kink in every input."""
    weights = (1, 2, 5, 10, 20, 50)
    return np.prod([(abs(4 * v - 2) + a) / (1 + a) for v, a in zip(x, weights, strict=True)], 0)


def friedman(x1, x2, x3, x4, x5, *idle):
    return 10 * np.sin(np.pi * x1 * x2) + 20 * (x3 - 0.5) ** 2 + 10 * x4 + 5 * x5


def welch(*x):
    slopes = [0, 0.05, 0.08, 0, 1, -0.03, 0.03, 0, -0.09, -0.01, -0.07, 0, 0, -0.04, 0.06, 0]
    linear = np.dot([*slopes, -0.01, -0.03, -5, 0], x)
    curved = 5 * x[11] / (1 + x[0]) + 5 * (x[3] - x[19]) ** 2 + 40 * x[18] ** 3
    return linear + curved + 0.25 * x[12] ** 2


def oscillator(mass, spring, second_spring, strength, force, duration):
    """The safety margin of an undamped oscillator under a pulse."""
    stiffness = spring + second_spring
    return 3 * strength - 2 * force / stiffness * np.sin(np.sqrt(stiffness / mass) * duration / 2)


def chest_leads(x, y, z, tilt, turn, conductivity):
    """Twelve electrodes on an insulated unit sphere around a displaced, turned dipole."""
    k = np.arange(12) + 0.5
    height, angle = 1 - k / 6, np.pi * (1 + 5**0.5) * k
    ring = np.sqrt(1 - height**2)
    leads = np.column_stack([ring * np.cos(angle), ring * np.sin(angle), height])
    moment = np.column_stack(
        [np.cos(tilt) * np.cos(turn), np.cos(tilt) * np.sin(turn), np.sin(tilt)]
    )
    offset = leads - np.column_stack([x, y, z])[:, None]
    distance = np.linalg.norm(offset, axis=2, keepdims=True)
    image = (leads + offset / distance) / (distance + (leads * offset).sum(2, keepdims=True))
    field = 2 * offset / distance**3 + image
    return np.einsum("nlk,nk->nl", field, moment) / (4 * np.pi * conductivity[:, None])


def action_potential(rest, amplitude, duration, steepness, droop):
    """Eight samples through the plateau and repolarisation of a stylised action potential."""
    time = np.linspace(150, 325, 8)[:, None]
    plateau = amplitude * np.exp(-time / droop)
    return (rest + plateau / (1 + np.exp((time - duration) / steepness))).T


# fmt: off
PROBLEMS = {
    "ishigami": Problem(ishigami, uniform(*[(-np.pi, np.pi)] * 3)),
    "borehole": Problem(borehole, uniform(
        (0.05, 0.15), (100, 50000), (63070, 115600), (990, 1110), (63.1, 116), (700, 820),
        (1120, 1680), (9855, 12045))),
    "otl_circuit": Problem(otl_circuit, uniform(
        (50, 150), (25, 70), (0.5, 3), (1.2, 2.5), (0.25, 1.2), (50, 300))),
    "piston": Problem(piston, uniform(
        (30, 60), (0.005, 0.02), (0.002, 0.01), (1000, 5000), (9e4, 11e4), (290, 296), (340, 360))),
    "wing_weight": Problem(wing_weight, uniform(
        (150, 200), (220, 300), (6, 10), (-10, 10), (16, 45), (0.5, 1), (0.08, 0.18), (2.5, 6),
        (1700, 2500), (0.025, 0.08))),
    "sobol_g": Problem(sobol_g, uniform(*[(0, 1)] * 6)),
    "noisy_friedman": Problem(friedman, uniform(*[(0, 1)] * 10), noise=0.05),
    "welch": Problem(welch, uniform(*[(-0.5, 0.5)] * 20)),
    "oscillator": Problem(oscillator, [
        lognormal(1, 0.15), stats.gamma(25, scale=0.04), stats.beta(2, 5, 0.05, 0.2),
        stats.norm(0.5, 0.05), lognormal(1, 0.3), stats.norm(1, 0.2)]),
    "chest_leads": Problem(chest_leads, uniform(
        (0.1, 0.3), (0, 0.2), (-0.1, 0.1), (-0.9, -0.2), (0.3, 1.1), (0.16, 0.28))),
    "action_potential": Problem(action_potential, uniform(
        (-90, -80), (100, 130), (230, 290), (15, 25), (600, 1200))),
}
# fmt: on
