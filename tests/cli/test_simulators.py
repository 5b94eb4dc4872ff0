"""Each simulator's template and example, from the study file to its result."""

import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from scipy import integrate

import cardiuq as cq
from cardiuq.cli.study_file import read_study

PARAMETERS = "[parameters]\na = [0, 1]\n"


def edit(old, new):
    text = Path("study.toml").read_text()
    assert old in text
    Path("study.toml").write_text(text.replace(old, new))


def stand_in(name, text):
    Path(name).write_text(text)
    Path(name).chmod(0o755)


def assert_is_the_windkessel():
    study = read_study("study.toml").run()
    total, _ = integrate.dblquad(lambda c, r: 120 * np.exp(-0.5 / (r * c)), 0.8, 1.4, 1, 2)
    assert study.mean["diastolic_pressure"] == pytest.approx(total / 0.6, rel=1e-3)
    assert study.verdict.trusted


@pytest.mark.parametrize("template", ["python", "command", "octave"])
def test_a_template_runs_as_it_stands(cardiuq, program, monkeypatch, template):
    monkeypatch.setattr(sys, "path", list(sys.path))
    if template == "octave":
        program("octave-cli")
    cardiuq("init", template)
    assert_is_the_windkessel()


def test_the_matlab_template_with_octave_standing_in(cardiuq, program):
    cardiuq("init", "matlab")
    stand_in("matlab", f'#!/bin/sh\nexec {program("octave-cli")} -qfH --eval "$5"')
    model = read_study("study.toml").build_model()
    assert model(resistance=1, compliance=0.5)["diastolic_pressure"] == pytest.approx(120 / np.e)


def test_the_scirun_template_with_a_stand_in(cardiuq):
    cardiuq("init", "scirun")
    Path("network.srn5").touch()
    stand_in(
        "SCIRun",
        f"""#!{sys.executable}
import sys
state = {{}}
def scirun_load_network(path): open(path)
def scirun_set_module_state(module, key, value): state[key] = value
def scirun_execute_all(): open(state["Filename"], "w").write(state["TextEntry"])
exec(open(sys.argv[4]).read())
""",
    )
    assert read_study("study.toml").build_model()(lungs=1e-20, muscle=2).tolist() == [1e-20, 2]


def test_the_umbridge_template_with_its_server(cardiuq):
    cardiuq("init", "umbridge")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    edit(":4242", f":{port}")
    command = [sys.executable, "-u", "server.py", str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert f"Running on http://127.0.0.1:{port}" in server.stdout.readline()
            assert_is_the_windkessel()
        finally:
            server.kill()


def test_the_octave_example_from_start_to_report(cardiuq, program, browser):
    program("octave-cli")
    shutil.copytree(Path(__file__).parents[2] / "examples" / "octave-forward", "example")
    assert cardiuq("run", "example/study.toml", "--strict").code == 0
    mean = cq.load("example/study.nc").mean["ecg"]
    assert mean.units == "mV"
    assert mean.sel(lead=2).values == pytest.approx(mean.sel(lead=[1, 3]).sum("lead"), abs=1e-4)
    assert "axis_angle" in browser("example/study.html").inner_text("body")
    # A dipole p at a sphere's centre gives 3 p cos(angle) / (4 pi sigma R^2) on its surface.
    model = read_study("example/study.toml").build_model()
    peak = model(depth=0, axis_angle=0, conductivity=0.2)["ecg"].sel(lead=1, time=50)
    assert peak == pytest.approx(1e3 * 3 * 2e-5 * np.sqrt(3) / (4 * np.pi * 0.2 * 0.15**2))


def test_status_shows_progress_failures_and_logs(cardiuq):
    line = "mkdir {{here}}/once && echo no licence && exit 4; echo {{a}}"
    Path("study.toml").write_text(f'[model]\ncommand = "{line}"\nshell = true\n{PARAMETERS}')
    assert "no runs" in cardiuq("status", "study.toml").text
    study = read_study("study.toml").run()
    shown = cardiuq("status", "study.toml").text
    for text in ("finished", f"{study.n_runs} of 50 runs, 1 failed", "Run 0 failed", "status 4"):
        assert text in shown
    assert time.strftime("%Y-") in shown
    assert "no licence" in cardiuq("status", "study.runs", "--run", 0).text
    assert cardiuq("status", "study.runs", "--run", 999).code == 2


@pytest.mark.parametrize("training", ["", "[training]\nbudget = 12"])
def test_a_command_is_calibrated_stored_and_shown(cardiuq, training):
    line = "echo {{a}} >> {{here}}/calls; awk 'BEGIN { print \\\"y =\\\", exp({{a}}) }'"
    Path("study.toml").write_text(
        f'kind = "calibration"\n[model]\ncommand = "{line}"\nshell = true\n{PARAMETERS}'
        f"[targets]\ny = 2\n[tolerances]\ny = 0.01\n{training}"
    )
    fit = read_study("study.toml").run()
    assert fit.parameters["a"] == pytest.approx(np.log(2), abs=0.005)
    calls = Path("calls").read_text()
    assert read_study("study.toml").run().data.identical(fit.data)
    assert Path("calls").read_text() == calls
    shown = cardiuq("status", "study.toml").text
    assert f"{fit.n_runs} of 50 runs" in shown
    assert ("12 of 12 runs" in shown) == bool(training)


@pytest.mark.parametrize(("text", "seconds"), [("90", 90), ('"1.5 min"', 90), ('"2H"', 7200)])
def test_time_limits(cardiuq, text, seconds):
    Path("study.toml").write_text(f"{PARAMETERS}[execution]\ntime_limit = {text}")
    assert read_study("study.toml").execution.time_limit == seconds


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('[model]\ncomand = "echo"', "line 4, model.comand: Unknown kind of model"),
        ('[model]\ncommand = "echo"\npython = "m.py:f"', "Keep one"),
        ('[model]\ncommand = "echo 1"', "never given 'a'"),
        ('[model]\noctave = "gone.m"', "There is no file gone.m"),
        ('[execution]\ntime_limit = "soon"', "line 4, execution.time_limit"),
        ('[execution.slurm]\nmemory = "1 GB"\nwalltime = "1:00"', "number of jobs"),
    ],
)
def test_mistakes_are_named(cardiuq, text, said):
    Path("study.toml").write_text(PARAMETERS + text)
    refused = cardiuq("run", "study.toml")
    assert refused.code == 2
    assert said in refused.text
