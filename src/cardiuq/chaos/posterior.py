"""Bayesian linear regression with more terms than runs, solved through the runs' covariance."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import blas, lapack

from cardiuq.core.arrays import Floats

# Keeps the covariance positive definite. It limits the accuracy to about a millionth.
_LEAST_NOISE = 1e-12
_CONSTANT_VARIANCE = 2.0


def normalised(log_variances: Floats) -> Floats:
    """Prior variances that sum to 1, besides that of the constant term."""
    variances = np.exp(np.maximum(log_variances[1:] - log_variances[1:].max(), -80))
    return np.r_[_CONSTANT_VARIANCE, variances / variances.sum()]


@dataclass(frozen=True, eq=False)
class Posterior:
    """`matrix` holds the terms at the runs. All variances are relative to the outputs' scale."""

    matrix: Floats
    variances: Floats
    noise: float

    @property
    def nugget(self) -> float:
        return self.noise + _LEAST_NOISE

    @cached_property
    def roots(self) -> Floats:
        return np.sqrt(self.variances)

    @cached_property
    def _scaled(self) -> Floats:
        return np.multiply(self.matrix, self.roots, order="C")

    @cached_property
    def whitener(self) -> Floats:
        """The inverse Cholesky factor of the runs' covariance."""
        covariance = blas.dsyrk(1.0, self._scaled.T, trans=1, lower=1)
        # Rounding is relative to each run's own variance, which is vast far out in a tail.
        diagonal = covariance.diagonal()
        np.fill_diagonal(covariance, diagonal * (1 + 1e-15 * len(diagonal)) + self.nugget)
        return lapack.dtrtri(lapack.dpotrf(covariance, lower=1, overwrite_a=1)[0], lower=1)[0]

    @cached_property
    def seen(self) -> Floats:
        """What the runs show of the scaled coefficients, whose covariance is I - seen' seen."""
        return blas.dtrmm(1.0, self.whitener, self._scaled.T, side=1, lower=1, trans_a=1).T

    @cached_property
    def resolved(self) -> Floats:
        """The share of each term's prior variance that the runs remove."""
        return np.einsum("ij,ij->j", self.seen, self.seen)

    @property
    def remaining(self) -> Floats:
        return self.variances * (1 - self.resolved).clip(0)

    def coefficients(self, outputs: Floats) -> Floats:
        return self.roots[:, None] * (self.seen.T @ (self.whitener @ outputs))

    def squared_scales(self, outputs: Floats) -> Floats:
        return np.mean((self.whitener @ outputs) ** 2, axis=0)

    def variance_at(self, terms: Floats) -> Floats:
        """Of a new run, given one row of terms for each point."""
        scaled = terms * self.roots
        explained = np.square(scaled @ self.seen.T).sum(axis=1)
        return (np.square(scaled).sum(axis=1) - explained).clip(0) + self.nugget

    def left_out_residuals(self, outputs: Floats) -> Floats:
        precision = np.square(self.whitener).sum(axis=0)
        return self.whitener.T @ (self.whitener @ outputs) / precision[:, None]

    def error_draws(self, count: int, rng: np.random.Generator) -> Floats:
        """Draws from the prior, less what the runs would have revealed of them."""
        draws = self.roots[:, None] * rng.standard_normal((len(self.roots), count))
        noise = np.sqrt(self.nugget) * rng.standard_normal((len(self.matrix), count))
        return draws - self.coefficients(self.matrix @ draws + noise)
