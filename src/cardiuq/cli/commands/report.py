"""cardiuq report"""

from pathlib import Path
from typing import Annotated

import typer

from cardiuq.cli.keeping import deliver_report


def command(
    result: Annotated[Path, typer.Argument(help="A result (.nc).")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="By default, beside the result.")
    ] = None,
) -> None:
    """Write the HTML report of a saved result."""
    from cardiuq.loading import load

    deliver_report(load(result), output or result.with_suffix(".html"))
