"""A typed table, as arrays."""

import csv
import io
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from cardiuq.core.errors import InputError
from cardiuq.io.cells import is_missing, is_number
from cardiuq.io.contents import COLUMN_NAMES, ROW_NAMES, UNNAMED, Contents
from cardiuq.io.excel import is_workbook
from cardiuq.io.rows import SAMPLE_ROWS, SPACES
from cardiuq.io.tables import Table, parse_table, read_table
from cardiuq.io.text import read_text, split_lines

FORMAT = "table"

_LARGE = 100_000  # characters


def read(path: Path) -> Contents:
    """The numbers as one matrix, with the names of its columns and rows where it has them."""
    return _contents(read_table(path)) if is_workbook(path) else parse(read_text(path), str(path))


def parse(text: str, source: str) -> Contents:
    return (len(text) > _LARGE and _quickly(text, source)) or _contents(parse_table(text, source))


def _quickly(text: str, source: str) -> Contents | None:
    """Learn the layout from the top, and leave the rest to pandas if it is plain numbers."""
    lines = split_lines(text)
    try:
        top = parse_table(
            "\n".join(lines[: max(5, SAMPLE_ROWS * 200 // (len(lines[0]) + 200))]), source
        )
    except InputError:
        return None
    values = _plain("\n".join(lines[top.lines[0] - 1 :]), top) if len(top) > 1 else None
    if values is None or values.shape[1] != len(top.names):
        return None
    return _labelled(top, values, list(range(len(top.names))), {})


def _plain(body: str, top: Table) -> np.ndarray | None:
    """The rows as numbers, or None if any cell needs a closer look."""
    import pandas as pd  # slow to import, but then twice as fast as np.loadtxt

    try:
        frame = pd.read_csv(
            io.BytesIO(body.encode()),
            sep=r"\s+" if top.delimiter == SPACES else top.delimiter,
            decimal="," if top.has_decimal_commas else ".",
            header=None,
            quoting=csv.QUOTE_NONE,
            skipinitialspace=True,
            keep_default_na=False,
            na_values=["nan", "NaN"],
            low_memory=False,
        )
    except ValueError:
        return None
    return frame.to_numpy(float, True) if all(t.kind in "if" for t in frame.dtypes) else None


def _contents(table: Table) -> Contents:
    worded = [n for n, cells in enumerate(table.columns) if is_text(cells)]
    numeric = [n for n in range(len(table.names)) if n not in worded]
    # Without a header, only a first column can be names; text elsewhere is a mistake.
    if not table.has_header and worded not in ([], [0]):
        table.matrix()
    texts = {table.names[n]: np.array(table.texts(n)) for n in worded[1:]}
    if worded:
        texts[ROW_NAMES] = np.array(table.texts(worded[0]))
    return _labelled(table, table.matrix(numeric), numeric, texts)


def is_text(cells: Sequence[str]) -> bool:
    """A column with a few mistyped numbers is not text: they must be reported."""
    filled = [cell for cell in cells[:1000] if not is_missing(cell)]
    words = sum(
        not is_number(cell) and not re.match(r"\s*[+-]?[\d.,]+\s*\D*$", cell) for cell in filled
    )
    return 2 * words > len(filled)


def _counts(values: np.ndarray) -> bool:
    return len(values) > 1 and values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def _labelled(table: Table, values: np.ndarray, columns: list[int], texts: dict) -> Contents:
    if table.has_header and table.names[0] == "1" and columns[:1] == [0] and _counts(values[:, 0]):
        values, columns = values[:, 1:], columns[1:]  # the unnamed index of pandas or R
    arrays = {**texts, UNNAMED: values}
    if table.has_header:
        arrays[COLUMN_NAMES] = np.array([table.names[column] for column in columns], str)
    return Contents(table.source, FORMAT, arrays, notes=table.notes)
