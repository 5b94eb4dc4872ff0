"""Convergence on spheres, agreement with boundary elements, and the Utah study's indices."""

import argparse

import numpy as np
from anew import Anew
from cases import UTAH_STUDY, utah

import cardiuq as cq
from cardiuq.cli.study_file import read_study
from cardiuq.geometry.meshing import mesh_volume
from cardiuq.geometry.phantom import Phantom
from cardiuq.geometry.shapes import sphere
from cardiuq.geometry.volume_phantom import layered_spheres, phantom_volume
from cardiuq.geometry.volume_torso import VolumeTorso
from cardiuq.physics.sources import Dipoles, DoubleLayer


def relative(found, expected):
    return f"{np.linalg.norm(found - expected) / np.linalg.norm(expected):.3%}"


def spheres():
    print("cells, tetrahedra; errors for two layers, swapped, a central dipole, a double layer")
    for cells in (12, 24, 48):
        volume = layered_spheres((100, 75, 50), cells)
        heart, errors = volume.surface(2), []
        for source, signals, conductivity, gain in [
            (heart, heart.points[:, 2] / 50, {0: 0.2, 1: 0.05}, 0.363432),
            (heart, heart.points[:, 2] / 50, {0: 0.05, 1: 0.2}, 0.716616),
            (Dipoles([0, 0, 0]), [0, 0, 1e-6], 0.2, 0.119366),
            (DoubleLayer(heart), heart.points[:, 2] / 50, 0.2, -0.1),
        ]:
            torso = VolumeTorso(volume, sphere(100, 2).points, conductivity)
            found = cq.models.conductivity(source, torso, signals, reference=None)()
            errors.append(relative(found.values[:, 0], gain * sphere(1, 2).points[:, 2]))
        print(cells, len(volume.labels), *errors)


def phantom():
    print("FEM against BEM: heart potentials, a dipole, the double layer")
    body = Phantom()
    beat = body.beat()
    sources = [
        (body.heart, beat["potentials"].values),
        (Dipoles(body.centre), np.eye(3)[None]),
        (DoubleLayer(body.ventricles), beat["transmembrane"].values),
    ]

    def ecgs(torso):
        return [cq.models.conductivity(source, torso, values)() for source, values in sources]

    expected = ecgs(body.torso.replace(electrodes=body.vest))
    for volume in (
        phantom_volume(body),
        mesh_volume(body.heart, body.torso),
    ):
        found = ecgs(VolumeTorso(volume, body.vest))
        print(len(volume.labels), "tetrahedra", *map(relative, found, expected))


def indices():
    case, model = utah(), read_study(UTAH_STUDY).build_model()
    study = cq.propagate(model, dict.fromkeys(case.scale, (0.5, 1.5)))
    peer = Anew(case.torso, case.heart_tissues, case.heart, case.beat.values)
    nodes, weights = np.polynomial.legendre.leggauss(7)
    factors, weights = 1 + nodes / 2, weights / 2
    samples = [case.factors({"lungs": a, "torso": b}) for a in factors for b in factors]
    runs = np.reshape([peer(sample, direct=True) for sample in samples], (7, 7, *study.mean.shape))
    runs -= np.einsum("a,b,ab...", weights, weights, runs)
    variance = np.einsum("a,b,ab...", weights, weights, runs**2)
    print(f"Utah: {study.n_runs} runs. {study.verdict}")
    for name, given in ("lungs", runs), ("torso", runs.swapaxes(0, 1)):
        main = np.einsum("a,a...", weights, np.einsum("b,ab...->a...", weights, given) ** 2)
        gaps = abs(study.first_order.sel(parameter=name).values - main / variance)
        pooled = study.pooled("time").first_order.sel(parameter=name).values
        print(
            f"{name}: first-order index off by at most {np.nanmax(gaps):.1e} at any lead and "
            f"instant ({np.isnan(gaps).sum()} blank), and by "
            f"{abs(pooled - main.sum(1) / variance.sum(1)).max():.1e} over the beat, where it "
            f"ranges from {pooled.min():.2f} to {pooled.max():.2f}"
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (spheres, phantom, indices)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parts[parser.parse_args().part]()
