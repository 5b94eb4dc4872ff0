"""How the heart's position moves the ECG, and where on the chest."""

from pathlib import Path

from cardiuq.cli.scaffold import write_template


def prepare(folder: Path) -> Path:
    return write_template("heart-position", folder)
