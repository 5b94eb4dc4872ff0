"""Opening a user's file, and the lines of a typed one."""

import re
from pathlib import Path

from charset_normalizer import from_bytes

from cardiuq.core.errors import InputError
from cardiuq.core.files import PathLike

MAX_BYTES = 4 << 30

_COMMENT = re.compile(r"\s*(#(?!N/A|NUM!|DIV/0!|VALUE!|REF!|NAME\?)|%|//)")


def read_bytes(path: PathLike, count: int = -1) -> bytes:
    """The bytes of a file, or the first `count` of them."""
    file = Path(path)
    try:
        if not file.is_file():
            fault = f"{path} is a folder" if file.is_dir() else f"There is no file {path}"
            raise InputError(f"{fault}. Check the path.")
        check_size(file.stat().st_size, str(path))
        with file.open("rb") as stream:
            data = stream.read(count)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the file.") from error
    if not data:
        raise InputError(f"{path} is empty. Save or copy it again.")
    return data


def check_size(size: float, source: str) -> None:
    """Refuse data that would not fit in memory, before any of it is unpacked."""
    if size > MAX_BYTES:
        raise InputError(
            f"{source} claims {size / 2**30:,.0f} GiB of data, and the limit is "
            f"{MAX_BYTES >> 30} GiB. If it is not damaged, save the part that you need."
        )


def read_text(path: PathLike) -> str:
    """The text of a file in UTF-8, UTF-16 or Windows-1252."""
    encodings = ["utf_8", "utf_16", "cp1252"]
    match = from_bytes(
        read_bytes(path), cp_isolation=encodings, threshold=100, preemptive_behaviour=False
    ).best()
    if match is None or "\0" in str(match):
        raise InputError(f"{path} is not text. Check its kind and its ending, or save it as UTF-8.")
    return str(match)


def split_lines(text: str) -> list[str]:
    """Lines as an editor counts them. (`str.splitlines` also breaks at form feeds.)"""
    return text.replace("\r\n", "\n").replace("\r", "\n").split("\n")


def comment(line: str) -> str | None:
    """The words of a comment line, or None for any other line."""
    mark = _COMMENT.match(line)
    return line[mark.end() :] if mark else None
