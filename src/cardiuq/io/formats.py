"""Recognising a file's format: by its first bytes where it has a signature, else by its ending."""

import re
from importlib import import_module
from pathlib import Path

from cardiuq.core.errors import InputError
from cardiuq.core.files import PathLike
from cardiuq.io.contents import Contents
from cardiuq.io.text import read_bytes

# Readers are named as "module.function" and imported on use, since some need large libraries.
_SIGNATURES = {
    rb"MATLAB \d": "matlab.read",
    rb"\x93NUMPY": "numpy_files.read",
    rb"PK\x03\x04.{26}[^\x00]*?\.npy": "numpy_files.read",
}
_ENDINGS = {
    ".json": "json_files.read",
}
_SIGNED_ENDINGS = {".npy": "NumPy", ".npz": "NumPy"}


def read_contents(path: PathLike) -> Contents:
    """Whatever a file holds. One of no known format is read as a table."""
    file = Path(path)
    module, function = _reader(file).split(".")
    return getattr(import_module(f"cardiuq.io.{module}"), function)(file)


def _reader(file: Path) -> str:
    start, ending = read_bytes(file, 512), file.suffix.lower()
    for signature, reader in _SIGNATURES.items():
        if re.match(signature, start, re.DOTALL):
            return reader
    if ending in _SIGNED_ENDINGS:
        raise InputError(
            f"{file} is named as a {_SIGNED_ENDINGS[ending]} file, but begins with "
            f"{start[:24]!r}. Check its kind and its ending, or copy it again."
        )
    return _ENDINGS.get(ending, "table_files.read")
