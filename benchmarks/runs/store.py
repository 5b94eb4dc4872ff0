"""What a stored run costs, against starting Python, and how long a store takes to resume.

python benchmarks/runs/store.py
"""

import gc
import subprocess
import sys
import tempfile
import time
import timeit
from functools import partial
from statistics import median

import numpy as np

import cardiuq as cq
from cardiuq.runs.runner import Execution, Runner
from cardiuq.runs.store import SYNC_SECONDS


def seconds(function, *arguments, **options):
    start = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - start


def evaluate(model, count, **execution):
    with Runner(model, execution=Execution(**execution)) as runner:
        assert all(run.ok for run in runner.evaluate({"a": float(n)} for n in range(count)))


def per_run(model, count, **execution):
    with tempfile.TemporaryDirectory() as store:
        return seconds(evaluate, model, count, store=store, **execution) / count


def slow(a):
    time.sleep(SYNC_SECONDS)
    return a


def gap_between_slow_runs():
    """Such runs are each flushed to the disk, whereas quick ones share a flush."""
    with (
        tempfile.TemporaryDirectory() as store,
        Runner(slow, None, Execution(store=store)) as runner,
    ):
        gaps = []
        for number in range(7):
            start = time.perf_counter()
            (run,) = runner.evaluate([{"a": number}])
            gaps.append(time.perf_counter() - start - run.duration)
    return median(gaps)


def started(*command):
    return median(seconds(subprocess.run, command, stdout=subprocess.DEVNULL) for _ in range(30))


def main():
    python, field = started(sys.executable, "-c", "pass"), np.ones((192, 500))
    costs = {
        "function, one number": per_run(lambda a: a, 2000),
        "function, 192 x 500 numbers": per_run(lambda a: field, 100),
        "function in a worker": per_run(lambda a: a, 2000, workers=1),
        "function that takes 1 s": gap_between_slow_runs(),
        "command, beyond the program's own start": per_run(cq.Command("echo {{a}}"), 300)
        - started("echo", "1"),
    }
    print(f"python -c pass: {1e3 * python:.1f} ms")
    for name, cost in costs.items():
        print(f"{name}: {1e3 * cost:.3f} ms, {cost / python:.3f} of that")
    for count in (1000, 10_000, 100_000):
        with tempfile.TemporaryDirectory() as store:
            again = partial(evaluate, lambda a: a, count, store=store)
            _, *resumes = timeit.repeat(again, gc.enable, time.process_time, repeat=4, number=1)
        print(f"resuming {count} runs: {min(resumes):.3f} s of CPU")


if __name__ == "__main__":
    main()
