"""Errors against closed forms on concentric spheres, and their order in the edge length.

python benchmarks/bem/convergence.py
"""

import numpy as np
from layered_spheres import surface_potentials

import cardiuq as cq
from cardiuq.geometry.shapes import sphere


def potentials(level, inner, outer, gain):
    heart, skin = sphere(1, level), sphere(2, level)
    organs = [(sphere(1.5, level), inner)] if inner != outer else None
    transfer = cq.transfer_matrix(heart, cq.Torso(skin, organs=organs, conductivity=outer))
    return transfer.values @ heart.points[:, 2], gain * skin.points[:, 2] / 2


def double_layer(level, muscle):
    heart, skin = sphere(1, level), sphere(2, level)
    organs = [(heart, muscle)] if muscle != 0.2 else None
    transfer = cq.transfer_matrix(cq.DoubleLayer(heart), cq.Torso(skin, organs=organs))
    gain = -0.06 / (1.25 * muscle + 0.35)
    return transfer.values @ heart.points[:, 2], gain * skin.points[:, 2] / 2


def dipole(level):
    skin, position = sphere(100, level), np.array([12, 15, 16])
    torso = cq.Torso(skin, organs=[(sphere(50, level), 0.6)])
    exact = 1e3 * surface_potentials(skin.points / 1e3, position / 1e3, 0.05, (0.6, 0.2))
    return cq.transfer_matrix(cq.Dipoles(position), torso).values[:, 0], exact


CASES = {
    "potentials, homogeneous": lambda level: potentials(level, 0.2, 0.2, 0.6),
    "potentials, 0.05 within 0.2": lambda level: potentials(level, 0.05, 0.2, 0.363432),
    "potentials, 0.2 within 0.05": lambda level: potentials(level, 0.2, 0.05, 0.716616),
    "double layer, homogeneous": lambda level: double_layer(level, 0.2),
    "double layer on 0.6 within 0.2": lambda level: double_layer(level, 0.6),
    "dipole in 0.6 within 0.2": dipole,
}

if __name__ == "__main__":
    print(f"{'nodes a sphere':32}     162     642    2562  order")
    for name, case in CASES.items():
        pairs = map(case, (2, 3, 4))
        errors = [np.linalg.norm(found - exact) / np.linalg.norm(exact) for found, exact in pairs]
        columns = "".join(f"{error:8.3%}" for error in errors)
        print(f"{name:32}{columns}{np.log2(errors[1] / errors[2]):7.2f}", flush=True)
