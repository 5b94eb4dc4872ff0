"""The boundary elements against measured leads and published transfer matrices.

python benchmarks/bem/published.py DATA/ecgi
"""

import sys
from pathlib import Path

import numpy as np
from scipy.io import loadmat

import cardiuq as cq


def relative(found, expected):
    return float(np.linalg.norm(found - expected) / np.linalg.norm(expected))


def tank(ecgi):
    """The forward run of the QRS, and the leads that were measured with it."""
    arrays = np.load(ecgi / "utah-cage-tank-2002/cage_tank.npz")
    cage, skin = (
        cq.Surface(arrays[f"{name}_vertices"], arrays[f"{name}_faces"], "mm")
        for name in ("cage", "tank")
    )
    source, measured = (arrays[f"{name}_potentials"][:, 75:160] for name in ("cage", "tank"))
    torso = cq.Torso(skin, arrays["tank_electrode_vertex"])
    return cq.forward_run(cage, torso, source, measured=measured), measured


def pulse(ecgi):
    """Relative differences from the published matrices, and between those two, on a paced beat."""
    folder = ecgi / "utah-paced-sock-490"

    def read(name, variable):
        return loadmat(folder / f"{name}.mat", simplify_cells=True)[variable]

    heart, skin, lungs = (
        cq.read_surface(next(folder.glob(f"{name}*")), "mm") for name in ("epi", "tank", "lungs")
    )
    beat = read("beats/qrs_8oct02_31", "ep")["potvals"]
    ordered = beat[read("newnode_order_3", "node_order") - 1]
    electrodes = read("selected_leads", "leads_from_771") - 1
    found, published = [], []
    for name, organs in [("HT", None), ("HLT", {"lungs": (lungs, 0.05)})]:
        leads = read(f"AlreadyReordered_{name}__", f"Trf_{name}_coarse") @ ordered
        published.append(leads - leads.mean(axis=0))
        torso = cq.Torso(skin, electrodes, organs)
        found.append(cq.transfer_matrix(heart, torso, "mean").values @ beat)
    without, with_lungs = map(relative, found, published)
    return {"without lungs": without, "with lungs": with_lungs, "lungs": relative(*published)}


def ecgsim(ecgi):
    """The correlation with ECGSIM's double layer, whose lungs are not published with it."""
    folder = ecgi / "ecgsim-normal-male"
    heart, thorax = (cq.read_surface(folder / f"{name}.tri", "m") for name in ("heart", "thorax"))
    blood = [
        (cq.Surface(heart.points, cavity, "mm"), 0.6)
        for cavity in (heart.triangles[:98], heart.triangles[98:213])
    ]
    excited = np.tanh((np.arange(100) - loadmat(folder / "depol.mat")["depol"].reshape(-1, 1)) / 4)
    transfer = cq.transfer_matrix(cq.DoubleLayer(heart), cq.Torso(thorax, organs=blood), "mean")
    published = loadmat(folder / "wct.mat")["A"] @ excited
    published -= published.mean(axis=0)
    return np.corrcoef((transfer.values @ excited).ravel(), published.ravel())[0, 1]


if __name__ == "__main__":
    data = Path(sys.argv[1])
    print("Utah tank:", tank(data)[0].verdict.reasons[0])
    print("PULSE:", {name: f"{value:.1%}" for name, value in pulse(data).items()})
    print(f"ECGSIM: correlation {ecgsim(data):.3f}")
