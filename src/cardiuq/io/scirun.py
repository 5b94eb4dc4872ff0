"""SCIRun's own binary file of a dense matrix. Its fields come as MAT-files."""

from pathlib import Path

from cardiuq.core.errors import InputError
from cardiuq.io.contents import UNNAMED, Contents, parsing
from cardiuq.io.stream import Stream
from cardiuq.io.text import read_bytes


def read(path: Path) -> Contents:
    stream = Stream(read_bytes(path))
    with parsing(path, "SCIRun"):
        _, encoding, _, order = (stream.line() for _ in range(4))
        _require(encoding == "BIN" and order in ("LIT", "BIG"), path, "text or an old format")
        stream.order = "<" if order == "LIT" else ">"
        stream.numbers(2, "i4")  # that an object follows, and its number
        name, version = _class(stream)
        _require(name == "DenseMatrix" and version > 2, path, f"a {name:.40} of version {version}")
        bases = [_class(stream)[0] for _ in range(2)]
        plain = bases == ["Matrix", "PropertyManager"] and not stream.count("i4")
        _require(plain, path, "a matrix with properties")
        rows, columns = stream.numbers(2, "i8" if version > 3 else "i4").tolist()
        _require(not stream.count("i4"), path, "a matrix whose values are in another file")
        values = stream.numbers(rows * columns, "f8").reshape(rows, columns)
    return Contents(str(path), "SCIRun", {UNNAMED: values}, first=0)


def _class(stream: Stream) -> tuple[str, int]:
    name = stream.numbers(stream.count("i4"), "u1").tobytes()
    return name.rstrip(b"\0").decode(), stream.count("i4")


def _require(condition: bool, path: Path, what: str) -> None:
    if not condition:
        raise InputError(
            f"{path} is SCIRun's own file of {what}, which is not read. "
            "Export it from SCIRun as a MATLAB file."
        )
