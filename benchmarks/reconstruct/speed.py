"""The default with intervals and a given matrix, in CPU time on one thread: speed.py [--large]"""

import resource
import sys
from time import process_time

import numpy as np
from cases import DATA, cage, noisy
from threadpoolctl import threadpool_limits

import cardiuq as cq
from cardiuq.geometry.phantom import Phantom


def seconds(task, repeats=1):
    times = []
    for _ in range(repeats):
        start = process_time()
        task()
        times.append(process_time() - start)
    return min(times)


def usual():
    (case,) = cage()
    matrix = cq.transfer_matrix(case.heart, case.torso).values
    signals = np.load(DATA / "utah-cage-tank-2002/cage_tank.npz")["tank_potentials"][:, :500]
    square = np.random.default_rng(0).standard_normal((602, 602))
    svd = seconds(lambda: np.linalg.svd(square), 3)
    for repeats, prior in [
        (1, None),
        (1, "adaptive"),
        (1, "activation"),
        (1, "tikhonov-2"),
        (4, None),
    ]:
        long = np.tile(signals, repeats)

        def task(long=long, prior=prior):
            return cq.reconstruct(long, case.heart, matrix, 1000, prior=prior).interval()

        taken = seconds(task, 2)
        print(f"{prior or 'default'}, 602 x {long.shape[1]}: {taken:.2f} s, {taken / svd:.1f} SVDs")


def large():
    """The matrix is the phantom's, shared out among the nearest nodes of a finer heart."""
    body, heart = Phantom(), Phantom(3.46).heart
    matrix = cq.transfer_matrix(body.heart, cq.Torso(body.skin, body.vest)).values
    signals = noisy(np.tile(matrix @ body.beat(duration=1000)["potentials"].values, 5), 0)
    nearest = np.linalg.norm(heart.points[:, None] - body.heart.points, axis=2).argmin(axis=1)
    matrix = matrix[:, nearest] / np.bincount(nearest)[nearest]
    taken = seconds(lambda: cq.reconstruct(signals, heart, matrix, 1000).interval())
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"default, {len(heart.points)} x {signals.shape[1]}: {taken:.0f} s, {peak:.1f} GB")


if __name__ == "__main__":
    with threadpool_limits(1):
        large() if "--large" in sys.argv else usual()
