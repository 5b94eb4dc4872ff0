"""cardiuq demo"""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from cardiuq.cli.commands import run
from cardiuq.cli.console import say, show_table
from cardiuq.cli.plugins import load_plugin, plugin_names
from cardiuq.core.errors import InputError
from cardiuq.core.files import WriteError


def command(
    name: Annotated[str, typer.Argument(help="Which demo.")] = "heart-position",
    folder: Annotated[
        Path | None, typer.Option(help="A new or empty folder. By default, cardiuq-demo/NAME.")
    ] = None,
    list_all: Annotated[bool, typer.Option("--list", help="List the demos.")] = False,
) -> None:
    """Run a built-in study on a phantom, and write its report."""
    if list_all:
        show_table((n, load_plugin("demos", n, "demo").__doc__) for n in plugin_names("demos"))
        return
    demo = load_plugin("demos", name, "demo")
    folder = folder or next(filter(_is_free, _default_folders(name)))
    if not _is_free(folder):
        raise InputError(f"{folder} is in use. Give a new or empty folder.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise WriteError(f"Cannot make {folder}: {error.strerror}. Give --folder.") from error
    study = demo.prepare(folder)
    run.command(study)
    say(f"Open the report in a browser. To change the study, edit {study}.")


def _default_folders(name: str) -> Iterator[Path]:
    later = (Path("cardiuq-demo", f"{name}-{count}") for count in itertools.count(2))
    return itertools.chain([Path("cardiuq-demo", name)], later)


def _is_free(folder: Path) -> bool:
    return not folder.exists() or (folder.is_dir() and not any(folder.iterdir()))
