"""For any distribution, a standardised variable and the polynomials that are orthonormal in it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Any, Literal

import numpy as np

from cardiuq.chaos.polynomials import Polynomials, hermite, jacobi, laguerre, lanczos
from cardiuq.core.arrays import Floats, Integers
from cardiuq.core.marginal import Marginal

HIGHEST_DEGREE = 60
# The value itself, its logarithm, its normal score, or its CDF.
Scale = Literal["linear", "log", "score", "rank"]
_SCORE_LIMIT = 18.0
# A prior keeps terms small that reach further into a tail than SciPy can compute quantiles.
_ADAPTIVE_DEGREE = 30
_LOGNORMALS = ("lognorm", "gibrat", "johnsonsu", "powerlognorm")


@dataclass(frozen=True, eq=False)
class Variable:
    """Polynomials in (x on its `scale` - centre) / width."""

    marginal: Marginal
    scale: Scale
    centre: float
    width: float
    polynomials: Polynomials

    @property
    def degree(self) -> int:
        return self.polynomials.degree

    def __call__(self, x: Floats, degree: int) -> Floats:
        """One row for each degree from 0 to `degree`."""
        scaled = _on_scale(self.marginal, self.scale, x)
        return self.polynomials((scaled - self.centre) / self.width, degree)

    def induced(self, degrees: Integers, unit: Floats) -> Floats:
        """Quantiles of the distributions whose density is the marginal's times p[degree]²."""
        nodes, cumulative = self._induced_table
        x = np.empty(len(unit))
        for degree in np.unique(degrees):
            chosen, below = degrees == degree, cumulative[degree]
            if self.marginal.discrete:
                x[chosen] = nodes[np.searchsorted(below[:-1], unit[chosen], side="right")]
            else:
                x[chosen] = np.interp(unit[chosen], (below[:-1] + below[1:]) / 2, nodes[1:])
        return x

    @cached_property
    def _induced_table(self) -> tuple[Floats, Floats]:
        nodes, masses = self.marginal.quadrature
        cumulative = np.cumsum(self(nodes, self.degree) ** 2 * masses, axis=1)
        return nodes, cumulative / cumulative[:, -1:]

    def to_json(self) -> dict[str, Any]:
        recurrence = {"a": self.polynomials.a.tolist(), "b": self.polynomials.b.tolist()}
        return {"scale": self.scale, "centre": self.centre, "width": self.width} | recurrence

    @classmethod
    def from_json(cls, marginal: Marginal, stored: Mapping[str, Any]) -> "Variable":
        polynomials = Polynomials(np.array(stored["a"]), np.array(stored["b"]))
        return cls(marginal, stored["scale"], stored["centre"], stored["width"], polynomials)


def variable_for(marginal: Marginal, degree: int = 6) -> Variable:
    """Polynomials in the value itself where they converge, otherwise through the CDF.

    A discrete distribution may allow less than `degree`.
    """
    if marginal.discrete:
        return variable_on(marginal, "linear")
    scales: tuple[Scale, ...] = ("linear", "score") if _light_tailed(marginal) else ("score",)
    for scale in scales:
        variable = variable_on(marginal, scale)
        if variable.degree >= degree:
            return variable
    return variable_on(marginal, "rank")


def scalings(marginals: Sequence[Marginal]) -> list[tuple[Variable, ...]]:
    """Sets of variables for an adaptive fit to choose from. Power laws are smoother in
    logarithms, and a model that levels off in an endless tail is smoother in the CDF."""
    choices = dict.fromkeys(zip(*map(_scales, marginals), strict=True))
    build = cache(partial(variable_on, least_degree=_ADAPTIVE_DEGREE))
    return [tuple(map(build, marginals, scales)) for scales in choices]


def _scales(marginal: Marginal) -> tuple[Scale, Scale, Scale]:
    """The usual scale, a logarithmic one and a bounded one."""
    usual: Scale = "linear" if marginal.discrete else variable_for(marginal).scale
    low, high = marginal.support
    if marginal.discrete or np.isfinite([low, high]).all():
        return usual, "log" if low > 0 else usual, usual
    # On a half line, the normal score is much like the logarithm.
    return usual, "score" if np.isfinite([low, high]).any() else usual, "rank"


def variable_on(marginal: Marginal, scale: Scale, least_degree: int = 0) -> Variable:
    nodes, masses = marginal.quadrature
    variable = _classical(marginal, scale)
    if variable is None:
        scaled = _on_scale(marginal, scale, nodes)
        centre = float(masses @ scaled)
        span = np.abs(scaled - centre).max()  # squares of very large or small values would overflow
        width = float(span * np.sqrt(masses @ ((scaled - centre) / span) ** 2))
        polynomials = lanczos((scaled - centre) / width, masses, HIGHEST_DEGREE)
        variable = Variable(marginal, scale, centre, width, polynomials)
    degree = max(
        _reliable_degree(variable, nodes, masses), 0 if marginal.discrete else least_degree
    )
    return replace(variable, polynomials=variable.polynomials.up_to(degree))


def _classical(marginal: Marginal, scale: Scale) -> Variable | None:
    if scale == "score":
        return Variable(marginal, scale, 0.0, 1.0, hermite(HIGHEST_DEGREE))
    if scale == "rank":
        return Variable(marginal, scale, 0.0, 1.0, jacobi(1, 1, HIGHEST_DEGREE))
    if scale == "log" or marginal.name not in ("uniform", "beta", "norm", "gamma", "expon"):
        return None
    given = {"a": 1.0, "b": 1.0, "loc": 0.0, "scale": 1.0} | marginal.arguments
    if marginal.name == "norm":
        polynomials = hermite(HIGHEST_DEGREE)
    elif marginal.name in ("gamma", "expon"):
        polynomials = laguerre(given["a"], HIGHEST_DEGREE)
    else:
        polynomials = jacobi(given["a"], given["b"], HIGHEST_DEGREE)
    return Variable(marginal, scale, given["loc"], given["scale"], polynomials)


def _on_scale(marginal: Marginal, scale: Scale, x: Floats) -> Floats:
    if scale == "score":
        return np.clip(marginal.to_score(x), -_SCORE_LIMIT, _SCORE_LIMIT)
    if scale == "rank":
        return marginal.cdf(x)
    return np.log(np.maximum(x, np.finfo(float).tiny)) if scale == "log" else x


def _light_tailed(marginal: Marginal) -> bool:
    """Whether both tails fall off about exponentially or faster, so that the moments determine
    the distribution and polynomials in it converge."""
    if marginal.name in ("gamma", "expon") or np.isfinite(marginal.support).all():
        return True
    if marginal.name in _LOGNORMALS:  # a narrow one looks light as far out as can be computed
        return False
    chances = np.array([1e-4, 1e-8, 1e-12])
    for tail in (marginal.isf(chances), -marginal.ppf(chances)):
        near, far = np.diff(tail)
        if not far <= 1.15 * near:
            return False
    return True


def _reliable_degree(variable: Variable, nodes: Floats, masses: Floats) -> int:
    """The degree up to which the polynomials are orthonormal, with no mass beyond the nodes."""
    with np.errstate(all="ignore"):
        weighted = variable(nodes, variable.degree) * np.sqrt(masses)
        defect = np.tril(np.abs(weighted @ weighted.T - np.eye(len(weighted)))).max(axis=1)
    if not variable.marginal.discrete:
        defect += 100 * (weighted[:, 0] ** 2 + weighted[:, -1] ** 2)
    return int(np.cumprod(defect < 1e-5).sum()) - 1
