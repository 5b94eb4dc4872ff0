"""The page of a training: what it covers, and how well its emulator predicts."""

import numpy as np

from cardiuq.calibration.calibrator import Calibrator
from cardiuq.core.parameters import Parameters
from cardiuq.report.blocks import Facts, Page, Row, Section, Table, number, with_units
from cardiuq.report.calibration.wording import headline
from cardiuq.report.figures import GREY, Figure, line, points

_MOST_PANELS = 12


def page(calibrator: Calibrator) -> Page:
    training, data, units = calibrator.training, calibrator.data, calibrator.info["units"]
    names, tolerances = data["measurement"].values, data["tolerance"].values
    own_units = [units.get(name.partition("[")[0], "") for name in names]
    figures = []
    for column in np.sort(np.argsort(-training.errors / tolerances)[:_MOST_PANELS]):
        true, reach = training.emulator.outputs[:, column], tolerances[column]
        series = [
            line([true.min(), true.max()], [s] * 2, "", GREY, "dash") for s in (reach, -reach)
        ]
        series.append(
            points(true, training.emulator.left_out_errors[:, column], marker={"size": 4})
        )
        x, y = (with_units(name, own_units[column]) for name in (names[column], "error"))
        figures.append(Figure(series, x, y, height=240))
    coverage = Table(
        ["Measurement", "Units", "Least", "Greatest", "Tolerance", "Emulator's RMS error"],
        zip(names, own_units, *training.ranges, tolerances, training.errors, strict=True),
        "Errors are those of each run as predicted from the others. Dashes mark the tolerance.",
    )
    priors = Parameters.from_json(calibrator.info["parameters"]).describe()
    rows = [(name, units.get(name, ""), text) for name, text in priors.items()]
    facts = {
        "Method": calibrator.info["method"],
        "Runs": number(calibrator.n_runs),
        "Failed runs": number(int((~training.ran).sum())),
    }
    sections = [
        Section("Outputs", coverage, Row(*figures, width=300)),
        Section("Parameters", Table(["Parameter", "Units", "Prior"], rows)),
    ]
    return Page("Trained calibrator", sections, Facts(facts), headline(calibrator))
