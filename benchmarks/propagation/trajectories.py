"""Default studies, looked at after every batch.

A study with a smaller budget or a looser tolerance is the start of a longer one, so one long
study for each seed stands for them all.
"""

import numpy as np
from scipy import stats
from search import SIZES

from cardiuq.core.parameters import Parameters
from cardiuq.propagation import adaptive
from cardiuq.propagation.campaign import Campaign
from cardiuq.propagation.record import tolerance_ranges
from cardiuq.propagation.settings import Settings
from cardiuq.propagation.surrogate import Surrogate
from cardiuq.runs.runner import Execution, Runner


def trajectory(problem, truth, seed):
    """For each batch: the errors as they are, and as the study states them."""
    rng = np.random.default_rng(seed)
    model, parameters = problem.model(rng), Parameters.of(problem.parameters)
    settings, surrogate = Settings(seed=seed), Surrogate(parameters)
    points = problem.quantiles(rng.random((4000, len(truth))))
    values = problem(points, rng)

    with Runner(model, {}, Execution(), budget=SIZES[-1]) as runner:
        for record in adaptive.batches(
            Campaign(runner, parameters, SIZES[-1]), surrogate, settings
        ):
            outcome = adaptive.outcome_of(surrogate, record, settings)
            missed = np.nan_to_num(np.abs(outcome.statistics["total_order"] - truth), nan=1)
            reach = stats.t.ppf(0.975, outcome.degrees_of_freedom)
            squares = (outcome.emulator.gather(lambda p: p.fit.expansion(points)) - values) ** 2
            yield {
                "runs": len(record.points),
                "tested": len(record.points) >= adaptive.fewest_trusted(parameters),
                "index_error": missed.max(),
                "missed": missed,
                "half_width": reach * outcome.statistics["margin_of_total_order"],
                "stated_error": outcome.error,
                "error": max(
                    np.sqrt(squares[:, r].mean() / values[:, r].var(axis=0).mean())
                    for r in tolerance_ranges(record.layout)
                ),
            }
