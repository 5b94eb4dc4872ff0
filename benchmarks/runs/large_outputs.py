"""A study whose outputs are larger than the memory that it may take (Linux).

python benchmarks/runs/large_outputs.py [LIMIT_MB [RUNS [NUMBERS]]]

The limit is on the process's data segment, so pages of files, which the kernel can drop, are free.
"""

import resource
import sys
import tempfile
import time

import numpy as np

import cardiuq as cq


def main(limit_mb=1200, runs=200, size=1_000_000):
    resource.setrlimit(resource.RLIMIT_DATA, (limit_mb * 10**6,) * 2)
    angles = np.linspace(0, 2 * np.pi, size)

    def field(a, b):
        return np.exp(a) * np.sin(angles + b)

    with tempfile.TemporaryDirectory() as store:
        start = time.perf_counter()
        study = cq.propagate(
            field, {"a": (0, 1), "b": (0, 1)}, budget=runs, tolerance=0, store=store
        )
        mean = (np.e - 1) * (np.cos(angles) - np.cos(angles + 1))
        error = np.abs(study.mean - mean).max()
        print(
            f"{study.n_runs * size * 8e-9:.1f} GB of outputs in {limit_mb} MB of memory: "
            f"{time.perf_counter() - start:.0f} s, mean off by {error:.1e}"
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
