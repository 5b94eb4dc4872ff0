"""How the tissues' conductivities change the ECG, by finite elements."""

from pathlib import Path

from cardiuq.cli.scaffold import write_template


def prepare(folder: Path) -> Path:
    return write_template("conductivity", folder)
