"""Tables as people and spreadsheets save them: CSV, TSV, columns between spaces, and Excel."""

import csv
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, zip_longest
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

import numpy as np

from cardiuq.core.arrays import Floats
from cardiuq.core.errors import InputError, listing, unknown_name
from cardiuq.core.files import PathLike, replacing
from cardiuq.io.cells import Spelling, guard, is_missing, is_number, unguard
from cardiuq.io.excel import is_workbook, sheet_rows
from cardiuq.io.margins import summaries_start, take_units
from cardiuq.io.rows import SPACES, Row, find_delimiter, first_row, has_header, split_rows, usual
from cardiuq.io.text import read_text, split_lines

if TYPE_CHECKING:
    import pandas as pd

Column = str | int

_NOT_PLAIN = re.compile(r"[^0-9eE+\-. ]")


@dataclass(frozen=True, repr=False)
class Table:
    """Cells as they were typed. A column is given by its name, in any case, or its position."""

    source: str
    names: tuple[str, ...]
    columns: tuple[Sequence[str], ...]
    lines: Sequence[int]
    has_header: bool
    delimiter: str
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.lines)

    def __contains__(self, name: str) -> bool:
        return _key(name) in map(_key, self.names)

    def __repr__(self) -> str:
        return f"Table({self.source}: {len(self)} rows of {listing(self.names)})"

    def position(self, column: Column) -> int:
        if not isinstance(column, str):
            return column
        found = [n for n, name in enumerate(self.names) if name == column] or [
            n for n, name in enumerate(self.names) if _key(name) == _key(column)
        ]
        if not found:
            raise InputError(f"{self.source}: {unknown_name('column', column, self.names)}")
        if len(found) > 1:
            raise InputError(f"{self.source} has {len(found)} columns {column!r}. Rename one.")
        return found[0]

    def place(self, row: int, column: Column) -> str:
        """Where a cell stands in the file, for messages."""
        name = self.names[self.position(column)]
        shown = repr(name) if self.has_header else name
        return f"{self.source}, line {self.lines[row]}, column {shown}"

    def texts(self, column: Column) -> list[str]:
        return [unguard(cell) for cell in self.columns[self.position(column)]]

    def is_numeric(self, column: Column) -> bool:
        """Whether every cell is a number or missing."""
        cells = self.columns[self.position(column)]
        return _all_plain(cells) is not None or all(is_number(c) or is_missing(c) for c in cells)

    def number(self, row: int, column: Column, missing: bool = True) -> float:
        """One cell's value. An empty cell, "NA" and the like are NaN, unless `missing` is false."""
        cell = self.columns[self.position(column)][row]
        try:
            value = self._spelling.number(cell)
        except ValueError as error:
            raise InputError(f"{self.place(row, column)}: {error}") from None
        if value != value and not missing:
            raise InputError(f"{self.place(row, column)}: a number is missing. Fill it in.")
        return value

    def numbers(self, column: Column, missing: bool = True) -> Floats:
        position = self.position(column)
        values = None if self._has_commas else _all_plain(self.columns[position])
        if values is None:
            values = np.array([self.number(row, position, missing) for row in range(len(self))])
        return values

    def matrix(self, columns: Iterable[Column] | None = None, missing: bool = True) -> Floats:
        """Rows x columns."""
        chosen = range(len(self.names)) if columns is None else columns
        values = [self.numbers(column, missing) for column in chosen]
        return np.reshape(values, (len(values), len(self))).T

    def frame(self) -> "pd.DataFrame":
        """Numeric columns as floats and the others as text, indexed by line."""
        import pandas as pd

        read = {n: self.numbers(n) if self.is_numeric(n) else self.texts(n) for n in self.names}
        return pd.DataFrame(read, index=pd.Index(self.lines, name="line"))

    @property
    def has_decimal_commas(self) -> bool:
        return self.delimiter != "," and "," in self._spelling.decimals

    @cached_property
    def _has_commas(self) -> bool:
        """Whether 1.234 could be a thousand."""
        return any(
            "," in "".join(cells) and any("," in c and is_number(c) for c in cells)
            for cells in self.columns
        )

    @cached_property
    def _spelling(self) -> Spelling:
        return Spelling.of(chain(*self.columns) if self._has_commas else (), self.delimiter)


def _key(name: str) -> str:
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFKC", name)).strip().casefold()


def _all_plain(cells: Sequence[str]) -> Floats | None:
    """The quick way, for a column that a program wrote."""
    if _NOT_PLAIN.search("".join(cells)):
        return None
    try:
        return np.fromiter(map(float, cells), float, len(cells))
    except ValueError:
        return None


def read_table(path: PathLike, header: bool | None = None, sheet: str | None = None) -> Table:
    """Read a table. `header` says whether a row names the columns; by default the cells decide."""
    if is_workbook(path):
        return _assemble(sheet_rows(path, sheet), [], str(path), "", header)
    if sheet is not None:
        raise InputError(f"{path} is not an Excel workbook, so it has no sheet {sheet!r}.")
    return parse_table(read_text(path), str(path), header)


def parse_table(text: str, source: str, header: bool | None = None) -> Table:
    """The table in a text. `source` names it in messages."""
    lines = split_lines(text)
    delimiter = find_delimiter(lines)
    return _assemble(*split_rows(lines, delimiter, source), source, delimiter, header)


def _assemble(
    rows: list[Row], comments: list[Row], source: str, delimiter: str, header: bool | None
) -> Table:
    if not rows:
        raise InputError(f"{source} holds no rows. Save it again.")
    start = first_row(rows, delimiter == SPACES)
    notes = [f"Line {row.line} was skipped as a title." for row in rows[:start]]
    head, body = _take_header(rows[start:], comments, header)
    if head:
        head, body = take_units(head, body)
        end = summaries_start(body)
        notes += [f"Line {row.line} was skipped as a summary of the rows." for row in body[end:]]
        body = body[:end]
    width = len(head.cells) if head else usual([len(row.cells) for row in body])
    # An empty last cell is a missing value, so only a header or spaces fix the width.
    if head or delimiter == SPACES:
        _check_widths(body, width, source, exact=delimiter == SPACES)
    notes += [
        f"Line {row.line} was skipped as a comment, though it looks like data."
        for row in comments
        if len(row.cells) == width and any(map(is_number, row.cells))
    ]
    cells = list(zip_longest(*(row.cells for row in body), fillvalue=""))
    named = zip_longest(map(unguard, head.cells if head else ()), cells, fillvalue="")
    kept = [(name, column or ("",) * len(body)) for name, column in named]
    # Without a header, columns are known by position, so only an empty margin may go.
    filled = [n for n, (name, column) in enumerate(kept) if name or any(column)]
    kept = [kept[n] for n in filled] if head else kept[filled[0] :]
    return Table(
        source,
        tuple(name or str(number) for number, (name, _) in enumerate(kept, 1)),
        tuple(column for _, column in kept),
        [row.line for row in body],
        head is not None,
        delimiter,
        tuple(notes),
    )


def _take_header(
    rows: list[Row], comments: list[Row], header: bool | None
) -> tuple[Row | None, list[Row]]:
    if header is False:
        return None, rows
    if has_header(rows):
        return rows[0], rows[1:]
    # NumPy and many simulators write the header as a comment.
    for row in comments:
        above = row.line == rows[0].line - 1 and len(row.cells) == len(rows[0].cells) > 1
        if above and not any(map(is_number, row.cells)):
            return row, rows
    return (rows[0], rows[1:]) if header else (None, rows)


def _check_widths(body: list[Row], width: int, source: str, exact: bool) -> None:
    for line, cells in body:
        if len(cells) > width or (exact and len(cells) < width):
            raise InputError(
                f"{source}, line {line}: {len(cells)} cells, where the table has {width} columns. "
                "Check that line for a missing cell, a stray separator or a decimal comma."
            )


def write_csv(path: PathLike, columns: "Mapping[str, Any] | pd.DataFrame") -> None:
    """Write named columns. Numbers keep every digit, and text stays text in a spreadsheet."""
    names = [guard(str(name)) for name, _ in columns.items()]
    cells = [_cells(values) for _, values in columns.items()]
    # Excel needs a byte-order mark to see UTF-8, and other programs are better off without one.
    words = chain(names, *(column for column in cells if str in map(type, column)))
    encoding = "utf-8" if all(str(word).isascii() for word in words) else "utf-8-sig"
    with replacing(path) as draft, draft.open("w", encoding=encoding, newline="") as stream:
        writer = csv.writer(stream, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
        writer.writerow(names)
        for row in zip(*cells, strict=True):
            # A wholly empty row would be read as no row.
            writer.writerow(row if row.count("") < len(row) else [float("nan")] * len(row))


def _cells(values: Any) -> list[str | float]:
    if getattr(getattr(values, "dtype", None), "kind", "") == "f":
        return [value if value == value else "" for value in np.asarray(values).tolist()]
    return [_cell(value) for value in values]


def _cell(value: Any) -> str | float:
    if isinstance(value, bool | np.bool_):
        return str(bool(value)).lower()
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, Real):
        return float(value) if value == value else ""
    return "" if value is None else guard(str(value))
