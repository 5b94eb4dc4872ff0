"""cardiuq mesh"""

from pathlib import Path
from typing import Annotated

import typer

from cardiuq.cli.console import say
from cardiuq.cli.keeping import set_aside
from cardiuq.core.errors import InputError


def command(
    study: Annotated[Path, typer.Argument(help="A study file with a [heart] and a [torso].")],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="By default, STUDY-volume.npz beside the study."),
    ] = None,
    size: Annotated[
        float | None,
        typer.Option(help="Of edges at the heart, in mm. By default, 1/25 of its diagonal."),
    ] = None,
) -> None:
    """Fill a study's heart, organs and torso with tetrahedra, for finite elements."""
    from cardiuq.cli.study_file import read_study
    from cardiuq.geometry.meshing import mesh_volume
    from cardiuq.io.volume_files import write_volume

    output = output or study.with_name(f"{study.stem}-volume.npz")
    if output.suffix.lower() != ".npz":
        raise InputError(f"The volume cannot be called {output}. End its name in .npz.")
    file = read_study(study)
    heart, torso = getattr(file, "heart", None), getattr(file, "torso", None)
    if heart is None or torso is None:
        raise InputError(
            f"{study} needs a [heart] and a [torso] to mesh. `cardiuq init forward` shows both."
        )
    volume = mesh_volume(heart.load(), torso.load(), size)
    set_aside(output)
    write_volume(output, volume)
    say(f"Wrote {output}: {volume}")
    say(
        "To use it, replace [torso] and its organs by [model.volume], with this file and "
        'units = "mm". Its nodes are new, so give any electrodes by position.'
    )
