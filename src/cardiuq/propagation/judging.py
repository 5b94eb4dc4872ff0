"""The sentences of a study's verdict."""

import numpy as np

from cardiuq.core.arrays import Floats
from cardiuq.core.errors import listing
from cardiuq.core.parameters import Parameters
from cardiuq.propagation.emulator import Emulator, Part
from cardiuq.propagation.failures import failing_region
from cardiuq.propagation.outcome import Outcome
from cardiuq.propagation.record import Record

_LEAST_ERROR = 1e-5


def missed_tolerance(outcome: Outcome, tolerance: float, noise_share: float) -> list[str]:
    """That the tolerance was missed, and the likeliest cause."""
    runs, error = outcome.history[-1]
    missed = (
        f"The tolerance of {tolerance:g} was not reached: after {runs} runs, the emulator's "
        f"error is about {error:.2g} of the output's sd."
    )
    if error < _LEAST_ERROR:
        return [f"{missed} That is the limit of this method's precision. Loosen the tolerance."]
    earlier = [e for n, e in outcome.history if runs / 5 <= n <= runs / 1.8]
    slow = runs >= 20 and (not earlier or error > 0.4 * min(earlier))
    if slow and outcome.emulator and _misses_concentrate(outcome.emulator):
        cause = (
            "A few runs are missed far more than the rest, so the output may be discontinuous or "
            "have a kink or a steep front. Use a smoother output, split the range there, or "
            'cross-check with method="quasi-monte-carlo".'
        )
    elif slow and noise_share > 0.5:
        cause = (
            "The output looks noisy or rough at about that level, and more runs will hardly lower "
            "the error. Tighten the simulator's own tolerances or fix its seed, or accept a "
            "tolerance above the noise. The sd and the indices leave the noise out."
        )
    elif slow and earlier:
        cause = (
            "The error falls slowly, so the output may be noisy, discontinuous or very wavy. Plot "
            "it against the leading parameters, then raise the budget or loosen the tolerance."
        )
    else:
        cause = "Raise the budget, or loosen the tolerance if the intervals are narrow enough."
    return [missed, cause]


def _misses_concentrate(emulator: Emulator) -> bool:
    """Whether a tenth of the runs carry most of the left-out error. Noise would give 44%."""
    for part in emulator.parts:
        modes = part.fit.expansion.modes
        missed = (part.fit.observed - part.fit.left_out) @ modes[:, :: 1 + modes.shape[1] // 1000]
        squares = np.sort(np.square(missed).sum(axis=1))
        if squares[-(1 + len(squares) // 10) :].sum() > 0.65 * squares.sum():
            return True
    return False


def weak_outputs(emulator: Emulator, sd: Floats, error: float) -> list[str]:
    """A field's error is pooled, which could hide entries that vary little."""

    def entry_errors(part: Part) -> Floats:
        expansion = part.fit.expansion
        unit = np.square(expansion.errors).sum(axis=0).mean() + expansion.unexplained
        return expansion.error_scale * np.sqrt(unit) * (len(part.columns) > 1)

    limit = max(0.1, 10 * error)
    weak = (emulator.gather(entry_errors) > limit * sd) & (sd > 0)
    if weak.mean() < 1e-3 or not emulator.parameters.independent:
        return []
    return [
        f"{weak.sum()} of the {len(sd)} output values vary little and are fitted much worse than "
        f"the whole, with an error above {limit:.0%} of their own sd. Mind their intervals, or "
        "return unlike quantities as entries of a dict."
    ]


def judge_constants(record: Record, sd: Floats) -> list[str]:
    constant = [name for name, columns in record.layout.slices.items() if not sd[columns].any()]
    if not constant:
        return []
    which = f" {listing(map(repr, constant))}" if sd.any() else ""
    return [
        f"The output{which} was the same in all {len(record.rows)} runs, so it has no indices. "
        "If it should vary, check that the model reads its parameters, or add runs."
    ]


def judge_failures(parameters: Parameters, record: Record) -> tuple[list[str], list[str]]:
    """Problems and notes."""
    failed = ~record.ok
    if not failed.any():
        return [], []
    first = next(error for error in record.errors if error).strip().splitlines()[0][:200]
    counted = f"{failed.sum()} of {len(failed)} runs failed"
    region = failing_region(record.points, failed)
    if region:
        inside = region.holds(record.points)
        problem = (
            f"{counted}, and the failures cluster where {region.describe(parameters.names)} "
            f"({failed[inside].sum()} of the {inside.sum()} runs there), so the results only guess "
            f"at that region. Mend the model there, or narrow the ranges. The first said: {first}"
        )
        return [problem], []
    if failed.mean() > 0.6 or len(failed) < 20:
        return [
            f"{counted}, which leaves too few to tell if failures favour some region. Mend the "
            f"model, or add runs. The first said: {first}"
        ], []
    return [], [f"{counted}, with no sign of a pattern, and are left out. The first said: {first}"]
