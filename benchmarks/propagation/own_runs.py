"""Runs that cardiuq needs with its defaults, beside the peers' counts, and how honest it is.

python own_runs.py PEERS.json [PROBLEM...]
"""

import json
import sys
from functools import partial
from pathlib import Path

import numpy as np
from problems import PROBLEMS
from search import ACCURACIES, SEEDS, SIZES, median_within, runs_needed
from trajectories import trajectory

import cardiuq as cq

TOLERANCES = (0.1, 0.03, 0.01, 0.003, 0.001)
# The reference indices come from sampling, and are this good.
REFERENCE_ERROR = 2e-5


class Steps:
    """One seed's study, which grows only as far as it is asked about."""

    def __init__(self, problem, truth, seed):
        self.seen, self._later = [], trajectory(problem, truth, seed)

    def within(self, budget):
        """The whole batches that the budget allows."""
        while not self.seen or self.seen[-1]["runs"] < budget:
            self.seen.append(next(self._later))
        return [step for step in self.seen if step["runs"] <= budget]


def index_error(studies, size, seed):
    steps = studies[seed].within(size)
    return steps[-1]["index_error"] if steps else 1.0


def budget_error(problem, truth, size, seed):
    model = problem.model(np.random.default_rng(seed))
    study = cq.propagate(model, problem.parameters, budget=size, seed=seed)
    return np.nan_to_num(np.abs(study.total_order.values - truth), nan=1).max()


def trimmed(counts, problem, truth):
    """A real budget also uses part of a batch, so the next smaller size may be enough."""
    for count, accuracy in zip(counts, ACCURACIES, strict=True):
        smaller = SIZES[SIZES.index(count) - 1] if count in SIZES[1:] else None
        error = partial(budget_error, problem, truth)
        yield smaller if smaller and median_within(error, smaller, accuracy) else count


def ratios(own, peers):
    """Own runs over the peers', for each accuracy. A method that never got there is counted at
    the largest size tried, which flatters it."""
    own, lars, omp = (
        [n or SIZES[-1] for n in counts] for counts in (own, peers["LARS"], peers["OMP"])
    )
    uncertainsci = [n or peers["UncertainSCI tried"] for n in peers["UncertainSCI"]]
    return np.divide(own, [np.minimum(lars, omp), uncertainsci])


def coverage(studies):
    """Of the total indices, after each batch from the first that a verdict could trust."""
    steps = [step for study in studies for step in study.seen if step["tested"]]
    return np.mean([np.mean(s["missed"] <= s["half_width"] + REFERENCE_ERROR) for s in steps])


def verdicts(studies):
    """For each seed and tolerance: whether the study is trusted where it would have stopped, and
    its true error over the tolerance."""
    for study in studies:
        for tolerance in TOLERANCES:
            met = [s for s in study.seen if s["tested"] and s["stated_error"] <= tolerance]
            yield bool(met), (met or study.seen[-1:])[0]["error"] / tolerance


if __name__ == "__main__":
    counts, held, judged = {}, [], []
    for name in sys.argv[2:] or PROBLEMS:
        truth = PROBLEMS[name].total_indices()
        studies = [Steps(PROBLEMS[name], truth, seed) for seed in range(SEEDS)]
        in_batches = runs_needed(partial(index_error, studies))
        counts[name] = list(trimmed(in_batches, PROBLEMS[name], truth))
        for study in studies:
            study.within(60)
        held.append(coverage(studies))
        judged += verdicts(studies)
        print(f"{name:17} {counts[name]} runs, intervals hold {held[-1]:.1%}", flush=True)
    trusted, error = map(np.array, zip(*judged, strict=True))
    print(f"95% intervals hold the true total index {np.mean(held):.1%} of the time")
    print(f"{np.mean(error[trusted] > 2):.1%} of {trusted.sum()} trusted studies miss twofold")
    print(f"{trusted[error < 0.5].mean():.1%} of those within half their tolerance are trusted")
    table = json.loads(Path(sys.argv[1]).read_text())
    each = [ratios(own, table[name]) for name, own in counts.items() if name in table]
    means = np.exp(np.log(each).mean(axis=0))
    for peer, mean in zip(("OpenTURNS", "UncertainSCI"), means.round(3), strict=True):
        print(f"Geometric mean of runs over {peer}'s, at {ACCURACIES}: {mean}")
