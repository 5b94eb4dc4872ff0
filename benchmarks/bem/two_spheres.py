"""Dipoles within two spheres: time and error against OpenMEEG, and the memory of 10,000 nodes.

python -m venv .venv-openmeeg && .venv-openmeeg/bin/pip install -r benchmarks/bem/peers.txt
python benchmarks/bem/two_spheres.py .venv-openmeeg/bin/python
"""

import argparse
import resource
import subprocess
import tempfile
from pathlib import Path
from time import perf_counter, process_time

import numpy as np
from layered_spheres import surface_potentials

import cardiuq as cq
from cardiuq.geometry.shapes import loft, sphere

INNER, OUTER = 0.05, 0.1  # m
ECCENTRICITIES = np.array([0.1, 0.3, 0.5, 0.7, 0.8, 0.9])
DIPOLES = INNER * np.outer(ECCENTRICITIES, [0.48, 0.6, 0.64])


def ours(unit, conductivities):
    """Wall and CPU seconds from bare arrays, with every check, and the transfer matrix in V."""
    start = np.array([perf_counter(), process_time()])
    inner, outer = (cq.Surface(r * unit.points, unit.triangles, "m") for r in (INNER, OUTER))
    torso = cq.Torso(outer, organs=[(inner, conductivities[0])], conductivity=conductivities[1])
    transfer = cq.transfer_matrix(cq.Dipoles(DIPOLES, "m"), torso)
    return [perf_counter(), process_time()] - start, transfer.values / 1e3


def peer(python, unit, conductivities):
    with tempfile.TemporaryDirectory() as folder:
        problem, answer = Path(folder, "problem.npz"), Path(folder, "answer.npz")
        np.savez(
            problem,
            inner=INNER * unit.points,
            outer=OUTER * unit.points,
            triangles=unit.triangles,
            conductivities=conductivities,
            dipoles=DIPOLES,
        )
        script = Path(__file__).with_name("openmeeg_peer.py")
        subprocess.run([python, script, problem, answer], check=True, stdout=subprocess.DEVNULL)
        with np.load(answer) as result:
            return result["seconds"], result["volts"].reshape(len(unit.points), -1, 3)


def show(name, seconds, volts, unit, conductivities):
    """Print the relative error of each dipole, and of all, against the mean of the nodes."""
    exact = np.stack(
        [surface_potentials(OUTER * unit.points, at, INNER, conductivities) for at in DIPOLES], 1
    )
    wrong, whole = (np.var(values, axis=0).sum(axis=1) for values in (volts - exact, exact))
    each = " ".join(f"{error:.2%}" for error in np.sqrt(wrong / whole))
    times = "{:8.3f} s wall {:8.3f} s CPU".format(*seconds)
    print(f"  {name:9}{times}  error {np.sqrt(wrong.sum() / whole.sum()):.3%}  ({each})")


def compare(python, subdivisions, conductivities):
    unit = sphere(1, subdivisions)
    print(f"2 x {len(unit.points)} nodes, {conductivities} S/m, eccentricities {ECCENTRICITIES}")
    times, results = zip(*(ours(unit, conductivities) for _ in range(5)), strict=True)
    median = np.median(times, axis=0)
    show("cardiuq", median, results[0], unit, conductivities)
    seconds, volts = peer(python, unit, conductivities)
    show("OpenMEEG", seconds, volts, unit, conductivities)
    print("  cardiuq is {:.0f} times as fast ({:.0f} by CPU time)".format(*seconds / median))


def large():
    def ball(level, angle):
        ring = np.sin(np.pi * level)
        return ring * np.cos(angle), ring * np.sin(angle), -np.cos(np.pi * level)

    unit, conductivities = loft(ball, 0.0538)[0], (0.6, 0.2)
    print(f"2 x {len(unit.points)} nodes")
    show("cardiuq", *ours(unit, conductivities), unit, conductivities)
    print(f"  peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9:.2f} GB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", help="the Python that has OpenMEEG")
    sizes = ["642", "2562", "10000"]
    parser.add_argument("--sizes", nargs="+", choices=sizes, default=sizes)
    options = parser.parse_args()
    if "642" in options.sizes:
        compare(options.peer, 3, (0.6, 0.2))
        compare(options.peer, 3, (0.05, 0.2))
    if "2562" in options.sizes:
        compare(options.peer, 4, (0.6, 0.2))
    if "10000" in options.sizes:
        large()
