"""Recognising a file's format: by its first bytes where it has a signature, else by its ending."""

import re
from importlib import import_module
from pathlib import Path

from cardiuq.core.errors import InputError
from cardiuq.core.files import PathLike
from cardiuq.io.contents import Contents
from cardiuq.io.ecgsim import is_raw_matrix
from cardiuq.io.text import read_bytes, sibling

HDF5 = b"\x89HDF"
_TABLE = "table_files.read"

# Readers are named as "module.function" and imported on use, since some need large libraries.
_SIGNATURES = {
    rb"MATLAB \d.*MAT-": "matlab.read",
    rb"\x93NUMPY": "numpy_files.read",
    rb"PK\x03\x04.{26}[^\x00]*?\.npy": "numpy_files.read",
    rb"SCI\n": "scirun.read",
    rb";;mbfmat": "ecgsim.read_binary_matrix",
    rb"[#%] (Created by Octave|name: \w+\s+[#%] type: )": "octave.read",
    rb"# vtk DataFile": "vtk_legacy.read",
    rb"\s*(<[?!].*?>\s*)?<VTKFile": "vtk_xml.read",
    rb"ply\s+(format|comment)": "ply.read",
    rb"\s*\$MeshFormat": "gmsh.read",
}
_ENDINGS = {
    **dict.fromkeys([".pts", ".fac", ".tetra"], "map3d.read_mesh"),
    **dict.fromkeys([".elem", ".lon", ".bpts", ".belem", ".blon"], "opencarp.read_mesh"),
    **dict.fromkeys([".dep", ".rep", ".ampl"], "ecgsim.read_text_matrix"),
    ".channels": "map3d.read_channels",
    ".leadlinks": "map3d.read_leadlinks",
    ".pot": "map3d.read_instant",
    ".igb": "opencarp.read_igb",
    ".tri": "ecgsim.read_surface",
    ".hea": "physionet.read",
    ".stl": "stl.read",
    ".json": "json_files.read",
}
_SIGNED_ENDINGS = {
    **dict.fromkeys([".npy", ".npz"], "NumPy"),
    **dict.fromkeys([".vtk", ".vtu", ".vtp"], "VTK"),
    ".ply": "PLY",
    ".msh": "Gmsh",
    ".mat": "MATLAB",
}
# A level 4 MAT-file has no signature: its type, sizes, a flag and a name's length, then the name.
_LEVEL_4 = rb"..\0\0.{8}[\0\1]\0{3}[\2-\x40]\0{3}[A-Za-z]"
_TWO_SIZES = rb"\s*\d+[ \t,;]+\d+[ \t,;]*[\r\n]"


def read_contents(path: PathLike) -> Contents:
    """Whatever a file holds. One of no known format is read as a table."""
    file = Path(path)
    module, function = _reader(file).split(".")
    return getattr(import_module(f"cardiuq.io.{module}"), function)(file)


def is_table(path: PathLike) -> bool:
    return _reader(Path(path)) == _TABLE


def _reader(file: Path) -> str:
    start, ending = read_bytes(file, 512).removeprefix(b"\xef\xbb\xbf"), file.suffix.lower()
    for signature, reader in _SIGNATURES.items():
        if re.match(signature, start, re.DOTALL):
            return reader
    if start.startswith(HDF5):
        raise InputError(
            f"{file} is an HDF5 or NetCDF file. Open a result with cardiuq.load; "
            "from Octave, write with save('-v7', ...)."
        )
    if ending == ".dat" and sibling(file, ".hea"):
        return _ENDINGS[".hea"]
    if is_raw_matrix(file):
        return "ecgsim.read_binary_matrix"
    if ending == ".mat" and (reader := _unsigned_mat(start)):
        return reader
    if ending in _SIGNED_ENDINGS:
        raise InputError(
            f"{file} is named as a {_SIGNED_ENDINGS[ending]} file, but begins with "
            f"{repr(start[:24])[1:]}. Check its kind and its ending, or copy it again."
        )
    return _ENDINGS.get(ending, _TABLE)


def _unsigned_mat(start: bytes) -> str:
    if re.match(_LEVEL_4, start, re.DOTALL):
        return "matlab.read"
    if re.match(_TWO_SIZES, start):
        return "ecgsim.read_text_matrix"
    return _TABLE if re.fullmatch(rb"(?i)([\s\d.,e+-]|nan|inf)+[nai]*", start) else ""
