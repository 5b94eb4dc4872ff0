"""The peers' side of speed.py, which runs this in their environment. Prints JSON last."""

import json

import numpy as np
import openturns as ot
from peer_runs import openturns_fit, sobol_design
from problems import PROBLEMS
from timed_cases import INPUTS, ORDER, OUTPUTS, TERMS, field, seconds
from UncertainSCI.distributions import BetaDistribution, TensorialDistribution
from UncertainSCI.pce import PolynomialChaosExpansion

# Both take time in proportion to the outputs, so they are timed on a part and scaled up.
PART = 20


def openturns_fixed(points, values):
    marginals = [ot.Uniform(0, 1)] * INPUTS
    strategy = ot.FixedStrategy(ot.OrthogonalProductPolynomialFactory(marginals), TERMS)
    algorithm = ot.LeastSquaresExpansion(
        points, values, ot.JointDistribution(marginals), strategy.getBasis(), TERMS
    )
    algorithm.run()
    result = algorithm.getResult()
    ot.FunctionalChaosValidation(result).computeR2Score()
    indices = ot.FunctionalChaosSobolIndices(result)
    for output in range(values.shape[1]):
        for i in range(INPUTS):
            indices.getSobolIndex(i, output), indices.getSobolTotalIndex(i, output)


def uncertainsci_fixed():
    uniform = BetaDistribution(alpha=1, beta=1, domain=np.array([[0.0], [1.0]]))
    expansion = PolynomialChaosExpansion(
        distribution=TensorialDistribution([uniform] * INPUTS), order=ORDER
    )
    expansion.generate_samples()
    values = field(expansion.samples, OUTPUTS // PART)

    def fit():
        expansion.build(model_output=values)
        expansion.stdev(), expansion.total_sensitivity(), expansion.global_sensitivity()

    return seconds(fit)


def openturns_adaptive(problem):
    standard = sobol_design(problem, 200, 0)
    values = problem(problem.quantiles(standard), np.random.default_rng(0))[:, 0]
    return seconds(lambda: openturns_fit(problem, standard, values, "LARS"))


if __name__ == "__main__":
    points = np.random.default_rng(0).random((262, INPUTS))
    values = field(points, OUTPUTS // PART)
    times = {
        "OpenTURNS": PART * seconds(lambda: openturns_fixed(points, values)),
        "UncertainSCI": PART * uncertainsci_fixed(),
    }
    times |= {
        name: openturns_adaptive(PROBLEMS[name]) for name in ("wing_weight", "noisy_friedman")
    }
    print(f"\n{json.dumps(times)}")
