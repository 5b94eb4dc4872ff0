"""Recordings with known heart potentials."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.io import loadmat
from scipy.special import expit

import cardiuq as cq
from cardiuq.geometry.integrals import solid_angles
from cardiuq.geometry.phantom import Phantom
from cardiuq.geometry.pose import HeartFrame, Pose

DATA = Path(__file__).resolve().parents[3] / "shared" / "data" / "ecgi"


@dataclass
class Case:
    name: str
    signals: np.ndarray
    heart: cq.Surface | cq.DoubleLayer
    torso: cq.Torso
    truth: np.ndarray
    """Bad leads are NaN."""
    site: int | None = None
    matrix: np.ndarray | None = None
    """The publisher's, without lungs."""


def noisy(signals, seed, decibels=30):
    size = np.sqrt(np.mean(signals**2)) * 10 ** (-decibels / 20)
    return signals + size * np.random.default_rng(seed).standard_normal(signals.shape)


def tank(name, arrays, signals, truth, bad):
    heart = cq.Surface(arrays[f"{name}_vertices"], arrays[f"{name}_faces"], "mm")
    skin = cq.Surface(arrays["tank_vertices"], arrays["tank_faces"], "mm")
    truth = truth.astype(float)
    truth[bad] = np.nan
    return [Case(name, signals, heart, cq.Torso(skin, arrays["tank_electrode_vertex"]), truth)]


def cage():
    arrays = np.load(DATA / "utah-cage-tank-2002/cage_tank.npz")
    signals, truth = (arrays[f"{part}_potentials"][:, 75:160] for part in ("tank", "cage"))
    return tank("cage", arrays, signals, truth, [52])


def sock():
    arrays = np.load(DATA / "utah-sock-tank-1997/sock_tank.npz")
    qrs = arrays["potvals"][:, 160:195] / 1000
    signals, truth = qrs[arrays["tank_channels"]], qrs[arrays["sock_channels"]]
    return tank("sock", arrays, signals, truth, [95, 115])


def paced(seed=0):
    """Measured on the heart. The leads are simulated with the publisher's lungs and with noise."""
    folder = DATA / "utah-paced-sock-490"

    def read(name):
        content = loadmat(folder / name, simplify_cells=True)
        return next(value for key, value in content.items() if not key.startswith("__"))

    heart, skin = (
        cq.Surface(mesh["pts"], mesh["fac"] - 1, "mm")
        for mesh in map(
            read, ["epigeom490sock_closed_aligned_shifted.mat", "tank771_closed2_outw_struct.mat"]
        )
    )
    torso = cq.Torso(skin, read("selected_leads.mat").astype(int) - 1)
    columns = np.argsort(read("newnode_order_3.mat"))
    lungs, plain = (read(f"AlreadyReordered_{kind}__.mat")[:, columns] for kind in ("HLT", "HT"))
    cases = []
    for number, path in enumerate(sorted(folder.glob("beats/*.mat"))):
        beat = read(path)
        truth = beat["potvals"].astype(float)
        signals = noisy(lungs @ truth, [seed, number])
        truth[np.array(beat["badleads"], int) - 1] = np.nan
        cases.append(Case(path.stem, signals, heart, torso, truth, int(beat["pacing"]) - 1, plain))
    return cases


def phantom(seed=0):
    """Simulated on finer meshes with lungs, and inverted without them."""
    fine, coarse = Phantom(1.3), Phantom()
    matrix = cq.transfer_matrix(fine.heart, fine.torso.replace(electrodes=fine.vest)).values
    torso, cases = cq.Torso(coarse.skin, coarse.vest), []
    for number, site in enumerate(fine.sites):
        source, beat = fine.beat(site), coarse.beat(site)
        qrs = slice(5, int(beat.qrs_end))
        signals = noisy(matrix @ source["potentials"].values[:, qrs], [seed, number])
        truth = beat["potentials"].values[:, qrs]
        cases.append(Case(site, signals, coarse.heart, torso, truth, beat.origin))
    return cases


def unseen(seed=0):
    """Another dog's whole beat, on which nothing was tuned. The heart is 5 mm and 5° off."""
    folder = DATA / "utah-heart-position"
    heart = cq.read_surface(folder / "capped_sock.mat", units="mm")
    skin = cq.read_surface(folder / "Full_tank_771.mat", units="mm")
    truth = cq.read_recording(folder / "Run0001-cappedsock.mat", leads=328).signals
    torso = cq.Torso(skin, np.arange(0, 771, 4))
    moved = heart.moved(HeartFrame.of(heart).move(heart.points, Pose(3, -3, 3, 3, -3, 3)))
    signals = noisy(cq.transfer_matrix(moved, torso).values @ truth, seed)
    return [Case("unseen", signals, heart, torso, truth)]


def irregular(seed=0):
    """Phantom beats with two origins, or with a patch 50 mm wide that is reached 35 ms late."""
    fine, coarse = Phantom(1.3), Phantom(0.8)
    muscle, sites = fine.ventricles, fine.sites
    matrix = cq.transfer_matrix(fine.heart, fine.torso.replace(electrodes=fine.vest)).values
    upstrokes = {
        site: np.diff(fine.beat(site)["transmembrane"].values).argmax(axis=1) for site in sites
    }
    beats = {
        f"{one} and {other}": np.minimum(upstrokes[one], upstrokes[other] + 5)
        for one, other in [("left_wall", "right_wall"), ("anterior", "posterior")]
    }
    for origin, patch in [("left_wall", "anterior"), ("right_wall", "posterior")]:
        late = np.linalg.norm(muscle.points - sites[patch], axis=1) < 25
        beats[f"{origin}, {patch} blocked"] = upstrokes[origin] + 35 * late
    torso, cases = cq.Torso(coarse.skin, fine.vest), []
    for number, (name, times) in enumerate(beats.items()):
        excited = expit((np.arange(5, times.max() + 8) - times[:, None]) / 1.5)
        source, truth = (
            40 * solid_angles(muscle, each.heart.points) @ excited for each in (fine, coarse)
        )
        cases.append(Case(name, noisy(matrix @ source, [seed, number]), coarse.heart, torso, truth))
    return cases


def ecgsim(seed=0):
    """Sinus rhythm as a double layer. The leads are the publisher's, whose lungs we lack."""
    folder = DATA / "ecgsim-normal-male"
    heart, thorax = (cq.read_surface(folder / f"{name}.tri", "m") for name in ("heart", "thorax"))
    cavities = heart.triangles[:98], heart.triangles[98:213]
    torso = cq.Torso(thorax, organs=[(cq.Surface(heart.points, c, "mm"), 0.6) for c in cavities])
    times = loadmat(folder / "depol.mat")["depol"].reshape(-1, 1)
    truth = 100 * expit((np.arange(100) - times) / 2)
    signals = noisy(loadmat(folder / "bsp.mat")["bsp"][:, :100], seed)
    return [Case("ecgsim", signals, cq.DoubleLayer(heart), torso, truth)]


SETS = {each.__name__: each for each in (cage, sock, paced, phantom, irregular, unseen, ecgsim)}
