"""Runs that OpenTURNS and UncertainSCI need. Run it in the peers' environment.

python peer_runs.py PEERS.json [PROBLEM...]
"""

import json
import sys
from functools import cache, partial
from math import comb
from pathlib import Path

import numpy as np
import openturns as ot
from openturns.experimental import SparseExpansion
from problems import PROBLEMS
from scipy import stats
from search import runs_needed
from UncertainSCI import pce
from UncertainSCI.distributions import BetaDistribution, NormalDistribution, TensorialDistribution

MOST_TERMS = 11_000
MOST_UNCERTAINSCI_RUNS = 1100
ot.Log.Show(ot.Log.NONE)


def flat(problem):
    """Uniform inputs get Legendre polynomials, and the others Hermite's in their normal score."""
    return np.array([d.dist.name == "uniform" for d in problem.distributions])


def evaluate(problem, standard, seed):
    unit = np.where(flat(problem), standard, stats.norm.cdf(standard))
    return problem(problem.quantiles(unit.clip(1e-15, 1 - 1e-15)), np.random.default_rng(seed))


def sobol_design(problem, size, seed):
    unit = stats.qmc.Sobol(len(problem.distributions), seed=seed).random(512)[:size]
    return np.where(flat(problem), unit, stats.norm.ppf(unit))


def openturns_fit(problem, standard, values, selection):
    """The total indices at the degree with the least corrected leave-one-out error."""
    marginals = [ot.Uniform(0, 1) if is_flat else ot.Normal() for is_flat in flat(problem)]
    basis = ot.OrthogonalProductPolynomialFactory(marginals)
    best, least, worse = None, np.inf, 0
    for degree in range(1, 21):
        terms = comb(len(marginals) + degree, degree)
        if terms > MOST_TERMS or worse == 2:
            break
        runs = (standard, values[:, None], ot.JointDistribution(marginals))
        if selection == "OMP":
            algorithm = SparseExpansion(*runs, basis, terms, "QR", ot.CorrectedLeaveOneOut())
        else:
            lars = ot.LeastSquaresMetaModelSelectionFactory(ot.LARS(), ot.CorrectedLeaveOneOut())
            strategies = ot.FixedStrategy(basis, terms), ot.LeastSquaresStrategy(lars)
            algorithm = ot.FunctionalChaosAlgorithm(*runs, *strategies)
        algorithm.run()
        result = algorithm.getResult()
        error = min(result.getErrorHistory())
        best, least, worse = (result, error, 0) if error < least else (best, least, worse + 1)
    indices = ot.FunctionalChaosSobolIndices(best)
    return [indices.getSobolTotalIndex(i) for i in range(len(marginals))]


def openturns_error(problem, truth, selection, size, seed):
    standard = sobol_design(problem, size, seed)
    largest = 0.0
    for values, expected in zip(evaluate(problem, standard, seed).T, truth.T, strict=True):
        found = openturns_fit(problem, standard, values, selection)
        largest = max(largest, np.nan_to_num(np.abs(found - expected), nan=1).max())
        if largest > 0.01:  # it has missed both accuracies already
            break
    return largest


def uncertainsci_error(problem, truth, orders, size, seed):
    np.random.seed(seed)  # noqa: NPY002  (its only source of randomness)
    marginals = [
        BetaDistribution(alpha=1, beta=1, domain=np.array([[0.0], [1.0]]))
        if is_flat
        else NormalDistribution(mean=np.zeros(1), cov=np.eye(1))
        for is_flat in flat(problem)
    ]
    expansion = pce.PolynomialChaosExpansion(
        distribution=TensorialDistribution(marginals), order=orders[size]
    )
    expansion.generate_samples()
    expansion.build(model_output=evaluate(problem, expansion.samples, seed))
    return np.abs(expansion.total_sensitivity() - truth).max()


def count_runs(problem):
    truth = problem.total_indices()
    counts = {
        selection: runs_needed(cache(partial(openturns_error, problem, truth, selection)))
        for selection in ("LARS", "OMP")
    }
    # Its design has ten points more than there are terms.
    sizes = {comb(len(truth) + order, order) + 10: order for order in range(1, 13)}
    orders = {size: order for size, order in sizes.items() if size <= MOST_UNCERTAINSCI_RUNS}
    error = cache(partial(uncertainsci_error, problem, truth, orders))
    return counts | {"UncertainSCI": runs_needed(error, orders), "UncertainSCI tried": max(orders)}


if __name__ == "__main__":
    # Its leave-one-out error takes minutes, and plays no part in its indices.
    pce.lstsq_loocv_error = lambda *_: 0.0
    path = Path(sys.argv[1]).resolve()
    table = json.loads(path.read_text()) if path.exists() else {}
    for name in sys.argv[2:] or PROBLEMS:
        table[name] = count_runs(PROBLEMS[name])
        print(name, table[name], flush=True)
        path.write_text(json.dumps(table, indent=1))
