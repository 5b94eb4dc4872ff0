"""The files that a simulator is made of."""

import re
from collections.abc import Container, Iterable, Sequence
from pathlib import Path

from cardiuq.runs.calls import StudyStopped
from cardiuq.runs.data_files import read_by_script
from cardiuq.runs.identity import file_digest

SCRIPT_SUFFIXES = {".py", ".m", ".sh", ".bash", ".r", ".jl", ".pl", ".js", ".lua", ".bat", ".ps1"}
_DATA_SUFFIXES = (".mat", ".npy", ".npz", ".srn5")


def is_script(path: Path) -> bool:
    return path.suffix.lower() in SCRIPT_SUFFIXES


def named_by(script: Path, folders: Sequence[Path]) -> list[Path]:
    """A script, and the code and data in these folders that it names, directly or not."""
    found = [script]
    for path in found:  # grows on the way
        if is_script(path):
            text = path.read_text(errors="replace")
            names = {word + path.suffix for word in re.findall(r"\w{1,200}", text)}
            names |= {n for n in re.findall(r"[\w.-]{1,200}", text) if n.endswith(_DATA_SUFFIXES)}
            near = (folder / name for folder in folders for name in sorted(names))
            files = dict.fromkeys([*filter(Path.is_file, near), *read_by_script(text, folders)])
            found += [file for file in files if file not in found]
    return found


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

    def __init__(self, paths: Iterable[Path], leaving_out: Container[Path]) -> None:
        files = [path for path in files_in(paths) if path not in leaving_out]
        self._files = {path: (_stamp(path), file_digest(path)) for path in files}

    @property
    def cardiuq_identity(self) -> object:
        return [{path.name: digest} for path, (_, digest) in self._files.items()]

    def verify(self) -> None:
        for path, (stamp, digest) in self._files.items():
            if not path.is_file():
                raise StudyStopped(
                    f"The simulator's file {path} is missing. On a cluster, keep the study in a "
                    "folder that every node can read."
                )
            if _stamp(path) != stamp and file_digest(path) != digest:
                raise StudyStopped(
                    f"{path} changed while the study ran, so further runs would be of another "
                    "model. Undo the change to resume, or start again to study the new model."
                )


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_mtime_ns, status.st_size
