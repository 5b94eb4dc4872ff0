"""A Gaussian prior as the leads see it. One eigendecomposition serves every instant or mode."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import eigh

from cardiuq.core.arrays import Floats
from cardiuq.core.errors import InputError
from cardiuq.reconstruction.contrasts import Contrasts


@dataclass(frozen=True, eq=False)
class Scales:
    """For each mode in time: the factor on the prior's covariance, and the white errors' variance.

    `cost` is the negative log evidence.
    """

    prior: Floats
    white: Floats
    model_error: float
    cost: float


class Spectrum:
    """The eigenvalues `values` and `vectors` of the leads' covariance, white errors aside."""

    def __init__(self, contrasts: Contrasts, covariance: Floats) -> None:
        self.contrasts, self.covariance = contrasts, covariance
        rows = np.vstack([contrasts.matrix, contrasts.leak]).astype(covariance.dtype)
        self._cross, self._leaked = np.hsplit(covariance @ rows.T, [len(contrasts.matrix)])
        seen = (rows[: len(contrasts.matrix)] @ self._cross).astype(float)
        self.power = float(np.trace(seen)) / len(seen)
        if not self.power > 0:
            raise InputError(
                "No pattern that the prior allows shows in the leads. Check the matrix."
            )
        values, self.vectors = eigh(seen + self.power * contrasts.structured, driver="evd")
        self.values = np.maximum(values, np.finfo(covariance.dtype).eps * values[-1])

    def rotated(self, signals: Floats) -> Floats:
        return self.vectors.T @ signals

    def mean(self, rotated: Floats, scales: Scales) -> Floats:
        weights = self.vectors @ (rotated * scales.prior / self._total(scales))
        return self.contrasts.anchored(self._cross @ weights.astype(self._cross.dtype))

    def variance(self, scales: Scales) -> Floats:
        flat, leak = self.contrasts.flat, self.contrasts.leak
        prior = self.covariance.diagonal() + np.vecdot(
            flat, flat @ (leak @ self._leaked) - 2 * self._leaked
        )
        gains = self.contrasts.anchored(self._cross @ self.vectors.astype(self._cross.dtype))
        variance = gains**2 @ (scales.prior / self._total(scales))
        np.subtract(prior[:, None], variance, out=variance)
        variance *= scales.prior
        variance += np.outer(self.contrasts.restored_variance, scales.white)
        return np.maximum(variance, 0, out=variance)

    def deviation(self, scales: Scales, normal: Floats) -> Floats:
        """A draw from the posterior, less its mean, from `draw_size` rows of normals.

        It is a draw from the prior, less what would be inferred from its own noisy leads.
        """
        contrasts, leads = self.contrasts, len(self.values)
        on_nodes, structured, white = np.split(normal, len(self.covariance) + np.array([0, leads]))
        image = self._roots[0] @ on_nodes * np.sqrt(scales.prior)
        white = white * np.sqrt(scales.white)
        errors = self._roots[1] @ structured * np.sqrt(scales.prior) + contrasts.rows @ white
        inferred = self.mean(self.rotated(contrasts.matrix @ image + errors), scales)
        return contrasts.anchored(image) - inferred - contrasts.restored(white)

    @property
    def draw_size(self) -> int:
        return len(self.covariance) + sum(self.contrasts.rows.shape)

    @cached_property
    def _roots(self) -> tuple[Floats, Floats]:
        return symmetric_root(self.covariance), symmetric_root(
            self.power * self.contrasts.structured
        )

    def _total(self, scales: Scales) -> Floats:
        return np.outer(self.values, scales.prior) + scales.white


def symmetric_root(covariance: Floats) -> Floats:
    """With this root, like covariances give like draws from the same normals."""
    values, vectors = eigh(covariance, driver="evd")
    return (vectors * np.sqrt(np.maximum(values, 0))) @ vectors.T
