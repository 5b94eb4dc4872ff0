"""P16: an edited model is never given the old one's runs, and an unedited one always is."""

import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import cardiuq as cq
from cardiuq.runs.function import PythonFunction
from cardiuq.runs.store import studies

PYTHON = """
import numpy as np
from pathlib import Path
GAIN, TABLE, calls = 1, np.arange(2000.0), []
class Tissue:
    def sigma(self): return 3
def helper(a): return a + 4
def simulate(a, scale=5):  # the model
    calls.append(a)
    with open(Path(__file__).with_name("calls.csv"), "a") as file: print(a, file=file)
    offset = np.loadtxt(Path(__file__).with_name("offset.csv"))
    return GAIN * TABLE.sum() * Tissue().sigma() * helper(a) * scale + offset
def unused(): return 7
"""
FILES = {
    "model.py": PYTHON,
    "offset.csv": "6",
    "calls.csv": "0",
    "sim.sh": '. "$CARDIUQ_HERE/library.sh"; echo $1 $gain; cat in.txt mesh/size',
    "library.sh": "gain=1",
    "in.txt": "{{a}} 2\n",
    "mesh/size": "3 4",
    "f.m": "function y = f(a)\ny = g(a) + csvread('offset.csv');",
    "g.m": "function y = g(a)\ny = 2 * a;",
    "notes.txt": "8",
}
MODELS = {
    "python": lambda: PythonFunction("model.py:simulate"),
    "command": lambda: cq.Command(
        "sh sim.sh {{a}}", templates="in.txt", workspace=cq.Workspace(files="mesh")
    ),
    "octave": lambda: cq.Octave("f.m"),
}


@pytest.fixture(autouse=True)
def files(write, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    for name, text in FILES.items():
        write(name, text)


@pytest.mark.parametrize(
    ("model", "file", "old", "new", "changed"),
    [
        ("python", "model.py", "= 1,", "= 2,", True),
        ("python", "model.py", "2000.0", "2001.0", True),
        ("python", "model.py", "return 3", "return 4", True),
        ("python", "model.py", "a + 4", "a - 4", True),
        ("python", "model.py", "scale=5", "scale=6", True),
        ("python", "offset.csv", "6", "7", True),
        ("python", "model.py", "# the model", "# a comment\n", False),
        ("python", "model.py", "return 7", "return 8", False),
        ("command", "sim.sh", "$1", "-$1", True),
        ("command", "library.sh", "1", "2", True),
        ("command", "in.txt", "2", "3", True),
        ("command", "mesh/size", "3", "4", True),
        ("command", "notes.txt", "8", "9", False),
        ("octave", "g.m", "2", "3", True),
        ("octave", "offset.csv", "6", "7", True),
    ],
)
def test_edits(evaluate, program, model, file, old, new, changed):
    if model == "octave":
        program("octave-cli")
    (before,) = evaluate(MODELS[model](), [1], store="runs")
    Path(file).write_text(Path(file).read_text().replace(old, new))
    (after,) = evaluate(MODELS[model](), [1], store="runs")
    assert before.ok
    assert after.ok
    assert len(studies(Path("runs"))) == 1 + changed
    assert np.array_equal(before.values, after.values) != changed


def closure(gain):
    return lambda a: a * np.sum(gain)


@pytest.mark.parametrize(
    "make",
    [
        closure,
        lambda gain: closure(np.full(5000, gain)),
        lambda gain: partial(lambda a, gain: a * gain, gain=gain),
        lambda gain: cq.Command(f"expr {{{{a}}}} + {gain}"),
        lambda gain: cq.Command(
            "echo $GAIN # {{a}}", shell=True, workspace=cq.Workspace(env={"GAIN": str(gain)})
        ),
    ],
)
def test_models_that_differ_in_one_value(evaluate, make):
    one, two, one_again = (evaluate(make(gain), [1], store="runs")[0] for gain in (1, 2, 1))
    assert one.values != two.values
    assert one_again.duration == one.duration


def test_files_that_cannot_be_traced_can_be_named(evaluate):
    for text in "89":
        Path("notes.txt").write_text(text)
        evaluate(PythonFunction("model.py:helper", depends=[Path("notes.txt")]), [1], store="runs")
    assert len(studies(Path("runs"))) == 2


@pytest.mark.parametrize(
    ("reference", "said"),
    [
        ("model.py", "names no function"),
        ("gone.py:f", "no file"),
        ("model.py:simulat", "Did you mean 'simulate'"),
        ("model.py:GAIN", "not a function"),
        ("broken.py:f", "line 2: ZeroDivisionError"),
    ],
)
def test_a_wrong_reference_is_named(write, reference, said):
    write("broken.py", "x = 0\n1 / x")
    with pytest.raises(cq.InputError, match=said):
        PythonFunction(reference)
