"""The prior on an expansion's coefficients: how large each term is expected to be.

A term's log variance is a sum over its traits: which inputs it has, in which degrees, and with
which others. The weight of each trait is learned from the runs, so that what is seen of a few
terms carries over to the many that no run has resolved yet.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

from cardiuq.chaos.variables import HIGHEST_DEGREE
from cardiuq.core.arrays import Floats, Integers
from cardiuq.core.parameters import MOST_PARAMETERS

# Before any run: the fall in log variance for each further degree, and each further input.
_DEGREE_FALL, _INPUT_FALL = 1.7, 2.3
_MOST_NEIGHBOURS = 4_000_000
_HASH = np.random.default_rng(0).integers(1, 2**48, MOST_PARAMETERS)


@dataclass(frozen=True, eq=False)
class Traits:
    """log variances = baseline + matrix @ (the weights of `keys`, each of unit prior size)."""

    baseline: Floats
    keys: Integers
    matrix: sparse.csr_array

    @classmethod
    def of(cls, terms: Integers) -> "Traits":
        baseline, rows, keys, sizes = _entries(terms)
        keys, columns = np.unique(keys, return_inverse=True)
        return cls(
            baseline, keys, sparse.csr_array((sizes, (rows, columns)), (len(terms), len(keys)))
        )


def _entries(terms: Integers) -> tuple[Floats, Integers, Integers, Floats]:
    term, which = np.nonzero(terms)
    degree = terms[term, which]
    inputs = np.bincount(term, minlength=len(terms))
    mixed, every = inputs[term] > 1, np.flatnonzero(inputs)
    first = [np.flatnonzero(term[gap:] == term[:-gap]) for gap in range(1, inputs.max())]
    second = [entries + gap for gap, entries in enumerate(first, 1)]
    one, other = (np.concatenate([term[:0], *entries]) for entries in (first, second))
    # Each trait: the terms that have it, what tells its instances apart, and its prior size.
    traits: list[tuple[Integers, Any, Any]] = [
        (term, 0, 1.2 * (degree - 1)),  # geometric decay: a smooth model
        (term, 0, 1.5 * np.log(degree)),  # algebraic decay: a rough one
        (every, 0, 1.3 * (inputs[every] - 1)),  # interaction at large
        (term, which, np.where(mixed, 1.45, 1.8)),  # an input's importance
        (term, which, 1.0 * (degree - 1)),
        (term, which, 1.0 * np.log(degree)),
        (term, which, 1.5 * mixed),  # its part in interactions
        (term, which, 1.0 * ~mixed),  # its main effect
        (term, which, 2.0 * (degree % 2) - 1),  # its symmetry
        (term, which * (HIGHEST_DEGREE + 1) + degree, 1.0),  # one degree of one input
        (term[one], which[one] * MOST_PARAMETERS + which[other], 1.3),  # one pair of inputs
        (every, _hashes(terms[every]), 1.0),  # one term
    ]
    spread = [np.broadcast_arrays(r, key * 16 + i, size) for i, (r, key, size) in enumerate(traits)]
    rows, keys, sizes = (np.concatenate(parts) for parts in zip(*spread, strict=True))
    baseline = -_DEGREE_FALL * (terms.sum(axis=1) - inputs) - _INPUT_FALL * (inputs - 1)
    present = sizes != 0
    return baseline, rows[present], keys[present], sizes[present]


def _hashes(terms: Integers) -> Integers:
    return terms @ _HASH[: terms.shape[1]]


def neighbours(
    terms: Integers, leaders: Integers, steps: Integers, highest: Integers
) -> tuple[Integers, Integers, Integers]:
    """`terms` and then each new sum of a leader and a step, with the rows that those came from."""
    hashes = np.r_[_hashes(terms), np.add.outer(_hashes(leaders), _hashes(steps)).ravel()]
    fresh = np.unique(hashes, return_index=True)[1] - len(terms)
    leader, step = np.divmod(fresh[fresh >= 0], len(steps))
    sums = leaders[leader] + steps[step]
    allowed = (sums <= highest).all(axis=1)
    return np.vstack([terms, sums[allowed]]), leader[allowed], step[allowed]


@dataclass(frozen=True, eq=False)
class Spectrum:
    """The learned weights of traits, by their sorted keys. Other traits weigh nothing."""

    keys: Integers = field(default_factory=lambda: np.array([-1]))
    weights: Floats = field(default_factory=lambda: np.zeros(1))

    def weights_of(self, keys: Integers) -> Floats:
        places = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        return np.where(self.keys[places] == keys, self.weights[places], 0)

    def log_variances(self, terms: Integers) -> Floats:
        baseline, rows, keys, sizes = _entries(terms)
        return baseline + np.bincount(rows, sizes * self.weights_of(keys), len(terms))

    def grown(self, terms: Integers, highest: Integers, count: int) -> Integers:
        """The `count` likeliest of `terms` and of their leaders' neighbours, likeliest first."""
        dimension = len(highest)
        # Two degrees at a time too, since a symmetric model lacks every other one.
        steps = np.vstack([np.eye(dimension, dtype=int), 2 * np.eye(dimension, dtype=int)])
        leaders = terms[: max(2, min(count // 4, _MOST_NEIGHBOURS // steps.size))]
        pool = neighbours(terms, leaders, steps, highest)[0]
        likelihood = self.log_variances(pool)
        likelihood[0] = np.inf
        return pool[np.argsort(-likelihood, kind="stable")[:count]]
