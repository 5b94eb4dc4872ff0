"""One paced beat, from the heart's surface to the chest."""

from pathlib import Path

from cardiuq.cli.scaffold import write_template


def prepare(folder: Path) -> Path:
    return write_template("forward", folder)
