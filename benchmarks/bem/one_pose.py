"""One pose of the Utah heart-position study, against one dense solve of its size.

python benchmarks/bem/one_pose.py DATA/ecgi/utah-heart-position
"""

import sys
from pathlib import Path
from time import perf_counter

import numpy as np
from scipy.linalg import solve

import cardiuq as cq
from cardiuq.io.arrays import read_array


def median_seconds(function, arguments):
    times = []
    for argument in arguments:
        start = perf_counter()
        function(argument)
        times.append(perf_counter() - start)
    return np.median(times)


def main(folder):
    heart = cq.read_surface(folder / "capped_sock.mat", "mm")
    torso = cq.Torso(cq.read_surface(folder / "Full_tank_771.mat", "mm"))
    beat = cq.read_recording(folder / "Run0001-cappedsock.mat")
    centre, axes = (read_array(folder / "s_vect.mat", name) for name in ("cent", "s_evecs"))
    model = cq.models.heart_position(heart, torso, beat, centre, axes[:, 0])

    rng = np.random.default_rng(0)
    names, limits = ["x", "y", "z", "pitch", "yaw", "roll"], np.repeat([10, 20], 3)
    matrix, right = rng.normal(size=(1099, 1099)), rng.normal(size=(1099, 328))
    rounds = []
    for _ in range(5):  # In turns, so that both meet the same load.
        poses = [dict(zip(names, rng.uniform(-limits, limits), strict=True)) for _ in range(15)]
        pose = median_seconds(lambda pose: model(**pose), poses)
        rounds.append((pose, median_seconds(lambda _: solve(matrix, right), poses)))
    pose, dense = np.median(rounds, axis=0)
    print(f"one pose {1e3 * pose:.1f} ms, dense solve {1e3 * dense:.1f} ms: {pose / dense:.2f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
