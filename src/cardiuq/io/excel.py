"""The cells of an Excel workbook."""

import warnings
import zipfile
from pathlib import Path
from typing import Any

from cardiuq.core.errors import InputError, listing, unknown_name
from cardiuq.core.files import PathLike
from cardiuq.io.cells import is_number
from cardiuq.io.contents import parsing
from cardiuq.io.rows import Row, trim
from cardiuq.io.text import check_size, read_bytes

_ZIP = b"PK\x03\x04"
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"


def is_workbook(path: PathLike) -> bool:
    start = read_bytes(path, 4)
    if start == _OLD_EXCEL or Path(path).suffix.lower() in (".ods", ".numbers"):
        raise InputError(
            f"{path} is a kind of workbook that is not read. Save it as .xlsx or .csv."
        )
    return start == _ZIP


def sheet_rows(path: PathLike, sheet: str | None) -> list[Row]:
    """The rows of the named sheet, or of the only one that holds numbers."""
    import openpyxl

    with parsing(path, "Excel"), Path(path).open("rb") as stream, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about styles and extensions, which are not read
        check_size(sum(part.file_size for part in zipfile.ZipFile(stream).infolist()), str(path))
        book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
        if sheet is not None:
            named = [page for page in book.worksheets if page.title.lower() == sheet.lower()]
            if not named:
                raise InputError(f"{path}: {unknown_name('sheet', sheet, book.sheetnames)}")
            return _rows(named[0])
        filled = {page.title: rows for page in book.worksheets if (rows := _rows(page))}
    filled = {title: rows for title, rows in filled.items() if _has_numbers(rows)} or filled
    if len(filled) > 1:
        raise InputError(f"{path} has several sheets: {listing(filled)}. Name one with `sheet`.")
    return next(iter(filled.values()), [])


def _has_numbers(rows: list[Row]) -> bool:
    return any(is_number(cell) for row in rows for cell in row.cells)


def _rows(page: Any) -> list[Row]:
    page.reset_dimensions()  # some programs state them wrongly
    rows = (trim([_text(value) for value in row]) for row in page.iter_rows(values_only=True))
    return [Row(line, cells) for line, cells in enumerate(rows, 1) if cells]


def _text(value: object) -> str:
    return "" if value is None else str(value)
