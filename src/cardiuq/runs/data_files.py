"""The data files that a model's code reads by name, since an edited one makes another model."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePath

LARGE_BYTES = 2**24
_SUFFIXES = (
    "txt|csv|tsv|dat|json|toml|ya?ml|xml|ini|cfg|par|xlsx|mat|np[yz]|pkl|h5|hdf5|nc|"
    "pts|fac|tri|elem|lon|msh|stl|obj|ply|vt[kup]"
)
_NAME = re.compile(rf"(?i)[^\0\n]{{1,1000}}\.(?:{_SUFFIXES})")
_BELOW_FOLDER = re.compile(r"/([\w./-]{1,1000})")
_QUOTED = re.compile(r"""(?=["']([^"'\n]+)["'])""")
_READING = re.compile(r"(?i)load|read|importdata|from(?:txt|file)|open_data")
_WRITING = re.compile(r"""(?i)save|write|dump|to_csv|["'][wa]b?["']""")


@dataclass(frozen=True)
class DataFiles:
    """Stands for the bytes of files, in a model's `cardiuq_identity`.

    Those that the model writes don't count. If they `are_inputs`, its first run shows which those
    are, and a later change is an edit.
    """

    paths: Sequence[Path]
    are_inputs: bool = True


def stamp(path: Path) -> tuple[int, int] | None:
    """A cheap sign of a file's change. None if it has gone."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_mtime_ns, status.st_size


def file_digest(path: Path) -> str:
    # A quick edit may keep a file's stamp, so only large ones are spared a second reading.
    large = path.stat().st_size > LARGE_BYTES
    return (_digest if large else _digest.__wrapped__)(path.absolute(), stamp(path))


@cache
def _digest(path: Path, stamp: object) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def may_write(names: Iterable[str], values: Iterable[object]) -> bool:
    """Whether a Python function uses a writer's name, or a mode that opens a file to write."""
    modes = (repr(value) for value in values if isinstance(value, str) and len(value) <= 2)
    return any(map(_WRITING.search, [*names, *modes]))


def read_by_function(names: Iterable[str], values: Iterable[object], folder: Path) -> list[Path]:
    """The files among a Python function's `values`, if the `names` it uses include a reader."""
    if not any(map(_READING.search, names)):
        return []
    texts = (str(value) for value in values if isinstance(value, str | PurePath))
    return list(_existing(texts, [Path(), folder]))


def read_by_script(text: str, folders: Sequence[Path]) -> list[Path]:
    """The files that are quoted on a line that reads, and on none that writes."""
    read, written = (
        set(_QUOTED.findall("\n".join(filter(verbs.search, text.splitlines()))))
        for verbs in (_READING, _WRITING)
    )
    return list(_existing(sorted(read - written), folders))


def named_by_shell(text: str, folders: Sequence[Path]) -> list[Path]:
    """The files that follow a folder's variable, as in $HERE/mesh/heart.pts."""
    return list(_existing(sorted(set(_BELOW_FOLDER.findall(text))), folders))


def _existing(texts: Iterable[str], folders: Sequence[Path]) -> Iterator[Path]:
    for name in filter(_NAME.fullmatch, texts):
        yield from filter(os.path.isfile, (folder / name for folder in folders))
