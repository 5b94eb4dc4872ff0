"""The files that a simulator is made of."""

import os
import re
from collections.abc import Container, Iterable, Sequence
from pathlib import Path

from cardiuq.runs.calls import StudyStopped
from cardiuq.runs.data_files import file_digest, read_by_script, stamp

SCRIPT_SUFFIXES = {".py", ".m", ".sh", ".bash", ".r", ".jl", ".pl", ".js", ".lua", ".bat", ".ps1"}
_DATA_SUFFIXES = (".mat", ".npy", ".npz", ".srn5")
_SHEBANG = b"#!"
_BINARIES = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"MZ\x90")  # of Linux, macOS and Windows


def is_script(path: Path) -> bool:
    return path.suffix.lower() in SCRIPT_SUFFIXES


def is_shell_script(path: Path) -> bool:
    return path.suffix in (".sh", ".bash") or (not is_script(path) and _begins(path, _SHEBANG))


def named_by(script: Path, folders: Sequence[Path]) -> list[Path]:
    """A script, and the code and data that it names, directly or not.

    They are looked for in these folders, and in those below that are named too.
    """
    found, near = [script], _Neighbours(folders)
    for path in found:  # grows on the way
        if is_script(path) or is_shell_script(path):
            text = path.read_text(errors="replace")
            names = set(re.findall(r"[\w.-]{1,200}", text))
            words = {*re.findall(r"\w{1,200}", text), "__init__"}
            near.look_for(names | words | {word + path.suffix for word in words})
            data = (f / n for f in folders for n in sorted(names) if n.endswith(_DATA_SUFFIXES))
            files = [*near.code, *filter(Path.is_file, data), *read_by_script(text, near.folders)]
            found += [file for file in dict.fromkeys(files) if file not in found]
    return found


class _Neighbours:
    """One script may name a folder and another a function in it, so names are remembered."""

    def __init__(self, folders: Sequence[Path]) -> None:
        self.folders: list[Path] = []
        self.code: list[Path] = []
        self._names: set[str] = set()
        self._real: set[Path] = set()
        self._unnamed: dict[Path, str] = {}
        for folder in folders:
            self._enter(folder)
        self._given = set(self.folders)

    def look_for(self, names: set[str]) -> None:
        self._names |= names
        while named := [path for path, name in self._unnamed.items() if self._wants(path, name)]:
            for path in named:
                del self._unnamed[path]
                if path.is_dir():
                    self._enter(path)
                elif path.is_file() and (is_script(path) or _begins(path, _SHEBANG, *_BINARIES)):
                    self.code.append(path)

    def _wants(self, path: Path, name: str) -> bool:
        # MATLAB's genpath takes in every folder below one that is named.
        below = "genpath" in self._names and not path.suffix and path.parent not in self._given
        return name in self._names or (below and path.is_dir())

    def _enter(self, folder: Path) -> None:
        usable = os.access(folder, os.R_OK | os.X_OK) and not (folder / "pyvenv.cfg").exists()
        if usable and folder.is_dir() and folder.resolve() not in self._real:
            self._real.add(folder.resolve())
            self.folders.append(folder)
            # MATLAB's packages and classes are the folders +name and @name.
            self._unnamed |= {path: path.name.lstrip("+@") for path in sorted(folder.iterdir())}


def _begins(path: Path, *starts: bytes) -> bool:
    if not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        return file.read(4).startswith(starts)


def files_in(paths: Iterable[Path]) -> list[Path]:
    """These files, and all in these folders but for what tools leave there."""
    found: list[Path] = []
    for path in paths:
        inside = (p for p in sorted(path.rglob("*")) if not _is_litter(p.relative_to(path)))
        found += filter(Path.is_file, inside) if path.is_dir() else [path]
    return list(dict.fromkeys(found))


def _is_litter(path: Path) -> bool:
    return any(part.startswith(".") or part == "__pycache__" for part in path.parts)


class Sources:
    """Files that must stay as they are while a study runs."""

    def __init__(self, paths: Iterable[Path], leaving_out: Container[Path] = ()) -> None:
        files = [path for path in files_in(paths) if path not in leaving_out]
        self.files = {path: (stamp(path), file_digest(path)) for path in files}

    @property
    def cardiuq_identity(self) -> object:
        return [{path.name: digest} for path, (_, digest) in self.files.items()]

    def forget_touched(self) -> None:
        self.files = {path: was for path, was in self.files.items() if stamp(path) == was[0]}

    def verify(self) -> None:
        for path, (stamped, digest) in self.files.items():
            if not path.is_file():
                raise StudyStopped(
                    f"The simulator's file {path} is missing. On a cluster, keep the study in a "
                    "folder that every node can read."
                )
            if stamp(path) != stamped and file_digest(path) != digest:
                raise StudyStopped(
                    f"{path} changed while the study ran, so further runs would be of another "
                    "model. Undo the change to resume, or start again to study the new model."
                )
