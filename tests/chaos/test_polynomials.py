import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import special, stats

from cardiuq.chaos.polynomials import hermite, jacobi, laguerre, lanczos
from cardiuq.chaos.variables import scalings, variable_for
from cardiuq.core.marginal import Marginal

shapes = st.floats(0.2, 30)


def assert_orthonormal(values, masses, atol=1e-8):
    gram = (values * masses / masses.sum()) @ values.T
    assert_allclose(gram, np.eye(len(values)), atol=atol)


def test_hermite_is_orthonormal_under_gauss_quadrature():
    nodes, masses = special.roots_hermitenorm(41)
    assert_orthonormal(hermite(40)(nodes, 40), masses)


@given(shapes, shapes)
def test_jacobi_is_orthonormal_under_gauss_quadrature(alpha, beta):
    nodes, masses = special.roots_jacobi(21, beta - 1, alpha - 1)
    assert_orthonormal(jacobi(alpha, beta, 20)((nodes + 1) / 2, 20), masses)


@given(shapes)
def test_laguerre_is_orthonormal_under_gauss_quadrature(shape):
    nodes, masses = special.roots_genlaguerre(21, shape - 1)
    assert_orthonormal(laguerre(shape, 20)(nodes, 20), masses)


def test_lanczos_recovers_the_recurrence_of_charlier():
    values = np.arange(200.0)
    found = lanczos(values, stats.poisson.pmf(values, 4), 15)
    assert_allclose(found.a, np.arange(15) + 4)
    assert_allclose(found.b, np.sqrt(4 * np.arange(1, 16)))


@pytest.mark.parametrize(
    ("distribution", "scale"),
    [
        (stats.truncnorm(-2, 2, 188000, 3760), "linear"),
        (stats.triang(0.3, 1e-9, 1e-9), "linear"),
        (stats.weibull_min(2), "linear"),
        (stats.loguniform(1, 100), "linear"),
        (stats.lognorm(1), "score"),
        (stats.lognorm(0.05), "score"),
        (stats.t(3), "score"),
        (stats.cauchy(), "score"),
    ],
    ids=lambda case: getattr(getattr(case, "dist", None), "name", case),
)
def test_any_distribution_gets_orthonormal_polynomials(distribution, scale):
    variable = variable_for(Marginal(distribution))
    assert variable.scale == scale
    scores, masses = special.roots_hermitenorm(150)
    nodes = np.where(
        scores < 0, distribution.ppf(special.ndtr(scores)), distribution.isf(special.ndtr(-scores))
    )
    assert_orthonormal(variable(nodes, 5), masses, atol=2e-3)


@given(st.integers(1, 8), st.floats(0.1, 0.9))
def test_a_discrete_degree_stays_below_the_number_of_values(trials, chance):
    distribution = stats.binom(trials, chance)
    variable, values = variable_for(Marginal(distribution), 10), np.arange(trials + 1.0)
    assert variable.degree == trials
    assert_orthonormal(variable(values, trials), distribution.pmf(values))


@pytest.mark.parametrize("distribution", [stats.lognorm(1), stats.pareto(3), stats.expon(3)])
def test_an_end_on_one_side_does_not_starve_an_adaptive_fit(distribution):
    assert min(variable.degree for (variable,) in scalings([Marginal(distribution)])) >= 30


def test_induced_points_follow_the_squared_polynomial():
    variable = variable_for(Marginal(stats.uniform(-1, 2)))
    unit = np.linspace(0.01, 0.99, 51)
    # The density 3x²/2 has the CDF (x³ + 1)/2.
    assert_allclose((variable.induced(np.ones(51, int), unit) ** 3 + 1) / 2, unit, atol=1e-4)
