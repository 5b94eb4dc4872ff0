"""Runs that cardiuq needs with its defaults, beside the peers' counts.

python own_runs.py PEERS.json [PROBLEM...]
"""

import json
import sys
from functools import cache, partial
from pathlib import Path

import numpy as np
from problems import PROBLEMS
from search import ACCURACIES, SIZES, runs_needed

import cardiuq as cq


def study_of(problem, seed, **settings):
    rng = np.random.default_rng(seed)
    parameters = {f"x{i}": stated for i, stated in enumerate(problem.distributions)}

    def model(**values):
        return problem(np.array([list(values.values())]), rng)[0]

    return cq.propagate(model, parameters, seed=seed, **settings)


def index_error(problem, truth, size, seed):
    found = study_of(problem, seed, budget=size).total_order.values
    return np.nan_to_num(np.abs(found - truth), nan=1).max()


def ratios(own, peers):
    """Own runs over the peers', for each accuracy. A method that never got there is counted at
    the largest size tried, which flatters it."""
    own, lars, omp = (
        [n or SIZES[-1] for n in counts] for counts in (own, peers["LARS"], peers["OMP"])
    )
    uncertainsci = [n or peers["UncertainSCI tried"] for n in peers["UncertainSCI"]]
    return np.divide(own, [np.minimum(lars, omp), uncertainsci])


if __name__ == "__main__":
    table, each = json.loads(Path(sys.argv[1]).read_text()), []
    for name in sys.argv[2:] or table:
        problem = PROBLEMS[name]
        own = runs_needed(cache(partial(index_error, problem, problem.total_indices())))
        each.append(ratios(own, table[name]))
        print(f"{name:17} cardiuq {own}", table[name], flush=True)
    means = np.exp(np.log(each).mean(axis=0)).round(3)
    for peer, mean in zip(("OpenTURNS", "UncertainSCI"), means, strict=True):
        print(f"Geometric mean of runs over {peer}'s, at {ACCURACIES}: {mean}")
