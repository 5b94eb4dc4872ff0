"""Means, variances and shares of variance of an expansion, and how uncertain they are."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cardiuq.chaos.columns import chunks, is_rounding
from cardiuq.chaos.expansion import Expansion
from cardiuq.core.arrays import Booleans, Floats, Integers


@dataclass(frozen=True, eq=False)
class Forms:
    """The variance (first) and parts of it, as quadratic forms in an expansion's modes.

    Part k of an output with the modes m is weights[k] @ (rows @ m)², or weights[k] @ m² without
    `rows`. Draw s of its error, at the scale c, adds 2c cross[k, s] @ m + c² pure[k, s].
    `centre` holds the mean of each score, then of each draw.
    """

    rows: Floats | None
    weights: Floats
    cross: Floats
    pure: Floats
    centre: Floats


def term_forms(expansion: Expansion, shares: Floats) -> Forms:
    """For independent inputs. Part k is given shares[k, j] of the variance of term j."""
    coefficients, errors = expansion.coefficients, expansion.errors
    weights = np.vstack([np.arange(len(errors)) > 0, shares]).astype(float)
    shared_errors = weights[:, None, :] * errors.T
    pure = weights @ errors**2
    if coefficients is None:
        return Forms(None, weights, shared_errors, pure, np.r_[np.eye(len(errors))[0], errors[0]])
    rows, rank = coefficients, coefficients.shape[1]
    if (
        np.minimum(np.count_nonzero(weights, axis=1), rank).sum()
        < len(rows)
        < expansion.offset.size
    ):
        factors = [np.linalg.qr(np.sqrt(w[w > 0, None]) * rows[w > 0], mode="r") for w in weights]
        rows = np.vstack(factors)
        weights = np.repeat(np.eye(len(factors)), [len(factor) for factor in factors], axis=1)
    centre = np.r_[coefficients[0], errors[0]]
    return Forms(rows, weights, shared_errors @ coefficients, pure, centre)


def matrix_forms(matrices: Floats, centre: Floats, rank: int) -> Forms:
    """From one symmetric matrix for each part, over `rank` scores and then the error draws."""
    values, vectors = np.linalg.eigh(matrices[:, :rank, :rank])
    weights = np.repeat(np.eye(len(matrices)), rank, axis=1) * values.ravel()
    pure = np.einsum("kss->ks", matrices[:, rank:, rank:])
    return Forms(vectors.mT.reshape(-1, rank), weights, matrices[:, rank:, :rank], pure, centre)


def involved(terms: Integers, factor_of: Integers) -> Booleans:
    """Factors x terms: whether a term varies with any input of a factor."""
    return np.array([terms[:, factor_of == k].any(axis=1) for k in range(factor_of.max() + 1)])


@dataclass(frozen=True, eq=False)
class Statistics:
    """One column for each output. A margin is the root mean square error of its statistic."""

    expansion: Expansion
    forms: Forms

    @property
    def _modes(self) -> Floats:
        return self.expansion.modes[: self.forms.cross.shape[2]]

    @cached_property
    def mean(self) -> Floats:
        centre, modes = self.forms.centre[: len(self._modes)], self._modes
        used = np.trim_zeros(centre, "b")
        pieces = chunks(modes.shape[1], len(used))
        return self.expansion.offset + np.concatenate(
            [used @ modes[: len(used), c] for c in pieces]
        )

    @cached_property
    def _parts(self) -> Floats:
        rows, weights, modes = self.forms.rows, self.forms.weights, self._modes
        parts = np.empty((len(weights), modes.shape[1]))
        for columns in chunks(modes.shape[1], weights.shape[1]):
            values = modes[:, columns] if rows is None else rows @ modes[:, columns]
            parts[:, columns] = weights @ np.square(values)
        parts[0, is_rounding(np.sqrt(parts[0].clip(0)), self.expansion.offset)] = 0
        return parts

    @property
    def variance(self) -> Floats:
        return self._parts[0]

    @cached_property
    def shares(self) -> Floats:
        """Each part over the variance, and NaN where the output is constant."""
        return self._parts[1:] / np.where(self.variance > 0, self.variance, np.nan)

    @property
    def mean_margin(self) -> Floats:
        draws = self.forms.centre[len(self._modes) :]
        return self.expansion.error_scale * np.sqrt(np.mean(draws**2))

    @cached_property
    def margins(self) -> tuple[Floats, Floats]:
        """Of the standard deviation, and of the shares."""
        pieces = chunks(len(self.variance), 4 * self.forms.pure.shape[1])
        sd, shares = zip(*(self._margins(columns) for columns in pieces), strict=True)
        return np.concatenate(sd), np.concatenate(shares, axis=1)

    def _margins(self, columns: slice) -> tuple[Floats, Floats]:
        variance, shares = self.variance[columns], self.shares[:, columns]
        scale = self.expansion.error_scale[columns]
        doubled, squared = self._modes[:, columns] * (2 * scale), scale**2
        changes = (
            cross @ doubled + np.outer(pure, squared)
            for cross, pure in zip(self.forms.cross, self.forms.pure, strict=True)
        )
        total = next(changes)
        unexplained = self.expansion.unexplained * squared
        unresolved = squared * self.forms.pure[0].mean() + unexplained
        widened = np.maximum(variance + unresolved, 1e-300)
        drawn_sd = np.sqrt((variance + total + unexplained / 2).clip(0))
        sd = np.where(variance > 0, _root_mean_square(drawn_sd - np.sqrt(variance)), 0)
        drawn = [_root_mean_square(c - s * total) for c, s in zip(changes, shares, strict=True)]
        # The draws trust the prior on whose the unresolved variance is, but it could be anyone's.
        return sd, np.hypot(np.reshape(drawn, shares.shape), 0.4 * unresolved) / widened


def _root_mean_square(draws: Floats) -> Floats:
    return np.sqrt(np.einsum("ij,ij->j", draws, draws) / len(draws))
