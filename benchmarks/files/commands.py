"""CPU time of `cardiuq check` and `cardiuq export`, each as a new process, at several sizes."""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import cardiuq as cq
from cardiuq.geometry.shapes import sphere
from cardiuq.models.forward_run import forward_run

PROGRAM = Path(sys.executable).with_name("cardiuq")


def report(label, *arguments):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([PROGRAM, *arguments], check=True, capture_output=True, cwd=folder)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"{label}: {sum(after[:2]) - sum(before[:2]):.1f} s", flush=True)


with tempfile.TemporaryDirectory() as folder:
    for subdivisions in (3, 6):
        surface = sphere(100, subdivisions)
        np.savez(f"{folder}/a.npz", points=surface.points, triangles=surface.triangles)
        label = f"check, {len(surface.triangles):,} triangles"
        report(label + ", no picture", "check", "a.npz", "--no-picture")
        report(label, "check", "a.npz")
    heart, torso = sphere(40, 2), cq.Torso(sphere(150, 3))
    for samples in (300, 3000):
        beat = np.random.default_rng(0).normal(size=(len(heart.points), samples))
        forward_run(heart, torso, beat).save(f"{folder}/r.nc")
        for kind in ("csv", "mat", "vtu"):
            label = f"export {kind}, 642 leads x {samples:,} samples"
            report(label, "export", "r.nc", "--to", kind, "--force")
