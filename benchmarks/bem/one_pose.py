"""One pose of the Utah heart-position study, against one dense solve of its size.

python benchmarks/bem/one_pose.py DATA/ecgi/utah-heart-position
"""

import sys
from pathlib import Path
from time import perf_counter, process_time

import numpy as np
from scipy.linalg import solve

import cardiuq as cq


def median_seconds(function, arguments):
    """On the wall clock, and of the CPU."""
    times = []
    for argument in arguments:
        start = np.array([perf_counter(), process_time()])
        function(argument)
        times.append([perf_counter(), process_time()] - start)
    return np.median(times, axis=0)


def main(folder):
    heart = cq.read_surface(folder / "capped_sock.mat", "mm")
    torso = cq.Torso(cq.read_surface(folder / "Full_tank_771.mat", "mm"))
    beat = cq.read_recording(folder / "Run0001-cappedsock.mat")
    centre, axes = (cq.read_array(folder / "s_vect.mat", name) for name in ("cent", "s_evecs"))
    model = cq.models.heart_position(heart, torso, beat, centre, axes[:, 0])

    rng = np.random.default_rng(0)
    names, limits = ["x", "y", "z", "pitch", "yaw", "roll"], np.repeat([10, 20], 3)
    matrix, right = rng.normal(size=(1099, 1099)), rng.normal(size=(1099, 328))
    rounds = []
    for _ in range(5):  # In turns, so that both meet the same load.
        poses = [dict(zip(names, rng.uniform(-limits, limits), strict=True)) for _ in range(15)]
        pose = median_seconds(lambda pose: model(**pose), poses)
        rounds.append((pose, median_seconds(lambda _: solve(matrix, right), poses)))
    for clock, (pose, dense) in zip(
        ("wall", "CPU"), 1e3 * np.median(rounds, axis=0).T, strict=True
    ):
        print(f"{clock}: one pose {pose:.1f} ms, dense solve {dense:.1f} ms: {pose / dense:.2f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
