"""Orders that measurements must keep, written as text such as "0 < esv < edv"."""

import re
from collections.abc import Collection, Iterable, Mapping
from itertools import combinations
from typing import Any

import numpy as np

from cardiuq.core.errors import InputError, unknown_name

_NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?")


class ImpossibleTargetsError(InputError):
    """Measurements that contradict each other."""


def parse(check: str) -> tuple[list[str], list[bool]]:
    """The terms from least to greatest, and whether each step between them is strict."""
    parts = [part.strip() for part in re.split(r"([<>]=?)", str(check))]
    terms, signs = parts[::2], parts[1::2]
    if len({sign[0] for sign in signs}) != 1 or not all(terms):
        raise InputError(f'{check!r} cannot be read as an order. Write it like "0 < a <= b".')
    order = 1 if signs[0][0] == "<" else -1
    return terms[::order], [len(sign) == 1 for sign in signs[::order]]


def names_in(check: str) -> set[str]:
    return {term for term in parse(check)[0] if not _NUMBER.fullmatch(term)}


def require_names(checks: Iterable[str], names: Collection[str], what: str) -> None:
    for check in checks:
        for term in names_in(check) - set(names):
            raise unknown_name(f"{what} {check!r}:", term, names)


def enforce(checks: Iterable[str], targets: Mapping[str, Any], called: Mapping[str, str]) -> None:
    """Refuse targets that break a check. Those that are missing are stepped over.

    `called` gives a target another name in the message, such as that of its column.
    """

    def shown(term: str) -> str:
        if term not in targets:
            return term
        value = f" = {float(targets[term]):g}" if np.ndim(targets[term]) == 0 else ""
        return called.get(term, term) + value

    for check in checks:
        terms, strict = parse(check)
        values = [float(t) if _NUMBER.fullmatch(t) else targets.get(t, np.nan) for t in terms]
        for low, high in combinations(range(len(terms)), 2):
            below = any(strict[low:high])
            if np.any(values[low] >= values[high] if below else values[low] > values[high]):
                words = (low, "below" if below else "at most", high)
                if terms[low] not in targets:
                    words = (high, "above" if below else "at least", low)
                raise ImpossibleTargetsError(
                    f"{shown(terms[words[0]])} must be {words[1]} {shown(terms[words[2]])}. "
                    "Check whether they are swapped, mistyped or in different units."
                )
