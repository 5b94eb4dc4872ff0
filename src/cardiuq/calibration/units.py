"""Converting a table's units to a model's."""

import unicodedata

from cardiuq.core.errors import InputError, listing

# For each quantity, the size of each unit. Letter case, spaces and ^ do not matter.
_UNITS: dict[str, dict[str, float]] = {
    "volume": {"mL": 1, "cm3": 1, "cc": 1, "L": 1e3, "dL": 100, "µL": 1e-3, "mm3": 1e-3, "m3": 1e6},
    "pressure": {
        "mmHg": 133.322387,
        "Pa": 1,
        "hPa": 100,
        "kPa": 1e3,
        "cmH2O": 98.0665,
        "dyn/cm2": 0.1,
    },
    "time": {"ms": 1e-3, "msec": 1e-3, "s": 1, "sec": 1, "min": 60},
    "rate": {"1/min": 1, "/min": 1, "bpm": 1, "beats/min": 1, "Hz": 60, "1/s": 60},
    "flow": {"mL/s": 1, "mL/min": 1 / 60, "L/min": 1e3 / 60},
    "length": {"mm": 1, "cm": 10, "m": 1e3},
    "angle": {"degrees": 1, "deg": 1, "°": 1, "rad": 57.29577951308232},
}


def _key(unit: str) -> str:
    return unicodedata.normalize("NFKC", unit).casefold().replace(" ", "").replace("^", "")


def factor(source: str, target: str) -> float:
    """What to multiply a value in `source` by, to have it in `target`."""
    if source == target:
        return 1.0
    for quantity, units in _UNITS.items():
        sizes = {_key(unit): size for unit, size in units.items()}
        if _key(target) in sizes:
            if _key(source) in sizes:
                return sizes[_key(source)] / sizes[_key(target)]
            raise InputError(f"{source!r} is no unit of {quantity}. Give one of {listing(units)}.")
    raise InputError(f"{source!r} cannot be converted to {target!r}. Give a factor instead.")
