"""The convex MAP solver beside CVXPY, on the cage: solvers.py [SAMPLES] [PRIOR...]

Both minimise the same energy, on SAMPLES instants from the middle of the QRS. CVXPY (peers.txt)
uses Clarabel; its time is the solver's own, without that of CVXPY's translation.
"""

import sys
from time import process_time

import cvxpy as cp
import numpy as np
from cases import cage

import cardiuq as cq
from cardiuq.reconstruction.admm import minimise
from cardiuq.reconstruction.energy import Limits
from cardiuq.reconstruction.methods import PRIORS, Map, TotalVariation, Truncated
from cardiuq.reconstruction.workbench import Workbench


def objective(energy, x):
    total, constraints = cp.sum_squares(energy.matrix @ x - energy.signals) / 2, []
    for term in energy.terms:
        values = cp.diff(x, axis=1) if term.operator is None else term.operator @ x
        if isinstance(term, Limits):
            constraints += [values >= term.lower, values <= term.upper]
            continue
        count = len(term.weights)
        parts = [cp.vec(values[k : k + count], "F") for k in range(0, values.shape[0], count)]
        lengths = cp.abs(parts[0]) if len(parts) == 1 else cp.norm(cp.vstack(parts), axis=0)
        powers = lengths if term.p == 1 else cp.power(lengths, term.p)
        total += np.tile(term.weights, values.shape[1]) @ powers
    return total, constraints


def compare(prior, observation):
    energy, start = prior.energy(observation)[0], process_time()
    found = minimise(energy, Map().tolerance)
    ours, seconds = prior.confine(found.image, observation) - energy.offset, process_time() - start
    # In units of the image's RMS, which suit an interior-point method.
    size, x = ours.std(), cp.Variable(ours.shape)
    total, constraints = objective(energy, size * x)
    problem = cp.Problem(cp.Minimize(total), constraints)
    data, chain, inverse = problem.get_problem_data(cp.CLARABEL, solver_opts={})
    start = process_time()
    solution = chain.solve_via_data(problem, data, solver_opts={"max_threads": 1})
    theirs = process_time() - start
    problem.unpack_results(solution, chain, inverse)
    best, distance = total.value, np.linalg.norm(size * x.value - ours) / np.linalg.norm(ours)
    x.value = ours / size
    return (
        f"{found.steps} steps, {seconds:.2f} s; CVXPY {theirs:.1f} s ({problem.status}), "
        f"{theirs / seconds:.0f} times; objective {total.value / best - 1:+.1e}, "
        f"image {distance:.1e}"
    )


if __name__ == "__main__":
    case, samples = cage()[0], int(sys.argv[1]) if sys.argv[1:] else 4
    first = (case.signals.shape[1] - samples) // 2
    signals, matrix = (
        case.signals[:, first:][:, :samples],
        cq.transfer_matrix(case.heart, case.torso),
    )
    setting = Workbench.of(signals, case.heart, matrix, 1000).setting
    observation, peak = setting.likelihood.observe(setting.problem)[0], abs(signals).max()
    priors = {name: PRIORS[name] for name in ("tv", "l1", "lp", "tv-space-time")}
    priors["bounded-tv"] = Truncated(TotalVariation(), -peak, peak)
    for name in sys.argv[2:] or priors:
        print(name, compare(priors[name], observation), flush=True)
