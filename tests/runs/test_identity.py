"""P16: an edited model is never given the old one's runs, and an unedited one always is."""

import ctypes
import os
import sys
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path

import h5py
import numpy as np
import pytest
from numpy.linalg import lapack_lite
from scipy.sparse import eye
from scipy.sparse.linalg import factorized

import cardiuq as cq
from cardiuq.runs.function import PythonFunction
from cardiuq.runs.identity import differences, trace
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


HIDDEN = {
    "a wrapper's script": ("sh run.sh", "k.py", "print(7)", f"{sys.executable} -S $HERE/k.py"),
    "a wrapper's program": ("sh run.sh", "bin/solver", "#!/bin/sh\necho 7", "$HERE/bin/solver"),
    "a wrapper's data": ("sh run.sh", "mesh/heart.pts", "7", "cat $HERE/mesh/heart.pts"),
    "a program's script": ("./run", "k.sh", "echo 7", "sh $HERE/k.sh"),
    "a program beside a script": ("./k run.sh", "k", "#!/bin/sh\necho 7", ""),
    "an option's file": ("sh run.sh --k={{here}}/k.txt", "k.txt", "7", "cat ${1#*=}"),
    "an option's copy": ("sh run.sh --k=k.txt", "k.txt", "7", "cat ${1#*=}"),
    "a base name": ("sh run.sh {{here}}/mesh/heart", "mesh/heart.pts", "7", "cat $1.pts"),
    "a folder": ("sh run.sh {{here}}/mesh", "mesh/k", "7", "cat $1/k"),
    "a path in code": (f"sh -c 'cat {{{{here}}}}/k #{'-' * 300}'", "k", "7", ""),
    "a package": (f"{sys.executable} -S run.py", "lib/core.py", "k = 7", ""),
}


@pytest.mark.parametrize("case", HIDDEN)
def test_an_edit_that_a_command_reaches_indirectly_is_noticed(evaluate, write, case):
    command, file, text, wrapper = HIDDEN[case]
    for name in ("run", "run.sh"):
        write(name, f"#!/bin/sh\nHERE=$CARDIUQ_HERE\n{wrapper}")
    write("run.py", "from lib.core import k\nprint(k)")
    for value in ("7", "88", "88"):
        write(file, text.replace("7", value))
        (run,) = evaluate(cq.Command(command + " {{a}}"), [1], store="runs")
        assert run.values == [int(value)]
    assert len(studies(Path("runs"))) == 2


@pytest.mark.parametrize(
    ("body", "file"),
    [
        ("y = load('k.txt');", "k.txt"),
        ("y = lib.k(a);", "+lib/k.m"),
        ("addpath(fullfile(here, 'lib')); y = k(a);", "lib/k.m"),
        ("addpath(genpath(fullfile(here, 'lib'))); y = k(a);", "lib/deep/down/k.m"),
    ],
)
def test_what_a_matlab_function_reaches_is_part_of_it(write, body, file):
    write("f.m", f"function y = f(a)\n{body}")
    prints = []
    for value in "778":
        write(file, value)
        write("results/f.m", str(len(prints)))
        prints.append(trace(cq.Octave("f.m")).fingerprint)
    assert prints[0] == prints[1] != prints[2]


@pytest.mark.parametrize(
    "make",
    [
        lambda: lambda a: np.loadtxt("notes.txt"),
        lambda: cq.Command("sh -c 'cat $0' {{here}}/notes.txt {{a}}"),
    ],
)
def test_data_that_is_edited_during_a_study_stops_it(evaluate, make):
    def edit(progress):
        if progress.done == 2:
            Path("notes.txt").write_text("99")

    with pytest.raises(cq.InputError, match="txt changed while the study ran"):
        evaluate(make(), range(4), store="runs", progress=edit)
    assert [run.values[0] for run in evaluate(make(), range(4), store="runs")] == [99] * 4
    Path("notes.txt").write_text("8")
    assert [run.values[0] for run in evaluate(make(), range(4), store="runs")] == [8] * 4
    assert len(studies(Path("runs"))) == 2


@pytest.mark.parametrize(
    "make",
    [
        lambda: lambda a: os.system(f"echo {a} > notes.txt") + np.loadtxt("notes.txt"),
        lambda: cq.Command("sh logs.sh {{a}}"),
        lambda: cq.Command("echo {{a}} | tee -a {{here}}/notes.txt", shell=True),
    ],
)
def test_a_file_that_the_model_writes_changes_no_study(evaluate, write, caplog, make):
    write("logs.sh", "echo $1 | tee -a $CARDIUQ_HERE/notes.txt")
    first, again = (evaluate(make(), range(3), store="runs") for _ in range(2))
    assert [run.duration for run in first] == [run.duration for run in again]
    assert caplog.text.count("seems to write the file notes.txt") == 1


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


def archive(gain):
    np.savez("data.npz", gain=gain)
    return np.load("data.npz")


def dataset(gain):
    with h5py.File(f"patient-{gain}.h5", "w") as file:
        file["gain"] = [gain]
    return h5py.File(f"patient-{gain}.h5")


@contextmanager
def library(gain):
    """A copy of an extension module, rebuilt with other bytes at its end."""
    path = Path(lapack_lite.__file__)
    Path(path.name).unlink(missing_ok=True)
    Path(path.name).write_bytes(path.read_bytes() + bytes(gain))
    yield ctypes.CDLL(str(Path(path.name).absolute())).PyInit_lapack_lite


@pytest.mark.parametrize(
    "handle",
    [archive, dataset, library, lambda gain: nullcontext(factorized(gain * eye(3, format="csc")))],
)
def test_what_stands_behind_a_handle_is_part_of_the_model(handle):
    prints = []
    for gain in (1, 1, 2):
        with handle(gain) as opened:
            prints.append(trace(closure(opened)).fingerprint)
    assert prints[0] == prints[1]
    assert differences(prints[0], prints[2])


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
