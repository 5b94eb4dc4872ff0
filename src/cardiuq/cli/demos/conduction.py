"""The ventricles' diffusivities, from a 12-lead ECG."""

from pathlib import Path

from cardiuq.cli.scaffold import write_template


def prepare(folder: Path) -> Path:
    return write_template("conduction", folder)
