"""VI and NUTS on the cage: samplers.py [EVERY], with one instant in EVERY of the QRS.

Under a Gaussian prior they are compared with the exact posterior. Under total variation, MAP and VI
are compared with NUTS. Distances are RMS, in sds of the reference.
"""

import sys
from time import process_time

import numpy as np
import pandas as pd
from cases import cage

import cardiuq as cq
from cardiuq.reconstruction.methods import Nuts

if __name__ == "__main__":
    case, every = cage()[0], int(sys.argv[1]) if sys.argv[1:] else 43
    signals, truth = (each[:, every // 2 :: every] for each in (case.signals, case.truth))
    matrix, nuts = cq.transfer_matrix(case.heart, case.torso), Nuts(2, 100, 200)
    for prior, inferences in [("tikhonov-1", ["exact", "vi", nuts]), ("tv", [nuts, "vi", "map"])]:
        rows, reference = {}, None
        for inference in inferences:
            start, method = process_time(), {"prior": prior, "inference": inference}
            image = cq.reconstruct(signals, case.heart, matrix, 1000 / every, **method)
            reference = image if reference is None else reference
            rows[getattr(inference, "name", inference)] = {
                "seconds": process_time() - start,
                "distance": float(np.mean(((image.mean - reference.mean) / reference.std) ** 2))
                ** 0.5,
                "sd_ratio": float(np.median(image.std / reference.std)),
                **{key: image.score(truth)[key] for key in ("correlation", "error", "coverage")},
                **{key: image.info.get(key) for key in ("r_hat", "ess", "divergences")},
                "trusted": image.verdict.trusted,
            }
        print(f"\n{prior}\n{pd.DataFrame(rows).T.infer_objects().round(3).to_string()}", flush=True)
