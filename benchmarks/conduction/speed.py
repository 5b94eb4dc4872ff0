"""Both solvers beside their peers, in processor time on one thread.

    python benchmarks/conduction/speed.py PEER_PYTHON ../shared/data/personalise/oxford-dti004

PEER_PYTHON is the interpreter of an environment with peers.txt. It runs this file too.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from time import process_time

os.environ.update(NUMBA_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")

import numpy as np

CELLS, SPACING, STEP, DURATION = 100, 0.25, 0.02, 10  # voxels, mm, ms, ms
ALONG, ACROSS, FIBRE = 1000, 250, np.array([1, 2, 3]) / 14**0.5
STIMULATED, TIMED_FROM = 8, 6  # layers of voxels, and ms
SPEEDS, ORIGIN = (0.65, 0.3), 7000  # mm/ms, and a node


def oxford(folder):
    points, cells, fibres = (
        np.loadtxt(Path(folder) / f"{name}.csv", delimiter=",")
        for name in ("DTI004_coarse_xyz", "derived_tetra_0based", "DTI004_coarse_nodefield_fibre")
    )
    used, cells = np.unique(cells.astype(int), return_inverse=True)
    cells = cells.reshape(-1, 4)  # the peers have NumPy 1
    fibres = fibres[used][cells[:, 0]]
    return 10 * points[used], cells, fibres / np.linalg.norm(fibres, axis=1, keepdims=True)


def peers(folder, results):
    import finitewave as fw
    from fimpy.solver import create_fim_solver

    points, cells, fibres = oxford(folder)
    along, across = np.square(SPEEDS)
    tensors = across * np.eye(3) + (along - across) * fibres[:, :, None] * fibres[:, None]
    start = process_time()
    arrival = create_fim_solver(points, cells, tensors).comp_fim(np.array([ORIGIN]), np.zeros(1))
    eikonal = process_time() - start

    model, shape = fw.MitchellSchaeffer(), (CELLS + 2,) * 3  # its outer voxels are empty
    model.cardiac_tissue, model.stencil = fw.CardiacTissue(shape), None
    model.cardiac_tissue.fibers = np.broadcast_to(FIBRE, (*shape, 3)).copy()
    model.stencil = model.select_stencil(model.cardiac_tissue)
    model.stencil.D_ac, model.D_model = ACROSS / ALONG, ALONG / 1000
    model.dt, model.dr, model.prog_bar, model.t_max = STEP, SPACING, False, TIMED_FROM
    model.initialize()
    model.u[1 : STIMULATED + 1, 1:-1, 1:-1] = 1
    fronts = []
    for model.t_max in (TIMED_FROM, DURATION):
        start, first = process_time(), model.step
        model.run(initialize=False)
        rate = CELLS**3 * (model.step - first) / (process_time() - start)
        line = model.u[:, CELLS // 2, CELLS // 2]
        k = np.flatnonzero(line > 0.5)[-1]
        fronts.append((SPACING * (k + (line[k] - 0.5) / (line[k] - line[k + 1])), model.t))
    speed = np.divide(*np.subtract(*fronts))
    np.savez(results, arrival=arrival, eikonal=eikonal, rate=rate, speed=speed)


def compare(python, folder):
    from cardiuq.physics.eikonal import Eikonal
    from cardiuq.physics.monodomain import Cell, Monodomain, Stimulus

    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run([python, __file__, "--peers", folder, f"{scratch}/peers.npz"], check=True)
        theirs = dict(np.load(f"{scratch}/peers.npz"))
    points, cells, fibres = oxford(folder)
    for _ in range(2):  # the first loads the compiled code
        start = process_time()
        solver = Eikonal(points, cells)
        arrival = solver.solve(solver.edge_times(SPEEDS[0], fibres, SPEEDS[1]), ORIGIN)
        seconds = process_time() - start
    print(
        f"Eikonal with its set-up: {seconds:.3f} s, fim-python {theirs['eikonal']:.1f} s, ratio "
        f"{theirs['eikonal'] / seconds:.0f}. Of {arrival.max():.0f} ms, they differ by at most "
        f"{abs(arrival - theirs['arrival']).max():.3f}."
    )
    tissue = Monodomain(np.ones((CELLS,) * 3, bool), SPACING, ALONG, ACROSS, FIBRE)
    assert tissue.steps_per_ms == round(1 / STEP)
    for duration in (1, DURATION):
        start = process_time()
        wave = tissue.run([Stimulus(np.arange(STIMULATED * CELLS**2))], duration)
        rate = CELLS**3 * duration / STEP / (process_time() - start)
    line = wave.activation.reshape((CELLS,) * 3)[:, CELLS // 2, CELLS // 2]
    timed = np.flatnonzero((line >= TIMED_FROM) & (line <= DURATION))
    exact = Cell().speed(ACROSS + (ALONG - ACROSS) * FIBRE[0] ** 2)
    print(
        f"Monodomain: {rate / 1e6:.0f} million node updates a second, finitewave "
        f"{theirs['rate'] / 1e6:.0f}, ratio {rate / theirs['rate']:.1f}. The wave's speed errs "
        f"by {SPACING / np.polyfit(timed, line[timed], 1)[0] / exact - 1:+.1%}, and theirs by "
        f"{theirs['speed'] / exact - 1:+.1%}."
    )


if __name__ == "__main__":
    peers(*sys.argv[2:]) if sys.argv[1] == "--peers" else compare(*sys.argv[1:])
