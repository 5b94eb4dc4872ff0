from itertools import product
from math import prod

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

import cardiuq as cq
from cardiuq.chaos.basis import Basis
from cardiuq.chaos.fekete import fekete_points
from cardiuq.chaos.index_sets import index_set
from cardiuq.chaos.least_squares import LeastSquares
from cardiuq.chaos.variables import variable_for
from cardiuq.core.marginal import Marginal

RULES = {
    "total": lambda term, order: sum(term) <= order,
    "hyperbolic": lambda term, order: prod(n + 1 for n in term) <= order + 1,
    "tensor": lambda term, order: max(term) <= order,
}


def basis_of(order):
    marginals = stats.uniform(), stats.norm(3, 2), stats.gamma(2)
    variables = tuple(variable_for(Marginal(marginal)) for marginal in marginals)
    return Basis(variables, index_set("total", order, [order] * 3))


@given(
    st.sampled_from(list(RULES)),
    st.integers(1, 5),
    st.lists(st.integers(1, 5), min_size=1, max_size=4),
)
def test_index_sets_match_their_definitions(kind, order, highest):
    terms = index_set(kind, order, highest).tolist()
    every = product(*(range(limit + 1) for limit in highest))
    assert sorted(terms) == [list(term) for term in every if RULES[kind](term, order)]
    assert not any(terms[0])


def test_a_vast_index_set_is_refused():
    with pytest.raises(cq.InputError, match="Lower the order"):
        index_set("tensor", 10, [10] * 100)


def test_fekete_points_are_better_conditioned_than_drawn_ones_and_extend():
    basis, rng = basis_of(5), np.random.default_rng(0)

    def condition(points):
        matrix = basis(points)
        return np.linalg.cond(matrix / np.linalg.norm(matrix, axis=1, keepdims=True))

    def draw(count):
        return basis.induced(count, rng)

    start = fekete_points(basis, 20, draw)
    extended = np.vstack([start, fekete_points(basis, len(basis) - 10, draw, start)])
    drawn = np.median([condition(draw(len(extended))) for _ in range(9)])
    assert condition(extended) < drawn / 3


@pytest.mark.parametrize("runs", [15, 40], ids=["few spare runs", "many"])
@pytest.mark.parametrize("width", [2, 300])
def test_leave_one_out_matches_refitting(runs, width):
    basis, rng = basis_of(2), np.random.default_rng(1)
    points, values = basis.induced(runs, rng), rng.normal(size=(runs, width))
    solver = LeastSquares(basis, points)
    fit, mean_square = solver.fit(values)
    matrix, scaled = (array * solver.roots[:, None] for array in (basis(points), values))
    refitted = np.array(
        [
            basis(points)[i] @ np.linalg.lstsq(np.delete(matrix, i, 0), np.delete(scaled, i, 0))[0]
            for i in range(runs)
        ]
    )
    assert_allclose(fit.expansion.outputs(fit.left_out), refitted, atol=1e-7)
    assert_allclose(fit.expansion.outputs(fit.observed), values, atol=1e-9)
    assert_allclose(mean_square, solver.roots**2 @ (values - refitted) ** 2 / runs)
