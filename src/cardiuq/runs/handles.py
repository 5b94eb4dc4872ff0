"""What stands behind objects that show their contents to no one, such as open files and solvers."""

import ctypes
import sys
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path
from typing import Any

from numpy.lib.npyio import NpzFile

from cardiuq.runs.data_files import DataFiles


def behind(value: Any) -> dict[str, Any] | None:
    """The values that define a handle, or None if this is none."""
    kind = type(value)
    if kind is NpzFile:
        members = value.zip.infolist() if value.zip else ()
        return {member.filename: (member.CRC, member.file_size) for member in members}
    if kind.__name__.endswith("KDTree") and hasattr(value, "data"):
        return {"data": value.data}  # its pickle holds memory addresses
    if kind.__name__ == "SuperLU":
        return {name: getattr(value, name) for name in ("L", "U", "perm_r", "perm_c")}
    if kind.__module__ in ("h5py._hl.files", "h5py._hl.group", "h5py._hl.dataset"):
        return {"name": value.name, **_file(value.file.filename)} if value else {}
    if issubclass(kind, ctypes.CDLL):
        return _file(value._name or "")
    if issubclass(kind, ctypes._CFuncPtr):  # type: ignore[attr-defined]
        return {"name": getattr(value, "__name__", ""), "library": value._objects}
    return None


def _file(path: str) -> dict[str, Any]:
    return {"file name": Path(path).name, "file": DataFiles([Path(path)])}


def compiled_file(module: object) -> DataFiles | None:
    """The file of an extension module, given its name."""
    file = getattr(sys.modules.get(str(module)), "__file__", None) or ""
    return DataFiles([Path(file)]) if file.endswith(tuple(EXTENSION_SUFFIXES)) else None
