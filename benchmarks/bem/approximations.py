"""What coarse meshes, open socks, bad leads and dipoles near a surface cost, as relative errors.

python benchmarks/bem/approximations.py [resolution|unmeasured|dipoles]
"""

import sys

import numpy as np
from layered_spheres import surface_potentials
from published import relative

import cardiuq as cq
from cardiuq.geometry.shapes import sphere


def resolution():
    def leads(fineness):
        body = cq.Phantom(fineness)
        torso, beat = body.torso.replace(electrodes=body.vest), body.beat(rate=100)
        sources = [
            (body.heart, beat["potentials"]),
            (cq.DoubleLayer(body.ventricles), beat["transmembrane"]),
            (cq.Dipoles(body.centre), np.eye(3)[None]),
        ]
        return [cq.forward_run(source, torso, given).potentials for source, given in sources]

    finest = leads(1.8)
    print("resolution: potentials, double layer, dipole")
    for fineness in (1, 0.5):
        print(fineness, *(f"{e:.1%}" for e in map(relative, leads(fineness), finest)))


def unmeasured():
    body = cq.Phantom()
    heart, torso = body.heart, cq.Torso(body.skin, body.vest)
    beat = body.beat(rate=100)["potentials"].values
    whole = cq.forward_run(heart, torso, beat).potentials
    heights, areas = heart.points @ body.septal_axis, heart.areas

    def show(what, run):
        print(f"{what}: {relative(run.potentials, whole):.1%}, trusted: {run.verdict.trusted}")

    for end, sign in ("base", 1), ("apex", -1):
        for share in (0.01, 0.03, 0.06, 0.1, 0.2):
            lost = sign * heights > np.quantile(sign * heights, 1 - share)
            kept = ~lost[heart.triangles].any(axis=1)
            sock = cq.Surface(heart.points, heart.triangles[kept], "mm")
            hole = areas[~kept].sum() / areas.sum()
            show(f"{hole:.0%} open at the {end}", cq.forward_run(sock, torso, beat))
            marked = cq.Recording(beat, bad=tuple(np.flatnonzero(lost)))
            show(f"{share:.0%} of leads bad at the {end}", cq.forward_run(heart, torso, marked))
    shuffled = np.random.default_rng(0).permutation(len(beat))
    for share in (0.1, 0.3, 0.45):
        marked = cq.Recording(beat, bad=tuple(shuffled[: int(share * len(beat))]))
        show(f"{share:.0%} of leads bad at random", cq.forward_run(heart, torso, marked))


def dipoles():
    skin, organ = sphere(100, 3), sphere(50, 3)
    torso = cq.Torso(skin, organs=[(organ, 0.6)])
    edge = np.linalg.norm(np.diff(organ.points[organ.edges], axis=1), axis=2).mean()
    directions = np.random.default_rng(0).normal(size=(8, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    for share in (1, 0.5, 0.4, 0.33, 0.2, 0.1, 0.02):
        places = (50 - share * edge) * directions
        found = cq.transfer_matrix(cq.Dipoles(places), torso).values.swapaxes(0, 1)
        exact = [
            1e3 * surface_potentials(skin.points / 1e3, place / 1e3, 0.05, (0.6, 0.2))
            for place in places
        ]
        print(f"{share} edges from a surface: at worst {max(map(relative, found, exact)):.1%}")


if __name__ == "__main__":
    for name in sys.argv[1:] or ("resolution", "unmeasured", "dipoles"):
        globals()[name]()
