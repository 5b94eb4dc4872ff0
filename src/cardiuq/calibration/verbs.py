"""`train`, `calibrate` and `calibrate_cohort`."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from cardiuq.calibration.calibration import Calibration
from cardiuq.calibration.calibrator import Calibrator
from cardiuq.calibration.cohort import Cohort
from cardiuq.calibration.cohort_fitting import fit_cohort
from cardiuq.calibration.cohort_table import Columns, read_patients
from cardiuq.calibration.fitting import fit_patient
from cardiuq.calibration.problem import Options, Patient, Problem
from cardiuq.calibration.trainer import train_calibrator
from cardiuq.core.errors import InputError
from cardiuq.core.files import PathLike
from cardiuq.core.outputs import Model
from cardiuq.core.parameters import Parameters
from cardiuq.runs.runner import Execution


def calibrate(
    model: Model,
    parameters: Any,
    targets: Any,
    tolerances: Any,
    *,
    known: Mapping[str, float] | None = None,
    **settings: Any,
) -> Calibration:
    """Find parameters for which a true run meets every target within its tolerance.

    parameters: a range or a distribution for each, which is also its prior; a number fixes one.
    targets, tolerances: a number or an array for each measured output, by name. A target that is
        left out, None or NaN was not measured.
    known: inputs that are known for this patient, such as a heart rate.

    Further keywords:
    noise: the sd of each measurement, for the posterior. The default is half its tolerance.
    periods: for outputs that are angles, such as {"axis": 360}.
    checks: orders that the targets must keep, such as ["0 < esv < edv"].
    constraints: orders that every run and sample keeps, such as ["a <= b"]. These three default
        to the model's `output_periods`, `target_checks` and `parameter_constraints`.
    correlation: between the parameters' priors, as for `propagate`.
    method: "trust-region" (the default) or "simplex"; after training also "agent".
    budget: the most runs to make. The default method allows 50 for each parameter.
    samples: how many to draw from the posterior (1000), or 0 for no posterior.
    refine: whether to spend more runs: on a search of the whole range for other solutions, and
        until the emulator's error no longer widens the intervals. Without it or a training, the
        intervals of a model that is far from linear are not trusted.
    seed, store, workers, executor, time_limit, retries, progress: as for `propagate`.
    """
    problem, options, execution = _prepared(model, parameters, tolerances, **settings)
    return fit_patient(problem, Patient.of(targets, known), options, execution)


def train(model: Model, parameters: Any, tolerances: Any, **settings: Any) -> Calibrator:
    """Run the model over its whole range once, so that each patient then needs a run or two.

    The arguments are those of `calibrate`. `budget` is the number of training runs: by default 50
    for each parameter, or 5000 with method="agent". Give a range to inputs that will be `known`.
    """
    for name in settings.keys() & {"samples", "refine"}:
        raise InputError(f"{name} belongs to a fit. Give it to the calibrator's calibrate().")
    return train_calibrator(*_prepared(model, parameters, tolerances, **settings))


def calibrate_cohort(
    model: Model,
    parameters: Any,
    table: PathLike | pd.DataFrame,
    tolerances: Any,
    *,
    columns: Columns | None = None,
    id: str | None = None,
    sheet: str | None = None,
    **settings: Any,
) -> Cohort:
    """`calibrate` each row of a CSV or Excel file, or of a DataFrame. A bad row stops no other.

    columns: the column for each output or known input that has not the same name: its name, or
        {"column": name, "units": "mm^3"}, or {"column": name, "factor": 0.001}.
    id: the column that names the patients.
    With `workers`, that many patients are fitted at once.
    """
    problem, options, execution = _prepared(model, parameters, tolerances, **settings)
    return fit_cohort(
        problem, read_patients(table, problem, columns, id, sheet), options, execution
    )


def _prepared(
    model: Model,
    parameters: Any,
    tolerances: Any,
    noise: Any = None,
    periods: Any = None,
    checks: Sequence[str] | None = None,
    constraints: Sequence[str] | None = None,
    correlation: Any = None,
    **settings: Any,
) -> tuple[Problem, Options, Execution]:
    prior = Parameters.of(parameters, correlation)
    problem = Problem.of(model, prior, tolerances, noise, periods, checks, constraints)
    return problem, *Options.split(settings)
