"""Sets of multi-indices: one row for each term, with its degree in each input."""

from collections.abc import Sequence

import numpy as np

from cardiuq.core.arrays import Integers
from cardiuq.core.errors import InputError, unknown_name

MOST_TERMS = 5000
INDEX_SETS = ("total", "hyperbolic", "tensor")


def index_set(kind: str, order: int, highest: Sequence[int]) -> Integers:
    """The terms of an order, constant first, with no input above its `highest` degree.

    The degrees n of a term satisfy sum(n) <= order ("total"), prod(n + 1) <= order + 1
    ("hyperbolic") or max(n) <= order ("tensor").
    """
    if kind not in INDEX_SETS:
        raise unknown_name("index set", kind, INDEX_SETS)
    terms = np.zeros((1, 0), dtype=np.int64)
    for limit in highest:
        if kind == "total":
            room = order - terms.sum(axis=1)
        elif kind == "hyperbolic":
            room = (order + 1) // (terms + 1).prod(axis=1) - 1
        else:
            room = np.full(len(terms), order)
        counts = np.minimum(room, limit) + 1
        if counts.sum() > MOST_TERMS:
            raise InputError(
                f"A {kind} order of {order} in {len(highest)} parameters has more than "
                f"{MOST_TERMS} terms. Lower the order, or leave it out to have the terms chosen."
            )
        degrees = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
        terms = np.column_stack([np.repeat(terms, counts, axis=0), degrees])
    return terms[np.argsort(terms.sum(axis=1), kind="stable")]
