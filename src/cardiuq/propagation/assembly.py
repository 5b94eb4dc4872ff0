"""From the runs and a method's outcome to a study."""

from dataclasses import asdict

import numpy as np
import xarray as xr

from cardiuq.core.parameters import Parameters
from cardiuq.core.verdict import Verdict
from cardiuq.propagation import emulator_file, study_file
from cardiuq.propagation.coverage import judge_categories
from cardiuq.propagation.judging import judge_constants, judge_failures
from cardiuq.propagation.monte_carlo import runs_per_draw
from cardiuq.propagation.outcome import Outcome
from cardiuq.propagation.record import Record
from cardiuq.propagation.settings import Settings
from cardiuq.propagation.study import Study


def assemble(parameters: Parameters, record: Record, outcome: Outcome, settings: Settings) -> Study:
    layout = record.layout
    variables: dict[str, xr.DataArray] = {}
    for name, flat in outcome.statistics.items():
        variables |= study_file.to_variables(
            name, study_file.labelled(name, flat, layout, parameters)
        )
    runs = xr.Dataset(
        {
            "inputs": (("run", "input"), record.points),
            "error": ("run", np.array(record.errors, object)),
        },
        {
            "run": np.arange(len(record.points)) if record.labels is None else record.labels,
            "input": list(parameters.names),
        },
    )
    if outcome.emulator is None:
        place_in_draw = np.flatnonzero(record.ok) % runs_per_draw(parameters)
        runs["outputs"] = ("success", "output"), np.array(record.rows)
        runs["independent"] = "success", place_in_draw < 2
    problems, notes = judge_failures(parameters, record)
    notes += judge_constants(record, outcome.statistics["std"])
    if settings.method == "chaos":
        problems += judge_categories(parameters, record.good_points)
    info = asdict(settings) | {
        "parameters": parameters.to_json(),
        "outputs": list(layout.slices) if layout.named else None,
        "error": outcome.error if np.isfinite(outcome.error) else None,
        "history": [list(step) for step in outcome.history],
        "degrees_of_freedom": outcome.degrees_of_freedom,
    }
    return Study(
        xr.Dataset(variables),
        Verdict.of([*problems, *outcome.problems], [*notes, *outcome.notes]),
        info,
        {"runs": runs} | (emulator_file.to_groups(outcome.emulator) if outcome.emulator else {}),
    )
