"""From what a user writes for a parameter to a SciPy distribution."""

from collections.abc import Callable, Mapping, Sequence
from math import exp, inf, isfinite, isnan, log, log1p, sqrt
from numbers import Real
from typing import Any

import numpy as np
from scipy import stats

from cardiuq.core.errors import InputError, listing, unknown_name
from cardiuq.core.marginal import Marginal


def interpret(name: str, stated: object) -> Marginal | float:
    """The distribution of a parameter, or its value if it is fixed."""
    try:
        meaning = _interpret(stated)
        return _checked(Marginal(meaning)) if hasattr(meaning, "support") else meaning
    except InputError as error:
        raise InputError(f"Parameter {name!r}: {error}") from None


def _interpret(stated: Any) -> Any:
    if isinstance(stated, Real):
        _require(isfinite(stated), f"its value is {stated}. Give a finite number.")
        return stated.item() if isinstance(stated, np.generic) else stated
    if isinstance(stated, Marginal):
        return stated.distribution
    if isinstance(stated, Mapping):
        return _from_table(stated)
    if hasattr(stated, "support") and not isinstance(stated, type):
        return stated
    if isinstance(stated, tuple | list | np.ndarray) and np.ndim(np.array(stated, object)) == 1:
        _require(
            len(stated) == 2,
            f"a range has two numbers, not {len(stated)}. Give a set of values as "
            '{"distribution": "discrete", "values": [...]}, and joint samples as a DataFrame.',
        )
        return _uniform(_number("low", stated[0]), _number("high", stated[1]))
    raise InputError(
        f"{stated!r:.60} is neither a range (low, high), a number nor a distribution. "
        "Give one of those."
    )


def _checked(marginal: Marginal) -> Marginal | float:
    try:
        quartiles = marginal.ppf([0.25, 0.75])
        _ = marginal.support
    except (TypeError, ValueError) as error:
        raise InputError(
            "the distribution needs one value for each of its arguments, as in stats.beta(2, 5)."
        ) from error
    _require(
        bool(np.isfinite(quartiles).all()),
        "SciPy finds the distribution's arguments invalid. Check that each scale is above 0.",
    )
    if marginal.discrete and len(marginal.atoms[0]) == 1:
        return float(marginal.atoms[0][0])
    return marginal


def _require(condition: bool, message: str) -> None:
    if not condition:
        raise InputError(message)


def _number(key: str, value: Any) -> float:
    _require(
        isinstance(value, Real) and not isinstance(value, bool) and not isnan(value),
        f"{key} is {value!r:.40}. Give a number, without quotes or units.",
    )
    return float(value)


def _positive(**numbers: float) -> None:
    for key, value in numbers.items():
        _require(0 < value < inf, f"{key} is {value:g}. It must be above 0.")


def _width(low: float, high: float) -> float:
    _require(isfinite(high - low), "a range must be finite. Use a distribution, such as a normal.")
    _require(
        low < high,
        f"low ({low:g}) must be below high ({high:g}). To fix the parameter, give one number.",
    )
    width = high - low
    # SciPy's upper end is low + width, which rounding could put above high.
    return width if low + width <= high else float(np.nextafter(width, 0))


def _uniform(low: float, high: float) -> Any:
    return stats.uniform(low, _width(low, high))


def _loguniform(low: float, high: float) -> Any:
    _positive(low=low)
    _width(low, high)
    return stats.loguniform(low, high)


def _normal(mean: float, sd: float, low: float = -inf, high: float = inf) -> Any:
    _positive(sd=sd)
    if (low, high) == (-inf, inf):
        return stats.norm(mean, sd)
    _require(low < high, f"low ({low:g}) must be below high ({high:g}).")
    return stats.truncnorm((low - mean) / sd, (high - mean) / sd, mean, sd)


def _lognormal_of_logarithm(mu: float, sigma: float) -> Any:
    _positive(sigma=sigma)
    _require(
        abs(mu) < 300, "mu is the mean of the logarithm. For the value's own, use mean and sd."
    )
    return stats.lognorm(sigma, scale=exp(mu))


def _lognormal(mean: float, sd: float) -> Any:
    _positive(mean=mean, sd=sd)
    variance = log1p((sd / mean) ** 2)
    return _lognormal_of_logarithm(log(mean) - variance / 2, sqrt(variance))


def _beta(alpha: float, beta: float, low: float = 0, high: float = 1) -> Any:
    _positive(alpha=alpha, beta=beta)
    return stats.beta(alpha, beta, low, _width(low, high))


def _gamma(shape: float, scale: float) -> Any:
    _positive(shape=shape, scale=scale)
    return stats.gamma(shape, scale=scale)


def _gamma_of_moments(mean: float, sd: float) -> Any:
    _positive(mean=mean, sd=sd)
    return _gamma((mean / sd) ** 2, sd**2 / mean)


def _triangular(low: float, mode: float, high: float) -> Any:
    width = _width(low, high)
    _require(low <= mode <= high, f"mode ({mode:g}) must lie between low and high.")
    return stats.triang(min((mode - low) / width, 1), low, width)


def _discrete(values: Sequence[float], weights: Sequence[float] | None = None) -> Any:
    masses = np.ones(len(values)) if weights is None else np.array(weights)
    _require(
        len(masses) == len(values) and bool((masses >= 0).all()) and 0 < masses.sum() < inf,
        "give at least one value, and one weight of 0 or more for each.",
    )
    distinct, position = np.unique(values, return_inverse=True)
    return stats.rv_discrete(values=(distinct, np.bincount(position, masses) / masses.sum()))


# For each distribution, the sets of keys that state it.
_FORMS: dict[str, dict[str, Callable[..., Any]]] = {
    "uniform": {"low high": _uniform},
    "loguniform": {"low high": _loguniform},
    "normal": dict.fromkeys(
        ["mean sd", "mean sd low", "mean sd high", "mean sd low high"], _normal
    ),
    "lognormal": {"mean sd": _lognormal, "mu sigma": _lognormal_of_logarithm},
    "beta": dict.fromkeys(["alpha beta", "alpha beta low high"], _beta),
    "gamma": {"shape scale": _gamma, "mean sd": _gamma_of_moments},
    "triangular": {"low mode high": _triangular},
    "discrete": dict.fromkeys(["values", "values weights"], _discrete),
    "fixed": {"value": lambda value: value},
}
_SPELLINGS = {"std": "sd", "min": "low", "max": "high", "lower": "low", "upper": "high"}


def _from_table(table: Mapping[Any, Any]) -> Any:
    keys = {_SPELLINGS.get(str(k).lower(), str(k).lower()): v for k, v in table.items()}
    _require(len(keys) == len(table), f"two of the keys {listing(table)} mean the same. Keep one.")
    keys.pop("units", None)
    implied = "fixed" if "value" in keys else "discrete" if "values" in keys else None
    stated = keys.pop("distribution", "uniform" if keys.keys() == {"low", "high"} else implied)
    _require(stated is not None, f'add a key "distribution": one of {listing(_FORMS)}.')
    kind = str(stated).lower().replace("-", "")
    numbers = {key: _numbers(key, value) for key, value in keys.items()}
    for form, build in _FORMS.get(kind, {}).items():
        if numbers.keys() == set(form.split()):
            return build(**numbers)
    if kind in _FORMS:
        forms = ", or ".join(f"({listing(form.split())})" for form in _FORMS[kind])
        raise InputError(f"a {kind} distribution takes {forms}, not ({listing(numbers)}).")
    family = getattr(stats, kind, None)
    if not isinstance(family, stats.rv_continuous | stats.rv_discrete):
        raise InputError(f"{unknown_name('distribution', stated, _FORMS)} Or name one of SciPy's.")
    shapes = {shape.lower(): shape for shape in (family.shapes or "").replace(",", " ").split()}
    try:
        return family(**{shapes.get(key, key): value for key, value in numbers.items()})
    except TypeError:
        takes = [*shapes, "loc", *(["scale"] if isinstance(family, stats.rv_continuous) else [])]
        raise InputError(
            f"SciPy's {kind} takes ({listing(takes)}), not ({listing(keys)})."
        ) from None


def _numbers(key: str, value: Any) -> Any:
    if key not in ("values", "weights"):
        return _number(key, value)
    _require(isinstance(value, list | tuple | np.ndarray), f"{key} must be a list of numbers.")
    if getattr(value, "dtype", None) == np.float64 and value.ndim == 1 and np.isfinite(value).all():
        return value
    return [_number(key, item) for item in value]
