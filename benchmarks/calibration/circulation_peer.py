"""A beat of the `circulation` package at its defaults. beat.py runs this in the peers' Python."""

import json
import logging
import tempfile
import time
from pathlib import Path

import numpy as np
from circulation.regazzoni2020 import Regazzoni2020
from scipy.integrate import solve_ivp

logging.disable()
with tempfile.TemporaryDirectory() as folder:
    model = Regazzoni2020(outdir=Path(folder))
    model.save_state = lambda: None  # writing files is no part of a beat
    model.solve(num_beats=8)
    start, times = model.state.copy(), []
    for _ in range(5):
        started = time.process_time()
        history = model.solve(num_beats=1, initial_state=start)
        times.append(time.process_time() - started)
volume = history["V_LV"][:-1]
exact = solve_ivp(
    lambda t, y: np.array(model.rhs(t, y)),
    (0, 1e-3 * len(volume)),
    start,
    "LSODA",
    1e-3 * np.arange(1, len(volume) + 1),
    rtol=1e-9,
    atol=1e-9,
).y[1]
print(json.dumps({"seconds": min(times), "error": np.abs(volume - exact).max()}))
