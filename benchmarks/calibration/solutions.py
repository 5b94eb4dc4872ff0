"""How often a second solution is missed in silence: python benchmarks/calibration/solutions.py

Each model gives the same outputs for two sets of parameters, whose relation is known. A fit is
wrongly trusted if its verdict is good although one of the two lies outside its 99% intervals.
"""

import argparse

import numpy as np

import cardiuq as cq
from cardiuq.calibration.calibration import Calibration

HOURS = np.array([0.5, 1, 2, 4, 8, 12])


def absorption(a, b, c):
    """A drug's level, with rates of absorption and elimination, and a volume."""
    return 100 * a / c / (a - b) * (np.exp(-b * HOURS) - np.exp(-a * HOURS))


# The model, its ranges, its tolerance, and the other solution of the same data.
CASES = {
    "square": (lambda a: a**2, [(-2, 3)], 0.05, lambda a: [-a]),
    "sine": (lambda a: np.sin(a), [(0, 3)], 0.02, lambda a: [np.pi - a]),
    "two decays": (
        lambda a, b: np.exp(-a * HOURS) + np.exp(-b * HOURS),
        [(0.05, 1), (0.1, 1.5)],
        0.01,
        lambda a, b: [b, a],
    ),
    "two distances": (
        lambda a, b: np.hypot([a, a - 1], b),
        [(0, 1), (-0.6, 1)],
        0.01,
        lambda a, b: [a, -b],
    ),
    "absorption": (
        absorption,
        [(0.05, 3), (0.04, 3.1), (1, 50)],
        0.02,
        lambda a, b, c: [b, a, c * b / a],
    ),
}


def is_wrongly_trusted(fit: Calibration, pair: list[np.ndarray]) -> bool:
    ends = fit.summary(0.99)
    held = (ends["lower"].values <= pair) & (pair <= ends["upper"].values)
    return fit.verdict.trusted and not held.all()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--patients", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    for name, (model, ends, tolerance, twin) in CASES.items():
        ranges, (low, high) = dict(zip("abc", ends, strict=False)), np.transpose(ends)
        rng, targets, pairs = np.random.default_rng(given.seed), [], []
        while len(targets) < given.patients:
            truth = rng.uniform(low, high)
            other = np.array(twin(*truth))
            apart = (abs(other - truth) / (high - low)).max() > 0.3
            if apart and (low < other).all() and (other < high).all():
                targets.append(model(*truth))
                pairs.append([truth, other])
        how = {"samples": 300, "progress": False}
        trained = cq.train(model, ranges, tolerance, progress=False)
        fits = {
            "untrained": [cq.calibrate(model, ranges, y, tolerance, **how) for y in targets],
            "refined": [
                cq.calibrate(model, ranges, y, tolerance, refine=True, **how) for y in targets
            ],
            "trained": [trained.calibrate(y, **how) for y in targets],
        }
        cells = (
            f"{way} {sum(map(is_wrongly_trusted, made, pairs))} in "
            f"{np.mean([fit.n_runs for fit in made]):.0f} runs"
            for way, made in fits.items()
        )
        print(f"{name}, wrongly trusted of {given.patients}:", "; ".join(cells), flush=True)


if __name__ == "__main__":
    main()
