"""cardiuq export"""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from cardiuq.cli.console import say, show_verdict
from cardiuq.core.errors import InputError, listing, unknown_name

_FORMATS = ("csv", "mat", "vtu")


def command(
    result: Annotated[Path, typer.Argument(help="A result (.nc).")],
    to: Annotated[
        list[str] | None,
        typer.Option(help="csv, mat or vtu. By default, the ending of --output, or else all."),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="The main file, or a folder. By default, beside it."),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace files that exist.")] = False,
) -> None:
    """Write a result as CSV, as MAT for MATLAB, SCIRun and map3d, or as VTU for ParaView."""
    from cardiuq.cli.exporting.layouts import LAYOUTS
    from cardiuq.cli.exporting.variables import datasets
    from cardiuq.loading import load

    formats, base = _formats(to, output), _base(result, output)
    found = load(result)
    data = datasets(found)
    files: dict[Path, Callable[[Path], None]] = {}
    for name in formats or _FORMATS:
        layout = LAYOUTS[name](found, data, base.name)
        if formats and not layout:
            raise InputError(f"{result} holds no mesh, so it has no VTU. Export it as csv or mat.")
        files |= {base.parent / (base.name + rest): write for rest, write in layout.items()}
    if not force and (taken := [path for path in files if path.exists()]):
        raise InputError(
            f"These exist already: {listing(taken, 3)}. Choose another --output, or add --force."
        )
    for path, write in files.items():
        write(path)
        if path.parent == base.parent:
            say(f"Wrote {path}")
    if not found.verdict.trusted:
        show_verdict(found.verdict)


def _formats(to: list[str] | None, output: Path | None) -> list[str]:
    """Those that were asked for."""
    asked = [name.strip(" .").lower() for names in to or () for name in names.split(",")]
    ending = output.suffix[1:].lower() if output and not output.is_dir() else ""
    for name in filter(None, [*asked, ending]):
        if name not in _FORMATS:
            raise unknown_name("format", name, _FORMATS)
    if ending and set(asked) - {ending}:
        raise InputError(
            f"--to asks for {listing(asked)}, but {output} ends in .{ending}. Drop one."
        )
    return [ending] if ending else list(filter(None, asked))


def _base(result: Path, output: Path | None) -> Path:
    """What every file's path begins with."""
    if output and (output.is_dir() or not output.suffix):
        return output / result.stem
    return (output or result).with_suffix("")
