"""How closely a phantom heart that is misplaced by 20 mm and 15° is found again.

The leads are simulated on finer meshes, with 30 dB of noise.
"""

import numpy as np
from cases import noisy
from scipy.spatial.transform import Rotation

import cardiuq as cq
from cardiuq.geometry.phantom import Phantom
from cardiuq.geometry.pose import HeartFrame, Pose
from cardiuq.reconstruction.methods import Likelihood

fine, coarse, rng = Phantom(1.2), Phantom(0.8), np.random.default_rng(0)
matrix = cq.transfer_matrix(fine.heart, fine.torso.replace(electrodes=fine.vest)).values
torso, frame = coarse.torso.replace(electrodes=fine.vest), HeartFrame.of(coarse.heart)

for site in fine.sites:
    signals = noisy(matrix @ fine.beat(site, 500)["potentials"].values, 0)
    shift, turn = rng.standard_normal((2, 3))
    turn *= np.radians(15) / Rotation.from_matrix(frame.rotation(Pose(0, 0, 0, *turn))).magnitude()
    wrong = Pose(*20 * shift / np.linalg.norm(shift), *turn)
    heart = coarse.heart.moved(frame.move(coarse.heart.points, wrong))
    images = [
        cq.reconstruct(signals, heart, torso, 500, prior="adaptive", likelihood=each)
        for each in (None, Likelihood(shift=0, turn=0, conductivity=0))
    ]
    truth, geometry = coarse.beat(site, 500)["potentials"], images[0].geometry[:3]
    held = (geometry["lower"] < -np.array(wrong[:3])) & (-np.array(wrong[:3]) < geometry["upper"])
    errors = [image.score(truth)["error"] for image in images]
    print(
        f"{site:<11}{np.linalg.norm(geometry['estimate'] + np.array(wrong[:3])):4.1f} mm off; "
        f"{held.sum()} of 3 in their intervals; moved: {geometry['used'].any()}; "
        f"error {errors[0]:.2f}, and {errors[1]:.2f} uncorrected",
        flush=True,
    )
