"""Weighted least squares in a fixed basis, with its leave-one-out error in closed form."""

from dataclasses import replace
from math import prod

import numpy as np
from scipy import linalg

from cardiuq.chaos.basis import Basis
from cardiuq.chaos.columns import MOST_BYTES, Rows, chunks, column_energy, compress, differences
from cardiuq.chaos.expansion import ERROR_DRAWS, Expansion, Fit
from cardiuq.core.arrays import Floats
from cardiuq.core.errors import InputError

# What the basis omits is no random noise: it shifts the coefficients together, and by more.
_ALIASING = 1.5


class LeastSquares:
    """One factorisation of a design, which serves all outputs."""

    def __init__(self, basis: Basis, points: Floats, weighted: bool = True) -> None:
        self.basis, self.matrix = basis, basis(points)
        self.roots = np.sqrt(_weights(self.matrix) if weighted else np.ones(len(points)))
        # Not SciPy's routines: its BLAS has threads of its own, which then spin beside NumPy's.
        self.q, self.r = np.linalg.qr(self.matrix * self.roots[:, None])
        if len(points) < len(basis) or linalg.lapack.dtrcon(self.r)[0] < 1e-11:
            raise InputError(
                f"These {len(points)} runs do not determine the {len(basis)} terms of this order. "
                "Lower the order or leave it out, or add runs in which every parameter varies."
            )
        self.solution = np.linalg.solve(self.r, self.q.T * self.roots)
        copies = _copies(basis, points)
        self.distinct = round(float(np.sum(1 / copies)))
        self.slack = (1 - copies * np.einsum("ij,ij->i", self.q, self.q)).clip(1e-12)

    def fit(self, rows: Rows) -> tuple[Fit, Floats]:
        """The fit, and each output's mean square error in left-out runs."""
        count, width = len(rows), len(rows[0])
        if width > count and 8 * count * width <= MOST_BYTES:
            return self._fit_wide(rows)
        packed = compress(rows, accuracy=1e-6)
        coefficients = self.solution @ packed.scores
        fitted = self.matrix @ coefficients
        residuals = packed.scores - fitted
        missed = residuals / self.slack[:, None]
        residual, left_out = (
            column_energy(part * self.roots[:, None], packed.modes) + count * packed.lost
            for part in (residuals, missed)
        )
        expansion = self._expansion(packed.modes, packed.offset, residual)
        expansion = replace(expansion, coefficients=coefficients)
        return Fit(expansion, packed.scores, fitted, packed.scores - missed), left_out / count

    def _fit_wide(self, rows: Rows) -> tuple[Fit, Floats]:
        """The modes are the coefficients, followed by the residuals' coordinates."""
        (count, terms), width = self.matrix.shape, len(rows[0])
        directions, inflation = self._residual_directions()
        few_spare = count <= 2 * terms
        transform = np.vstack([self.solution, directions.T * self.roots][: 1 + few_spare])
        weighted_matrix = self.matrix * self.roots[:, None]
        modes, sums = np.empty((terms + len(inflation), width)), np.empty((2, width))
        summing = np.vstack([np.ones(len(inflation)), inflation**2])
        for columns in chunks(width, count // 4):
            block = differences(rows, columns)
            np.matmul(transform, block, out=modes[: len(transform), columns])
            if not few_spare:
                block *= self.roots[:, None]
                block -= weighted_matrix @ modes[:terms, columns]
                modes[terms:, columns] = block
            sums[:, columns] = summing @ modes[terms:, columns] ** 2
        residuals = directions / self.roots[:, None]
        observed, fitted, left_out = (
            np.hstack([self.matrix, residuals * share])
            for share in (1, 0, 1 - 1 / self.slack[:, None])
        )
        expansion = self._expansion(modes, np.array(rows[0], dtype=float), sums[0])
        return Fit(expansion, observed, fitted, left_out), sums[1] / count

    def _residual_directions(self) -> tuple[Floats, Floats]:
        """Orthonormal directions that span the weighted residuals and stay orthogonal when runs
        are left out, and the factor by which each then grows."""
        count, terms = self.matrix.shape
        if count > 2 * terms:
            return np.eye(count), 1 / self.slack
        spare = np.linalg.qr(self.q, mode="complete")[0][:, terms:]
        _, inflation, rotation = np.linalg.svd(spare / self.slack[:, None], full_matrices=False)
        return spare @ rotation.T, inflation

    def _expansion(self, modes: Floats, offset: Floats, residual_squares: Floats) -> Expansion:
        count, terms = self.matrix.shape
        noise = np.random.default_rng(0).standard_normal((terms, ERROR_DRAWS))
        errors = _ALIASING * np.linalg.solve(self.r, noise)
        scale = np.sqrt(residual_squares / max(count - terms, 1))
        return Expansion(self.basis, None, modes, offset, errors, 1.0, scale)


def _copies(basis: Basis, points: Floats) -> Floats:
    """How often each point was run. Its copies must be left out with it, or they would predict
    it. But once every point of discrete inputs has been run, none is left to predict."""
    _, which, counts = np.unique(points, axis=0, return_inverse=True, return_counts=True)
    marginals = [variable.marginal for variable in basis.variables]
    possible = prod(float(len(m.atoms[0])) if m.discrete else np.inf for m in marginals)
    return counts[which].astype(float) if len(counts) < possible else np.ones(len(points))


def _weights(matrix: Floats) -> Floats:
    """Christoffel weights undo induced sampling, but would bias runs that were drawn from the
    inputs' own distribution. Take whichever weights integrate the terms better."""
    christoffel = 1 / np.einsum("ij,ij->i", matrix, matrix)
    choices = christoffel / christoffel.mean(), np.ones(len(matrix))
    return min(choices, key=lambda weights: float(np.linalg.norm(weights @ matrix[:, 1:])))
