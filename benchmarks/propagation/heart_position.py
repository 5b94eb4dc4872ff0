"""The largest error, over the torso's nodes, in the total indices of the Utah study.

python heart_position.py DATA/ecgi/utah-heart-position [SEEDS]
"""

import sys
from pathlib import Path

import numpy as np

import cardiuq as cq

POSE = dict.fromkeys("xyz", (-10, 10)) | dict.fromkeys(["pitch", "yaw", "roll"], (-20, 20))


def utah_model(folder):
    heart = cq.read_surface(folder / "capped_sock.mat", "mm")
    torso = cq.Torso(cq.read_surface(folder / "Full_tank_771.mat", "mm"))
    beat = cq.read_recording(folder / "Run0001-cappedsock.mat")
    centre, axes = (cq.read_array(folder / "s_vect.mat", name) for name in ("cent", "s_evecs"))
    return cq.models.heart_position(heart, torso, beat, centre, axes[:, 0])


if __name__ == "__main__":
    model = utah_model(Path(sys.argv[1]))
    reference = cq.propagate(model, POSE, order=5, seed=1000)
    truth = reference.pooled("time").total_order
    print(f"reference: order 5, {reference.n_runs} runs, leave-one-out error {reference.error:.2g}")
    errors = []
    for seed in range(int(sys.argv[2]) if sys.argv[2:] else 20):
        pooled = cq.propagate(model, POSE, budget=60, seed=seed).pooled("time")
        errors.append(float(abs(pooled.total_order - truth).max()))
    print(f"60 runs: median {np.median(errors):.4f}, each {np.sort(errors).round(4)}")
