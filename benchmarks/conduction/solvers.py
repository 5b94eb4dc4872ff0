"""Convergence of both solvers, and their agreement on the phantom's heart.

python benchmarks/conduction/solvers.py [blocks heart]
"""

import sys
import time

import numpy as np

import cardiuq as cq
from cardiuq.geometry.lattice import cut_lattice
from cardiuq.geometry.phantom import Phantom
from cardiuq.models.conduction import measure
from cardiuq.physics.eikonal import Eikonal
from cardiuq.physics.monodomain import Cell, Monodomain, Stimulus


def plane_speed(spacing, along, across, fibre):
    count = round(30 * Cell().front_width(along if fibre[0] else across) / spacing)
    strand = Monodomain(np.ones((count, 1, 1), bool), spacing, along, across, fibre)
    times = strand.run([Stimulus(np.arange(count // 10 + 1))]).activation
    middle = np.arange(2 * count // 5, 3 * count // 4)
    return spacing / np.polyfit(middle, times[middle], 1)[0]


def blocks():
    for along in (250, 1000, 4000):
        for name, fibre, value in (("along", (1, 0, 0), along), ("across", (0, 1, 0), along / 4)):
            spacings = Cell().front_width(value) * np.array([2, 1, 0.5, 0.25, 0.125])
            ratios = [
                plane_speed(h, along, along / 4, fibre) / Cell().speed(value) for h in spacings
            ]
            print(
                f"Monodomain, {value:g} mm²/s {name}: speed over the formula's", np.round(ratios, 4)
            )
    fibre = np.array([1, 2, 0.5]) / np.linalg.norm([1, 2, 0.5])
    for cells in (10, 20, 40, 80):
        axes = [np.linspace(0, 20, cells + 1)] * 3
        points, tetrahedra, _ = cut_lattice(axes, [lambda at: np.full(len(at), -1.0)])
        along = points @ fibre
        exact = np.sqrt(along**2 + (np.square(points).sum(axis=1) - along**2).clip(0) / 0.5**2)
        solver = Eikonal(points, tetrahedra)
        errors = abs(solver.solve(solver.edge_times(1, fibre, 0.5), 0) - exact)
        print(
            f"Eikonal, {20 / cells} mm: mean error {errors.mean():.2f} ms, most {errors.max():.2f}"
        )


def heart():
    ventricles = cq.phantom_ventricles(size=1.5)
    for block, values in ((None, (600, 2000, 2000)), ("left", (1000, 1000, 2000))):
        model = cq.models.twelve_lead(ventricles, Phantom().ecg_electrodes, block=block)
        beats = []
        for solver in ("eikonal", "monodomain"):
            start = time.process_time()
            beats.append(model.variant(solver).beat(*values))
            features = measure(beats[-1].signals).features
            print(f"{block=} {values} {solver}: {features}, {time.process_time() - start:.1f} s")
        gaps = np.subtract(*(beat.activation[ventricles.surface_nodes] for beat in beats))
        length = min(beat.signals.shape[1] for beat in beats)
        likeness = np.corrcoef([beat.signals[:, :length].ravel() for beat in beats])[0, 1]
        print(f"  times differ by {gaps.mean():.1f} ± {gaps.std():.1f} ms; ECG r = {likeness:.3f}")


if __name__ == "__main__":
    for name in sys.argv[1:] or ("blocks", "heart"):
        {"blocks": blocks, "heart": heart}[name]()
