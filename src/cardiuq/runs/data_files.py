"""The data files that a model's code reads by name, since an edited one makes another model."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path, PurePath

_SUFFIXES = "csv|tsv|dat|json|toml|ya?ml|xlsx|mat|np[yz]|h5|nc|pts|vt[kup]"
_NAME = re.compile(rf"(?i)[^\0\n]{{1,1000}}\.(?:{_SUFFIXES})")
_QUOTED = re.compile(r"""(?=["']([^"'\n]+)["'])""")
_READING = re.compile(r"(?i)load|read|importdata|from(?:txt|file)|open_data")
_WRITING = re.compile(r"""(?i)save|write|dump|to_csv|["'][wa]b?["']""")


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


def _existing(texts: Iterable[str], folders: Sequence[Path]) -> Iterator[Path]:
    for name in filter(_NAME.fullmatch, texts):
        yield from filter(os.path.isfile, (folder / name for folder in folders))
