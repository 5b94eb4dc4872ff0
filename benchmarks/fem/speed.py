"""The cost of one more conductivity sample, against assembling and solving anew, in CPU time."""

import argparse
import resource
import time

import numpy as np
from anew import Anew
from cases import million, utah

import cardiuq as cq


def timed(function, *arguments, **keywords):
    start = time.process_time()
    result = function(*arguments, **keywords)
    return result, time.process_time() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", choices=["utah", "million"])
    parser.add_argument("--instant", action="store_true", help="one instant instead of a beat")
    parser.add_argument("--samples", type=int, default=60)
    parser.add_argument("--alone", action="store_true", help="leave out the peer")
    options = parser.parse_args()
    case = {"utah": utah, "million": million}[options.case]()
    beat = case.beat.isel(time=[50]) if options.instant else case.beat
    print(f"{case.torso}, {beat.sizes['time']} instants")

    model, setup = timed(cq.models.conductivity, case.heart, case.torso, beat, case.scale)
    draws = np.random.default_rng(0).uniform(0.5, 1.5, (options.samples, len(case.scale)))
    samples = [dict(zip(case.scale, row, strict=True)) for row in draws]
    seconds = []
    for sample in samples:
        output, spent = timed(model, **sample)
        seconds.append(spent)
        print(f"{spent:.2g} s", end=", ", flush=True)
    reduced, one_more = model.solver.reduced, np.median(seconds[options.samples // 2 :])
    print(f"\nset-up {setup:.2f} s; {options.samples} samples {sum(seconds):.2f} s")
    print(
        f"{reduced.full_solves} full solves; {reduced.size} basis vectors; bound {model.error:.1e}"
    )
    print(f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.2f} GiB")
    print(f"one more sample {1000 * one_more:.1f} ms (median of the second half)")
    if options.alone:
        return

    peer = Anew(case.torso, case.heart_tissues, case.heart, beat.values)
    expected, anew = timed(peer, case.factors(samples[-1]))
    gap = np.linalg.norm(output - expected) / np.linalg.norm(expected)
    print(f"anew {anew:.2f} s for {len(peer.courses)} loads: {anew / one_more:.0f} times as long")
    print(f"the series anew would take {options.samples * anew / sum(seconds):.1f} times as long")
    print(f"relative difference {gap:.1e}")


if __name__ == "__main__":
    main()
