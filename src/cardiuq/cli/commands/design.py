"""cardiuq design"""

from pathlib import Path
from typing import Annotated

import typer

from cardiuq.core.errors import InputError, listing

MOST_POINTS = 10_000


def command(
    study: Annotated[Path, typer.Argument(help="A study file (.toml). It needs no [model].")],
    count: Annotated[
        int | None, typer.Option(min=1, max=MOST_POINTS, help="How many points to write.")
    ] = None,
) -> None:
    """Write the first points of a study as CSV, to run them elsewhere."""
    from cardiuq.cli.batches import batch_paths, method_options, read_batch_study, write_batch
    from cardiuq.propagation.verbs import design

    file = read_batch_study(study)
    if written := batch_paths(file):
        raise InputError(
            f"{study} already has its points in {listing(written.values())}. `cardiuq fit` reads "
            "their results and writes the next batch. To start anew, move them away."
        )
    points = design(file.uncertain, count=count or file.method.batch, **method_options(file))
    write_batch(file, points if count else points[: file.method.budget], first_id=1)
