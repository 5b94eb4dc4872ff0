"""A warped expansion as a plain one, from which statistics follow in closed form."""

from dataclasses import replace

import numpy as np
from scipy import linalg

from cardiuq.chaos.basis import Basis
from cardiuq.chaos.expansion import Expansion
from cardiuq.chaos.spectrum import neighbours
from cardiuq.core.arrays import Floats, Integers

_SIZES = (60, 150, 400, 1000, 2500)
_POINTS_PER_TERM = 4
_FINEST = 1e-6


def unwarped(expansion: Expansion) -> Expansion:
    """Least squares on cheap runs of the emulator, in a basis that grows around its large terms
    until what it omits is small beside the emulator's own error in the statistics."""
    if expansion.warp is None or expansion.coefficients is None:
        return expansion
    rng, variables = np.random.default_rng(0), expansion.basis.variables
    highest = expansion.basis.highest
    terms, energies = expansion.basis.terms, expansion.coefficients[:, 0] ** 2
    for size in _SIZES:
        basis = Basis(variables, _likeliest(terms, energies, highest, size))
        points = basis.induced(_POINTS_PER_TERM * len(basis) + 500, rng)
        matrix, values = basis(points), expansion.scores(points, with_errors=True)
        roots = np.sqrt(len(basis)) / np.linalg.norm(matrix, axis=1, keepdims=True)
        level = float(np.median(values[:, 0]))
        values[:, 0] -= level
        matrix, values = matrix * roots, values * roots
        factor = linalg.cho_factor(matrix.T @ matrix + 1e-12 * np.eye(len(basis)))
        solution = linalg.cho_solve(factor, matrix.T @ values)
        terms, energies = basis.terms, solution[:, 0] ** 2
        squared_scale, variance = expansion.error_scale[0] ** 2, energies[1:].sum()
        omitted = np.square(values[:, 0] - matrix @ solution[:, 0]).sum() / (
            len(points) - len(basis)
        )
        own = np.mean(values[:, 1:] ** 2) * squared_scale
        if omitted <= max(own, _FINEST**2 * variance):
            break
    solution[0, 0] += level
    # What is omitted disturbs the coefficients as noise in the cheap runs would.
    noise = linalg.solve_triangular(factor[0], rng.standard_normal(solution[:, 1:].shape))
    share = (
        omitted + np.mean((values[:, 1:] - matrix @ solution[:, 1:]) ** 2) * squared_scale
    ) / squared_scale
    return replace(
        expansion,
        basis=basis,
        coefficients=solution[:, :1],
        errors=solution[:, 1:] + np.sqrt(omitted / squared_scale) * noise,
        unexplained=expansion.unexplained + share,
        warp=None,
    )


def _likeliest(terms: Integers, energies: Floats, highest: Integers, count: int) -> Integers:
    """The large terms, and their products with the main effects, which an exponential brings."""
    energies = np.r_[1, energies[1:] / energies[1:].sum()]
    single = np.flatnonzero(np.count_nonzero(terms, axis=1) == 1)
    single = single[np.argsort(-energies[single])[:60]]
    leaders = np.argsort(-energies)[: count // 2]
    pool, leader, step = neighbours(terms, terms[leaders], terms[single], highest)
    guesses = np.r_[energies, 0.3 * energies[leaders[leader]] * energies[single[step]]]
    guesses[0] = np.inf
    return pool[np.argsort(-guesses, kind="stable")[:count]]
