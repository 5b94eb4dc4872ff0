"""Kill studies with SIGKILL at random moments, and check each against an unbroken one.

python benchmarks/runs/kills.py [KILLS]

The studies take turns: a function in the study's process, a function in two workers, and a command
in two workers. Each life of a study is a fork, so that kills fall in the study and not in imports.
"""

import itertools
import multiprocessing
import os
import random
import sys
import tempfile
import time
from collections import Counter
from math import sin
from pathlib import Path

import cardiuq as cq
from cardiuq.runs.status import read_statuses

PARAMETERS = {"a": (0, 1), "b": (0, 1)}
SCRIPT = 'echo $0 >> "$CALLS"; sleep 0.01; awk "BEGIN { print sin(3 * $0) + $0 * $1 }"'


def function(a, b):
    with Path(os.environ["CALLS"]).open("a") as calls:
        print(repr(a), file=calls)
    time.sleep(0.01)
    if int(a * 1e6) % 11 == 0:
        raise RuntimeError("did not converge")
    return {"y": sin(3 * a) + a * b, "trace": [a * k + b for k in range(100)]}


def live(model, workers, seed, folder, calls):
    os.environ["CALLS"] = str(calls)
    options = {"budget": 24, "tolerance": 0, "seed": seed, "workers": workers}
    cq.propagate(model, PARAMETERS, store=folder, **options).save(folder / "result.nc")


def stored(folder):
    runs = (run for status in read_statuses(folder) for run in status.runs)
    return {run.inputs["a"]: (run.number, run.error, run.duration) for run in runs}


def break_one_study(setup, folder, rng, tally):
    start = time.perf_counter()
    live(*setup, folder / "unbroken", folder / "calls")
    span, store, before = time.perf_counter() - start, folder / "broken", {}
    for life in itertools.count():
        calls = folder / f"calls-{life}"
        calls.touch()
        child = multiprocessing.get_context("fork").Process(
            target=live, args=(*setup, store, calls)
        )
        child.start()
        child.join(rng.uniform(0, span * (0.4 + 0.15 * life)))
        child.kill()
        child.join()
        assert child.exitcode in (0, -9), "the study did not resume"
        after, called = stored(store), list(map(float, calls.read_text().split()))
        assert before.items() <= after.items(), "a stored run was lost or changed"
        assert not before.keys() & called, "a stored run was repeated"
        assert len(called) == len(set(called)), "a run was made twice"
        in_flight, before = len(set(called) - after.keys()), after
        assert in_flight <= (setup[1] or 1), "a run that had ended was not stored"
        if child.exitcode == 0:
            break
        tally.update({"kills": 1, "runs in flight repeated": in_flight})
    broken, unbroken = (cq.load(folder / name / "result.nc") for name in ("broken", "unbroken"))
    assert len(read_statuses(store)) == 1, "the study started afresh"
    assert broken.data.identical(unbroken.data), "the result differs"
    assert broken.inputs.equals(unbroken.inputs), "the runs differ"
    tally.update({"studies equal to their unbroken one": 1, "runs": len(after)})


def main(kills):
    command = cq.Command(["sh", "-c", SCRIPT, "{{a}}", "{{b}}"])
    ways = [(function, None), (function, 2), (command, 2)]
    rng, tally = random.Random(0), Counter()
    with tempfile.TemporaryDirectory() as folder:
        live(*ways[0], 0, Path(folder, "imports"), Path(folder, "calls"))
    for seed, way in enumerate(itertools.cycle(ways)):
        if tally["kills"] >= kills and seed >= len(ways):
            break
        with tempfile.TemporaryDirectory() as folder:
            break_one_study((*way, seed), Path(folder), rng, tally)
    print(", ".join(f"{count} {name}" for name, count in tally.items()))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200)
