from typing import NamedTuple

import pytest

from cardiuq.cli.app import main


class Outcome(NamedTuple):
    code: int
    text: str


@pytest.fixture
def cardiuq(capsys, monkeypatch, tmp_path):
    """Runs the command line in this process, from an empty folder."""
    monkeypatch.chdir(tmp_path)

    def invoke(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        return Outcome(stopped.value.code or 0, printed.out + printed.err)

    return invoke
