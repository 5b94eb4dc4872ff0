"""The cost and the error of a beat: python benchmarks/calibration/beat.py PEERS_PYTHON

Both models have 12 states. Each is compared, over a beat, with a tight SciPy integration of its
own equations.
"""

import json
import subprocess
import sys
import time
import timeit
from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy.integrate import solve_ivp

import cardiuq as cq
from cardiuq.physics import circulation as equations

LOOP = equations.Loop(1000.0, 2.4, 0.825, 1.867, 0.3, 0.8)


def seconds(call: Callable[[], object]) -> float:
    return min(timeit.repeat(call, timer=time.process_time, number=100, repeat=5)) / 100


def rates(at: float, state: np.ndarray) -> np.ndarray:
    slopes = np.empty(equations.STATES)
    equations.rates(state, equations.activation(at, LOOP), np.ones(4, bool), LOOP, slopes)
    flows, changes = state[equations.FLOWS :], slopes[equations.FLOWS :]
    changes[(flows <= 0) & (changes < 0)] = 0
    return slopes


def main() -> None:
    trace = np.empty((equations.steps_per_beat(LOOP) + 1, equations.STATES))
    beats = equations.settle(LOOP, trace)[1]
    start, times = trace[0].copy(), np.linspace(0, LOOP.period, len(trace))
    exact = solve_ivp(rates, times[[0, -1]], start, t_eval=times, rtol=1e-10, atol=1e-10).y
    error = np.abs(trace.T - exact)[equations.LEFT_VENTRICLE].max()
    own = seconds(lambda: equations.beat(start.copy(), LOOP, trace))
    script = Path(__file__).with_name("circulation_peer.py")
    peer = json.loads(subprocess.check_output([sys.argv[1], script]).splitlines()[-1])
    print(f"cardiuq: {1e3 * own:.3f} ms a beat, ventricular volume within {error:.2g} mL")
    print(f"circulation: {1e3 * peer['seconds']:.1f} ms a beat, within {peer['error']:.2g} mL")
    print(f"ratio: 1/{peer['seconds'] / own:.0f}")
    print(f"a whole run, of {beats} beats: {1e3 * seconds(cq.models.circulation):.2f} ms")


if __name__ == "__main__":
    main()
