import os
import sys
import textwrap
import time
from pathlib import Path

import psutil
import pytest

from cardiuq.runs.runner import Execution, Runner


@pytest.fixture(autouse=True)
def in_empty_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def evaluate():
    """The runs of a model at some values of `a`, or at some points."""

    def runs(model, points, **execution):
        with Runner(model, execution=Execution(**execution)) as runner:
            return runner.evaluate(p if isinstance(p, dict) else {"a": p} for p in points)

    return runs


@pytest.fixture
def write():
    """Writes a file. One that starts with #! can be run, and #!python is this interpreter."""

    def file(path, text):
        path = Path(path).absolute()
        path.parent.mkdir(parents=True, exist_ok=True)
        text = textwrap.dedent(text).lstrip()
        path.write_text(text.replace("#!python", f"#!{sys.executable} -S"))
        path.chmod(0o755 if text.startswith("#!") else 0o644)
        return path

    return file


@pytest.fixture
def eventually():
    """Whether a condition comes true, on however busy a machine."""

    def wait(condition):
        deadline = time.monotonic() + 120
        while not condition() and time.monotonic() < deadline:
            time.sleep(0.02)
        return condition()

    return wait


@pytest.fixture
def all_ended(eventually):
    """Whether the processes whose numbers a file lists have ended."""

    def ended(number):
        try:
            return psutil.Process(int(number)).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return lambda file: eventually(lambda: all(map(ended, Path(file).read_text().split())))


@pytest.fixture
def awkward_folder(tmp_path):
    """If its name is ever read as code, a file "spoilt" appears or the run fails."""
    folder = tmp_path / f'it\'s "a" $(touch spoilt) `touch spoilt` <script>; é{os.getpid()}'
    folder.mkdir()
    yield folder
    assert not list(tmp_path.rglob("spoilt"))
