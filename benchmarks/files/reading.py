"""Reading time beside other libraries, and how often each accepts a truncated file.

Usage: python benchmarks/files/reading.py [SUBDIVISIONS]   (6 gives 81,920 triangles)
"""

import contextlib
import io
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import meshio
import numpy as np
import pandas as pd
import trimesh
from scipy.io import loadmat, savemat

import cardiuq as cq
from cardiuq.geometry.shapes import sphere

MESHES = {
    "text.stl": ("stl", False),
    "binary.stl": ("stl", True),
    "text.ply": ("ply", False),
    "binary.ply": ("ply", True),
    "text.vtk": ("vtk42", False),
    "binary.vtk": ("vtk42", True),
    "binary.vtu": ("vtu", True),
    "text-2.2.msh": ("gmsh22", False),
    "text-4.1.msh": ("gmsh", False),
    "binary-4.1.msh": ("gmsh", True),
}
CUTS = np.linspace(0.3, 0.97, 20)


@contextlib.contextmanager
def quiet():
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        yield


def milliseconds(read, path):
    """The least CPU time of three readings."""
    times = []
    for _ in range(3):
        start = time.process_time()
        read(path)
        times.append(time.process_time() - start)
    return f"{1000 * min(times):.0f} ms"


def mesh_readers(path):
    """Each gives the triangles."""
    kind = "gmsh" if path.suffix == ".msh" else None
    readers = {
        "cardiuq": lambda file: cq.read_surface(file).triangles,
        "meshio": lambda file: meshio.read(file, kind).cells[0].data,
    }
    if path.suffix in (".stl", ".ply"):
        readers["trimesh"] = lambda file: trimesh.load_mesh(file, process="stl" in file.name).faces
    return readers


def write_mesh(path, subdivisions):
    surface, (kind, binary) = sphere(100, subdivisions), MESHES[path.name]
    cells = [("triangle", surface.triangles.astype("i4"))]
    meshio.write(path, meshio.Mesh(surface.points, cells), kind, binary=binary)


def accepted_cuts(read, path):
    whole, cut, count = path.read_bytes(), path.with_stem("cut"), 0
    for share in CUTS:
        cut.write_bytes(whole[: int(share * len(whole))])
        with contextlib.suppress(Exception, SystemExit):
            count += len(read(cut)) > 0
    return count


def meshes(folder, subdivisions):
    for name in MESHES:
        path, readers = folder / name, mesh_readers(folder / name)
        with quiet():
            write_mesh(path, 2)
            cuts = {who: accepted_cuts(read, path) for who, read in readers.items()}
            write_mesh(path, subdivisions)
            times = {who: milliseconds(read, path) for who, read in readers.items()}
        print(name, times, f"accepted of {len(CUTS)} truncated:", cuts, flush=True)


def arrays(folder, rows):
    values = np.random.default_rng(0).normal(size=(rows, 12))
    frame = pd.DataFrame(values, columns=[f"lead {n}" for n in range(12)])
    frame.to_csv(folder / "a.csv", index=False)
    frame.to_csv(folder / "commas.csv", index=False, sep=";", decimal=",")
    savemat(folder / "a.mat", {"ts": {"potvals": values.T}}, do_compression=True)
    peers = {
        "a.csv": {"pandas": pd.read_csv},
        "commas.csv": {"pandas": partial(pd.read_csv, sep=";", decimal=",")},
        "a.mat": {"scipy": loadmat},
    }
    for name, readers in peers.items():
        readers = {"cardiuq": cq.read_recording} | readers
        print(name, {who: milliseconds(read, folder / name) for who, read in readers.items()})


if __name__ == "__main__":
    size = int(sys.argv[1]) if sys.argv[1:] else 6
    with tempfile.TemporaryDirectory() as scratch:
        print(f"{20 * 4**size:,} triangles; 12 leads x {8 * 4**size:,} samples")
        meshes(Path(scratch), size)
        arrays(Path(scratch), 8 * 4**size)
