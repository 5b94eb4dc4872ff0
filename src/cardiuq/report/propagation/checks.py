"""The evidence behind the verdict, and the runs themselves."""

import numpy as np

from cardiuq.propagation.study import Study
from cardiuq.report.blocks import Block, Details, Table, Text, with_units
from cardiuq.report.figures import GREY, Figure, line, points
from cardiuq.report.propagation.findings import Finding


def convergence(study: Study) -> list[Block]:
    history = study.history.astype(float).query("0 < error < inf")
    if len(history) < 2:
        return []
    runs = history["runs"].to_numpy()
    series = [line(runs, history["error"], "estimated error", mode="lines+markers")]
    if tolerance := study.info.get("tolerance"):
        series.append(line(runs[[0, -1]], [tolerance] * 2, "tolerance", 1, "dash"))
    caption = "The emulator's root mean square error over the output's sd, as runs were added."
    decades = np.ptp(np.log10(np.concatenate([curve["y"] for curve in series])))
    ticks = {"dtick": "D2"} if 0.7 < decades < 2.5 else {}
    layout = {"yaxis": {"type": "log", "tickformat": "~g", **ticks}}
    return [Figure(series, "runs", "relative error", "Convergence", caption, layout=layout)]


def left_out(finding: Finding) -> list[Block]:
    if not finding.study.has("left_out") or finding.ranking is None:
        return []
    study = finding.peak.study
    actual, predicted = study.outputs, study.left_out
    ends = [float(actual.min()), float(actual.max())]
    labels = [f"run {run}" for run in actual["run"].values]
    series = [
        line(ends, ends, "equal", GREY, "dash"),
        points(actual, predicted, "runs", text=labels),
    ]
    where = (
        f" It is shown for {finding.peak.name}, where the sd is largest." if finding.dims else ""
    )
    caption = f"Each run against the emulator's prediction from all the other runs.{where}"
    x, y = finding.label("model"), finding.label("predicted")
    return [Figure(series, x, y, "Predicted against left-out runs", caption)]


def input_blocks(study: Study) -> list[Block]:
    parameters = study.parameters
    group_of = {name: group for group, names in parameters.groups.items() for name in names}
    header = ["Parameter", "Distribution", *(["Group"] if group_of else [])]
    rows = [
        [with_units(name, parameters.units.get(name)), text, group_of.get(name)][: len(header)]
        for name, text in parameters.describe().items()
    ]
    blocks: list[Block] = [Table(header, rows)]
    if (matrix := parameters.correlation) is not None:
        names = parameters.names
        pairs = [
            (f"{names[i]} and {names[j]}", matrix[i, j]) for i, j in np.argwhere(np.triu(matrix, 1))
        ]
        blocks.append(Table(["Parameters", "Correlation (Gaussian copula)"], pairs))
    if len(study.failures):
        count = len(study.failures)
        blocks.append(Text(f"{count} of the runs failed, and are left out of the results."))
        blocks.append(Table.of(study.failures))
    return [*blocks, Details("The inputs of every successful run", Table.of(study.inputs))]
