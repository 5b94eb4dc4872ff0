"""How often 90% intervals hold the truth: python benchmarks/calibration/intervals.py"""

import argparse
from functools import partial

import pandas as pd
from patients import noisy

import cardiuq as cq
from cardiuq.calibration.checks import ImpossibleTargetsError


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--setups", nargs="+", default=["2p", "3p", "5p", "6p"])
    parser.add_argument("--patients", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--untrained", action="store_true")
    given = parser.parse_args()
    model = cq.models.circulation
    for setup in given.setups:
        ranges, tolerances = cq.models.circulation_setup(setup)
        calibrate = partial(cq.calibrate, model, ranges, tolerances=tolerances)
        if not given.untrained:
            calibrate = cq.train(model, ranges, tolerances, budget=256, progress=False).calibrate
        rows, runs, refused = [], 0, 0
        for truth, targets in noisy(setup, 2 * given.patients, given.seed):
            try:
                fit = calibrate(targets, seed=len(rows), progress=False)
            except ImpossibleTargetsError:  # the noise put esv above edv, say
                refused += 1
                continue
            lower, upper = fit.interval(0.9)
            rows.append({name: bool(lower[name] <= truth[name] <= upper[name]) for name in truth})
            runs += fit.n_runs
            if len(rows) == given.patients:
                break
        held = 100 * pd.DataFrame(rows).mean()
        print(
            f"{setup}: {held.mean():.1f}% of {len(rows)} patients ({refused} more refused), "
            f"{runs / len(rows):.1f} runs each;",
            held.round(1).to_dict(),
            flush=True,
        )


if __name__ == "__main__":
    main()
