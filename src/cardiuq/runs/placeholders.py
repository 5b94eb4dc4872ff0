"""Placeholders such as {{gain}} and {{gain:.6e}}, in arguments and input files."""

import re
from collections.abc import Callable
from numbers import Integral, Real

from cardiuq.runs.calls import Inputs, StudyStopped

_FORMAT = r"(?::(?P<format>[-+<>^0-9.]*[defgEG]))?"


def exact(value: object) -> str:
    """The shortest text from which a program reads the very same number."""
    if isinstance(value, Integral):
        return str(int(value))
    return repr(float(value)) if isinstance(value, Real) else str(value)


class Filler:
    """Fills in one run's values, and remembers which names it has met."""

    def __init__(self, values: Inputs) -> None:
        self.met: set[str] = set()
        self._values = values
        # Any other word is taken for a misspelt name, and the rest, such as {{1, 2}}, is left.
        names = "|".join([*map(re.escape, values), r"[^\W\d]\w*"])
        self._pattern = re.compile(r"\{\{ *(?P<name>" + names + ")" + _FORMAT + r" *\}\}")

    def fill(self, text: str, quote: Callable[[str], str] = str) -> str:
        return self._pattern.sub(lambda match: quote(self._text(match)), text)

    def _text(self, match: re.Match[str]) -> str:
        self.met.add(match["name"])
        if match["name"] not in self._values:
            return match[0]
        value = self._values[match["name"]]
        try:
            return format(value, match["format"]) if match["format"] else exact(value)
        except ValueError as error:
            raise StudyStopped(f"Cannot fill in {match[0]}: {error}. Mend its format.") from None
