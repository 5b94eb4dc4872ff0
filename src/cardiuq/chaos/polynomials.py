"""Orthonormal polynomials of one variable, by their three-term recurrence."""

from dataclasses import dataclass

import numpy as np

from cardiuq.core.arrays import Floats


@dataclass(frozen=True, eq=False)
class Polynomials:
    """p[0] = 1 and b[n] p[n+1] = (t - a[n]) p[n] - b[n-1] p[n-1], under a probability measure."""

    a: Floats
    b: Floats

    @property
    def degree(self) -> int:
        return len(self.a)

    def up_to(self, degree: int) -> "Polynomials":
        return Polynomials(self.a[:degree], self.b[:degree])

    def __call__(self, t: Floats, degree: int) -> Floats:
        """One row for each degree from 0 to `degree`."""
        values = np.ones((degree + 1, len(t)))
        for n in range(degree):
            previous = self.b[n - 1] * values[n - 1] if n else 0
            values[n + 1] = ((t - self.a[n]) * values[n] - previous) / self.b[n]
        return values


def hermite(degree: int) -> Polynomials:
    """For the standard normal distribution."""
    return Polynomials(np.zeros(degree), np.sqrt(np.arange(1.0, degree + 1)))


def laguerre(shape: float, degree: int) -> Polynomials:
    """For the gamma distribution of unit scale."""
    n = np.arange(degree)
    return Polynomials(2.0 * n + shape, np.sqrt((n + 1.0) * (n + shape)))


def jacobi(alpha: float, beta: float, degree: int) -> Polynomials:
    """For the beta distribution on [0, 1]. With alpha = beta = 1 these are Legendre's."""
    total = alpha + beta
    n = np.arange(1.0, degree)
    shift = (alpha - beta) * (total - 2) / ((2 * n + total - 2) * (2 * n + total))
    m, s = n + 1, 2 * n + total
    squares = m * (n + alpha) * (n + beta) * (n + total - 1) / (s**2 * (s + 1) * (s - 1))
    # The general terms are 0/0 at the first degree for some shapes: use the mean and variance.
    mean, variance = alpha / total, alpha * beta / (total**2 * (total + 1))
    return Polynomials(np.r_[mean, (1 + shift) / 2], np.sqrt(np.r_[variance, squares]))


def lanczos(nodes: Floats, masses: Floats, degree: int) -> Polynomials:
    """For a measure on finitely many nodes. Stable, where a route through moments is not."""
    degree = min(degree, len(nodes) - 1)
    vectors = np.empty((degree + 1, len(nodes)))
    vectors[0] = np.sqrt(masses)
    a, b = np.empty(degree), np.empty(degree)
    for n in range(degree):
        following = nodes * vectors[n]
        a[n] = vectors[n] @ following
        for _ in range(2):  # a second pass removes what rounding left of the first
            following -= (vectors[: n + 1] @ following) @ vectors[: n + 1]
        b[n] = np.linalg.norm(following)
        if b[n] < 1e-10:
            return Polynomials(a[:n], b[:n])
        vectors[n + 1] = following / b[n]
    return Polynomials(a, b)
