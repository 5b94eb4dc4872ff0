"""Orders that parameters must keep, written as text such as "c_myo <= c_lv"."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from cardiuq.calibration import checks
from cardiuq.core.arrays import Floats
from cardiuq.core.errors import InputError, listing

# A strict order keeps this share of the narrower range between its two sides.
_STRICT = 1e-9


@dataclass(frozen=True, eq=False)
class Constraints:
    """For each of `orders` (lesser, greater, gap), column `greater` exceeds `lesser` by the gap.

    `low` and `high` are the ranges, narrowed to the values that the orders leave possible.
    """

    orders: list[tuple[int, int, float]]
    low: Floats
    high: Floats

    @classmethod
    def of(
        cls, texts: Sequence[str], names: Sequence[str], ends: Floats, held: Mapping[str, float]
    ) -> Self:
        """On the free parameters `names`, with their `ends` in two rows, and the `held` ones."""
        checks.require_names(texts, [*names, *held], "parameter in the constraint")
        steps = [step for text in texts for step in _steps(text)]
        terms = [*names, *sorted({term for step in steps for term in step[:2]} - set(names))]
        numbers = [held[term] if term in held else float(term) for term in terms[len(names) :]]
        low, high = np.hstack([ends, [numbers, numbers]])
        widths = np.where(high > low, high - low, np.ptp(ends, axis=0).min())
        orders = []
        for lesser, greater, strict in steps:
            pair = terms.index(lesser), terms.index(greater)
            orders.append((*pair, _STRICT * strict * widths[list(pair)].min()))
        wide = cls(orders, low, high)
        low, high = wide._raised(low), wide._lowered(high)
        if (low > high).any() or (wide._raised(low) > low).any():
            raise InputError(
                f"No values of the parameters keep the constraints {listing(map(repr, texts))}. "
                "Check them against each other, the ranges and any fixed or known values."
            )
        return cls(orders, low, high)

    def breaches(self, values: Floats) -> Floats:
        """By how much rows of values break each order, as shares of the whole range."""
        lesser, greater, gaps = map(np.array, zip(*self.orders, strict=True))
        values = self._with_numbers(values)
        spans = (self.high[greater] - self.low[lesser]).clip(1e-300)
        return np.maximum(values[..., lesser] + gaps / 2 - values[..., greater], 0) / spans

    def nearby(self, values: Floats) -> Floats:
        """Close values that keep every order. Those that do already are not changed."""
        inside = np.clip(self._with_numbers(values), self.low, self.high)
        return ((self._raised(inside) + self._lowered(inside)) / 2)[..., : values.shape[-1]]

    def _with_numbers(self, values: Floats) -> Floats:
        whole = np.tile(self.low, (*values.shape[:-1], 1))
        whole[..., : values.shape[-1]] = values
        return whole

    def _raised(self, values: Floats) -> Floats:
        values = values.copy()
        for lesser, greater, gap in self.orders * len(self.orders):
            values[..., greater] = np.maximum(values[..., greater], values[..., lesser] + gap)
        return values

    def _lowered(self, values: Floats) -> Floats:
        values = values.copy()
        for lesser, greater, gap in self.orders * len(self.orders):
            values[..., lesser] = np.minimum(values[..., lesser], values[..., greater] - gap)
        return values


def _steps(text: str) -> Iterable[tuple[str, str, bool]]:
    terms, strict = checks.parse(text)
    return zip(terms, terms[1:], strict, strict=False)
