"""How the heart's position moves the ECG, and where on the chest."""

from pathlib import Path

from cardiuq.cli.scaffold import write_template

_NO_STORE = """
[execution]
store = false                   # these runs are quick, and would take 3 MB each on disk
"""


def prepare(folder: Path) -> Path:
    study = write_template("heart-position", folder)
    with study.open("a", encoding="utf-8") as file:
        file.write(_NO_STORE)
    return study
