"""How busy 32 workers are, with a model that sleeps for 1 to 2 s.

python benchmarks/runs/occupancy.py [BUDGET]

Busy means inside the model. The time is that of the whole `propagate` call, so it includes
starting the workers and every fit. Each study is made twice, with other sleeps.
"""

import random
import sys
import tempfile
import time
from math import sin
from pathlib import Path

import cardiuq as cq
from cardiuq.runs.status import read_statuses

WORKERS = 32


def sleeper(a, b, c):
    time.sleep(random.SystemRandom().uniform(1, 2))
    return sin(a) + 7 * sin(b) ** 2 + 0.1 * c**4 * sin(a)


def study(**options):
    parameters = dict.fromkeys("abc", (-3.14159, 3.14159))
    with tempfile.TemporaryDirectory() as store:
        start = time.perf_counter()
        result = cq.propagate(sleeper, parameters, workers=WORKERS, store=store, **options)
        seconds = time.perf_counter() - start
        busy = sum(run.duration for run in read_statuses(Path(store))[0].runs)
    return result, busy / (WORKERS * seconds)


def main(budget):
    cq.propagate(lambda a, b: sin(9 * a * b), {"a": (0, 1), "b": (0, 1)}, budget=30)  # imports
    for options in ({"tolerance": 0}, {"order": 8}):
        (first, one), (second, other) = (study(budget=budget, **options) for _ in range(2))
        print(
            f"{options}: {first.n_runs} runs, busy {one:.0%} and {other:.0%}, "
            f"same result: {first.data.identical(second.data)}",
            flush=True,
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 320)
