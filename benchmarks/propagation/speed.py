"""Time and memory of fits, beside the work they cannot avoid and beside the peers.

python speed.py [PEERS_PYTHON]
"""

import json
import subprocess
import sys
import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
from problems import PROBLEMS
from timed_cases import INPUTS, ORDER, OUTPUTS, TERMS, field, seconds

import cardiuq as cq

CUBE = {f"x{i}": (0, 1) for i in range(INPUTS)}


def peer_times(python):
    script = Path(__file__).resolve().with_name("peer_speed.py")
    with tempfile.TemporaryDirectory() as folder:  # UncertainSCI writes a cache where it runs
        done = subprocess.run([python, script], cwd=folder, stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout.splitlines()[-1])


def fixed_order(outputs):
    inputs = cq.design(CUBE, order=ORDER)
    values = field(inputs.to_numpy(), outputs)
    fit = partial(cq.fit, inputs, values, CUBE, order=ORDER)
    matrix = np.random.default_rng(0).random((TERMS, len(values)))
    pairs = [(seconds(fit), seconds(lambda: matrix @ values)) for _ in range(5)]
    own, product = np.min(pairs, axis=0)
    tracemalloc.start()
    fit()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    print(
        f"order {ORDER}, {outputs} outputs: {own:.3f} s, {own / product:.2f} matrix products, "
        f"{peak / values.nbytes:.2f} times the outputs' memory"
    )
    return own


def adaptive(problem):
    model = problem.model(np.random.default_rng(0))
    return seconds(lambda: cq.propagate(model, problem.parameters, budget=200, tolerance=0), 2)


def wide_field(outputs):
    patterns = np.random.default_rng(0).normal(size=(12, outputs))
    spent = []

    def model(**values):
        row = []
        weights = field(np.array([list(values.values())]), 12)[0]
        spent.append(seconds(lambda: row.append(weights @ patterns)))
        return row[0]

    total = seconds(lambda: cq.propagate(model, CUBE, budget=100, tolerance=0))
    print(f"adaptive, 100 runs, {outputs} outputs: {total - sum(spent):.2f} s besides the model")


if __name__ == "__main__":
    peers = peer_times(Path(sys.argv[1]).absolute()) if sys.argv[1:] else {}
    own = fixed_order(OUTPUTS)
    for peer in peers.keys() & {"OpenTURNS", "UncertainSCI"}:
        print(f"  {peer}: {peers[peer]:.1f} s, {peers[peer] / own:.0f} times as long")
    fixed_order(10 * OUTPUTS)
    for name in ("wing_weight", "noisy_friedman"):
        own = adaptive(PROBLEMS[name])
        beside = f", OpenTURNS' LARS {peers[name]:.2f} s" if peers else ""
        print(f"adaptive, 200 runs, {name}: {own:.2f} s{beside}")
    for outputs in (12, 100_000, 1_000_000):
        wide_field(outputs)
