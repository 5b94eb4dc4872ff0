"""The time and size of a report, from one number to four million outputs."""

import tempfile
import time
from pathlib import Path

import numpy as np
import xarray as xr

import cardiuq as cq
from cardiuq.geometry.phantom import Phantom

PARAMETERS = dict.fromkeys("abcdef", (-1, 1))


def model_of(shape: tuple[int, ...], torso: xr.Dataset):
    patterns = np.random.default_rng(0).normal(size=(*shape, len(PARAMETERS)))
    dims = ("lead", "time")[2 - len(shape) :]

    def model(**values):
        return xr.DataArray(patterns @ list(values.values()), dims=dims)

    model.attachments = {"torso": torso}
    return model


skin = Phantom().skin
torso = skin.to_dataset().assign(lead_points=(("lead", "xyz"), skin.points))
leads = len(skin.points)
with tempfile.TemporaryDirectory() as folder:
    for shape in [(), (), (450,), (leads, 450), (leads, 4500)]:
        study = cq.propagate(model_of(shape, torso), PARAMETERS, order=1)
        start = time.process_time()
        path = study.report(Path(folder, "report.html"))
        taken = time.process_time() - start
        print(f"{shape!s:12} {taken:5.2f} s of CPU {path.stat().st_size / 1e6:5.1f} MB")
