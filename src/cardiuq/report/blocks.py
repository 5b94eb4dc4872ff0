"""The parts of a page. They hold plain text, which the template escapes."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

MOST_ROWS = 2000


class Block:
    """A part of a page. The macro of its class's name, in assets/blocks.html, shows it."""


def number(value: Any, digits: int = 3) -> str:
    """A number with `digits` significant digits, in plain notation where that is short."""
    if isinstance(value, Integral):
        return f"{int(value):,}"
    value = float(value)
    if np.isnan(value):
        return ""
    if value == 0 or not 1e-4 <= abs(value) < 1e7:
        return f"{value + 0:.{digits}g}"
    rounded = float(f"{value:.{digits}g}")
    return f"{value:,.{max(0, digits - 1 - int(np.floor(np.log10(abs(rounded)))))}f}"


def with_units(name: object, units: Any) -> str:
    """Such as "sd (mV)", from a name and either units or an array that has them."""
    units = getattr(units, "attrs", {"units": units}).get("units")
    return f"{name} ({units})" if units and units != "1" else str(name)


def columns_for(count: int) -> int:
    """How many of `count` small panels go side by side, so that rows are even."""
    return count if count < 5 else 3 if count in (5, 6, 9) else 4


@dataclass(frozen=True)
class Text(Block):
    text: str


@dataclass(frozen=True)
class Facts(Block):
    """A few headline figures, by name."""

    facts: Mapping[str, str]


class Cell(NamedTuple):
    text: str
    is_number: bool

    @classmethod
    def of(cls, value: object) -> "Cell":
        if isinstance(value, bool | np.bool_):
            return cls("yes" if value else "no", False)
        if isinstance(value, Real):
            return cls(number(value), True)
        text = "" if value is None else str(value)
        return cls(text, bool(re.fullmatch(r"-?[\d,]+(\.\d+)?(e[-+]\d+)?", text)))


class Table(Block):
    """Numbers are rounded, and NaN is blank. Rows past `MOST_ROWS` are counted, not shown."""

    def __init__(self, header: Sequence[str], rows: Iterable[Sequence[Any]], caption: str = ""):
        rows = list(rows)
        self.header = list(header)
        self.rows = [[Cell.of(value) for value in row] for row in rows[:MOST_ROWS]]
        self.numeric = [
            all(cell.is_number or not cell.text for cell in column)
            for column in zip(*self.rows, strict=True)
        ]
        more = f" The result holds {len(rows) - MOST_ROWS:,} more rows."
        self.caption = caption + more if len(rows) > MOST_ROWS else caption

    @classmethod
    def of(cls, frame: pd.DataFrame, caption: str = "") -> "Table":
        """A DataFrame, with its index if that has a name."""
        frame = frame.reset_index(allow_duplicates=True) if frame.index.name else frame
        return cls(list(map(str, frame.columns)), frame.itertuples(index=False), caption)


class Row(Block):
    """Blocks side by side, as many as fit with at least `width` pixels each."""

    def __init__(self, *blocks: Block, width: int = 420):
        self.blocks, self.width = blocks, width


@dataclass(frozen=True)
class Choice(Block):
    """A drop-down list that shows one set of blocks at a time."""

    label: str
    options: Mapping[str, Sequence[Block]]


class Details(Block):
    """Blocks that stay folded until the reader opens them."""

    def __init__(self, summary: str, *blocks: Block):
        self.summary, self.blocks = summary, blocks


class Section(Block):
    """Blocks under a heading. Without blocks, it is left out."""

    def __init__(self, title: str, *blocks: Block):
        self.title, self.blocks = title, blocks


@dataclass(frozen=True)
class Page:
    """What is particular to one kind of result. `lead` is its finding in a sentence or two."""

    title: str
    sections: Sequence[Section]
    facts: Facts | None = None
    lead: str = ""
