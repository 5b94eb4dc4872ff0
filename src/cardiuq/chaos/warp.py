"""A shifted logarithm of the output. Under it, products of effects become sums."""

from dataclasses import dataclass

import numpy as np

from cardiuq.core.arrays import Floats

# How far the polynomial may stray beyond the runs, in units of their range: exp would blow up.
_REACH = 1.0


@dataclass(frozen=True)
class Warp:
    """Maps the outputs from `low` to `low + width` onto 0 to 1.

    `bend` is the logarithm of the map's slope at the low end over its slope at the high end.
    """

    low: float
    width: float
    bend: float

    @classmethod
    def of(cls, outputs: Floats, bend: float) -> "Warp":
        bend = float(np.clip(bend, -20, 20))
        return cls(float(outputs.min()), float(np.ptp(outputs)), bend if abs(bend) > 1e-6 else 1e-6)

    def covering(self, outputs: Floats) -> "Warp":
        """The same logarithm for further outputs, or a like one if they pass its pole."""
        low, high = (
            self.width / np.expm1(self.bend) - self.low + np.r_[outputs.min(), outputs.max()]
        )
        return Warp.of(outputs, np.log(high / low) if low * high > 0 else self.bend)

    def __call__(self, outputs: Floats) -> Floats:
        return np.log1p(np.expm1(self.bend) * (outputs - self.low) / self.width) / self.bend

    def inverse(self, warped: Floats) -> Floats:
        return self.low + self.width * np.expm1(self._exponent(warped)) / np.expm1(self.bend)

    def stretch(self, warped: Floats) -> Floats:
        """The slope of `inverse`."""
        return self.width * self.bend / np.expm1(self.bend) * np.exp(self._exponent(warped))

    def _exponent(self, warped: Floats) -> Floats:
        return np.minimum(self.bend * warped, max(self.bend, 0) + _REACH * abs(self.bend) + 2)
