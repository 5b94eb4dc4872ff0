"""A whole-body circulation, fitted to each of eight made-up patients."""

from pathlib import Path

from cardiuq.cli.scaffold import write_template


def prepare(folder: Path) -> Path:
    return write_template("circulation", folder)
