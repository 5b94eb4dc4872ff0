"""How closely a phantom heart that is misplaced by 20 mm and 15° is found again.

The leads are simulated on finer meshes, with 30 dB of noise. The learned prior has 24 beats from
random sites.
"""

import numpy as np
from cases import noisy
from scipy.spatial.transform import Rotation

import cardiuq as cq
from cardiuq.geometry.phantom import Phantom
from cardiuq.geometry.pose import HeartFrame, Pose
from cardiuq.reconstruction.methods import Learned

fine, coarse, rng = Phantom(1.2), Phantom(0.8), np.random.default_rng(0)
matrix = cq.transfer_matrix(fine.heart, fine.torso.replace(electrodes=fine.vest)).values
torso, frame = coarse.torso.replace(electrodes=fine.vest), HeartFrame.of(coarse.heart)
sites = rng.choice(len(coarse.heart.points), 24, replace=False)
learned = Learned([coarse.beat(int(site), 250)["potentials"] for site in sites])

for site in fine.sites:
    signals = noisy(matrix @ fine.beat(site, 500)["potentials"].values, 0)
    shift, turn = rng.standard_normal((2, 3))
    turn *= np.radians(15) / Rotation.from_matrix(frame.rotation(Pose(0, 0, 0, *turn))).magnitude()
    wrong = Pose(*20 * shift / np.linalg.norm(shift), *turn)
    heart = coarse.heart.moved(frame.move(coarse.heart.points, wrong))
    for name, prior in [("default", None), ("learned", learned)]:
        geometry = cq.reconstruct(signals, heart, torso, 500, prior=prior).geometry
        found = Pose(*geometry["estimate"][:6])
        left = Rotation.from_matrix(HeartFrame.of(heart).rotation(found) @ frame.rotation(wrong))
        print(
            f"{site:<11}{name}: {np.linalg.norm(np.add(found[:3], wrong[:3])):4.1f} mm and "
            f"{np.degrees(left.magnitude()):4.1f}° off; moved: {geometry['used'][:3].any()}",
            flush=True,
        )
