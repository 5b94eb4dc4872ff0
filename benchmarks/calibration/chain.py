"""How often a prediction's 90% band holds the true effect: python benchmarks/calibration/chain.py

Each noisy synthetic patient is calibrated, and a 20% drop in afterload is propagated over the
posterior. The true effect comes from the true parameters, which the chain never sees.
"""

import argparse

import pandas as pd
from patients import noisy

import cardiuq as cq
from cardiuq.calibration.checks import ImpossibleTargetsError


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--patients", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--method", default="quasi-monte-carlo")
    given = parser.parse_args()
    model, outputs = cq.models.haemodynamics, ["stroke_volume", "mean_pressure"]
    calibrator = cq.train(model, *cq.models.circulation_setup("5p"), budget=256, progress=False)
    effect = cq.effect_of(model, scale={"aortic_resistance": 0.8}, outputs=outputs)
    how = {"method": given.method, "budget": 200, "tolerance": 0.02, "progress": False}
    rows, refused = [], 0
    for truth, targets in noisy("5p", 2 * given.patients, given.seed):
        try:
            fit = calibrator.calibrate(targets, seed=len(rows), progress=False)
        except ImpossibleTargetsError:  # the noise put esv above edv, say
            refused += 1
            continue
        true, (lower, upper) = effect(**truth), cq.propagate(effect, fit, **how).band(0.9)
        rows.append({name: bool(lower[name] <= true[name] <= upper[name]) for name in true})
        if len(rows) == given.patients:
            break
    held = (100 * pd.DataFrame(rows).mean()).round(1).to_dict()
    print(f"% held, of {len(rows)} patients ({refused} more refused):", held)


if __name__ == "__main__":
    main()
