"""Success and runs for each patient, by every method: python benchmarks/calibration/runs.py"""

import argparse
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import peer_methods
from patients import Values, synthetic

import cardiuq as cq

Fit = Callable[[Values], tuple[bool, int]]
# For each case: the setup, what divides its tolerances, and the default method's training runs.
CASES = {name: (name, 1, 256) for name in ("2p", "3p", "5p", "6p")} | {"6p/10": ("6p", 10, 1024)}
METHODS = ("default", "untrained", "agent", "simplex", "nelder-mead", "least-squares", "broyden")


def prepare(method: str, case: str, seed: int) -> tuple[Fit, int]:
    """A function that fits one patient, and the runs that its training took."""
    setup, divisor, training = CASES[case]
    model, (ranges, stated) = cq.models.circulation, cq.models.circulation_setup(setup)
    tolerances = {name: size / divisor for name, size in stated.items()}

    def own(calibrate: Callable) -> Fit:
        return lambda targets: ((fit := calibrate(targets, samples=0)).success, fit.n_runs)

    def peer(search: Callable) -> Fit:
        return lambda targets: peer_methods.Misfit(ranges, tolerances, targets).follow(search)

    if method in ("default", "agent"):
        how = {"budget": training} if method == "default" else {"method": "agent"}
        calibrator = cq.train(model, ranges, tolerances, seed=seed, progress=False, **how)
        return own(partial(calibrator.calibrate, progress=False)), calibrator.n_runs
    if method in ("untrained", "simplex"):
        how = {"method": "simplex"} if method == "simplex" else {}
        fixed = {"tolerances": tolerances, "progress": False, **how}
        return own(partial(cq.calibrate, model, ranges, **fixed)), 0
    if method == "broyden":
        return peer(peer_methods.trained_broyden(ranges, tolerances, training)), training
    return peer(getattr(peer_methods, method.replace("-", "_"))), 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", default=list(CASES), choices=list(CASES))
    parser.add_argument("--methods", nargs="+", default=METHODS, choices=METHODS)
    parser.add_argument("--patients", type=int, default=100)
    parser.add_argument("--seed", type=int, default=5)
    given = parser.parse_args()
    cq.models.circulation()
    print("case   method         training  success %  mean runs  most runs  CPU ms a patient")
    for case in given.cases:
        patients = [found for _, found in synthetic(CASES[case][0], given.patients, given.seed)]
        for method in given.methods:
            if method == "agent" and CASES[case][1] > 1:
                continue
            fit, training = prepare(method, case, given.seed)
            started = time.process_time()
            success, runs = np.transpose([fit(targets) for targets in patients])
            spent = 1e3 * (time.process_time() - started) / len(patients)
            print(
                f"{case:6} {method:14} {training:8} {100 * success.mean():10.1f} "
                f"{runs.mean():10.2f} {runs.max():10} {spent:17.1f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
