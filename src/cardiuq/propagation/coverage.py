"""What the runs leave untried. An emulator's own error cannot show that."""

import numpy as np

from cardiuq.chaos.sampling import joint_points
from cardiuq.core.arrays import Floats
from cardiuq.core.errors import listing
from cardiuq.core.marginal import Marginal
from cardiuq.core.parameters import Parameters
from cardiuq.propagation.emulator import Emulator

# So few values may be categories, of which none says anything about another.
_MOST_CATEGORIES, _LEAST_CHANCE = 16, 1e-3
_MOST_TRIES = 3
# How many of the highest degrees that an input's values can show must prove needless.
_SPARE_DEGREES = 2


def _is_categorical(marginal: Marginal, values: Floats) -> bool:
    if not marginal.discrete or len(marginal.atoms[0]) > _MOST_CATEGORIES:
        return False
    return bool(_matches(marginal, values).any(axis=1).all())


def _matches(marginal: Marginal, values: Floats) -> np.ndarray:
    """Runs x values of the distribution. A table's numbers may have been rounded."""
    atoms = marginal.atoms[0]
    return np.abs(values[:, None] - atoms) < 0.01 * np.diff(atoms).min()


def _untried(marginal: Marginal, values: Floats, failed: Floats) -> Floats:
    if not _is_categorical(marginal, values):
        return np.empty(0)
    atoms, masses = marginal.atoms
    seen, tries = (_matches(marginal, x).sum(axis=0) for x in (values, failed))
    return atoms[(masses >= _LEAST_CHANCE) & (seen == 0) & (tries < _MOST_TRIES)]


def untried_values(parameters: Parameters, good: Floats, failed: Floats) -> list[Floats]:
    """For each parameter, the categories that no run has, unless they keep failing."""
    return list(map(_untried, parameters.marginals, good.T, failed.T))


def with_untried(parameters: Parameters, proposed: Floats, good: Floats, failed: Floats) -> Floats:
    """Moves the last, and least useful, of the proposed points to the untried categories."""
    proposed = proposed.copy()
    for row in reversed(range(len(proposed))):
        others = np.vstack([good, np.delete(proposed, row, axis=0)])
        untried = untried_values(parameters, others, failed)
        if not any(map(len, untried)):
            break
        for i, values in enumerate(untried):
            if len(values) and proposed[row, i] not in values:
                proposed[row, i] = values[0]
                if parameters.samples is not None:
                    proposed[row] = parameters.samples[parameters.samples[:, i] == values[0]][0]
    return proposed


def judge_categories(parameters: Parameters, points: Floats) -> list[str]:
    untried = untried_values(parameters, points, points[:0])
    return [
        f"No run has {name} = {listing(f'{value:g}' for value in values)}, so the results only "
        "guess at the output there. Add runs, or take that out of the distribution."
        for name, values in zip(parameters.names, untried, strict=True)
        if len(values)
    ]


def judge_coverage(emulator: Emulator, points: Floats, tolerance: float) -> list[str]:
    """Runs made elsewhere may not span the distribution that the user asks about."""
    parameters = emulator.parameters
    columns = zip(parameters.names, parameters.marginals, points.T, strict=True)
    problems = [problem for column in columns for problem in _uncovered(*column)]
    return problems or _few_values(emulator, points, tolerance) or _unpaired(parameters, points)


def _uncovered(name: str, marginal: Marginal, values: Floats) -> list[str]:
    if _is_categorical(marginal, values):
        return []
    levels = np.unique(values)
    below, up_to = marginal.cdf(np.nextafter(levels, -np.inf)), marginal.cdf(levels)
    unseen = float(below[0] + 1 - up_to[-1])
    # Runs drawn from the distribution itself leave about 2/n of it outside their range.
    if unseen > max(0.15, 1 - np.exp(-10 / len(values))):
        return [
            f"The runs cover {name} only from {levels[0]:g} to {levels[-1]:g}, and {unseen:.0%} of "
            "its distribution lies outside that range, where the emulator extrapolates. Add runs "
            "there, or narrow the distribution."
        ]
    if len(levels) <= min(4, len(values) / 2):  # a grid, which is judged by its number of values
        return []
    gaps = below[1:] - up_to[:-1]
    wide = (gaps > max(0.5, 1 - np.exp(-30 / len(levels)))) & (np.diff(levels) > np.ptp(levels) / 4)
    return [
        f"No run has {name} between {levels[i]:g} and {levels[i + 1]:g}, where {gaps[i]:.0%} of "
        "its distribution lies. Add runs there."
        for i in np.flatnonzero(wide)
    ]


def _few_values(emulator: Emulator, points: Floats, tolerance: float) -> list[str]:
    """On a grid, a curve can pass through every run and be wrong in between."""
    parameters = emulator.parameters
    counts = {i: len(np.unique(column)) for i, column in enumerate(points.T)}
    gridded = {
        i: count - _SPARE_DEGREES
        for i, count in counts.items()
        if count <= len(points) / 2 and not _is_covered(parameters.marginals[i], points[:, i])
    }
    if not gridded:
        return []
    shares = emulator.high_degrees(gridded)
    coarse = [i for i, share in zip(gridded, shares, strict=True) if (share > tolerance**2).any()]
    if not coarse:
        return []
    found = listing(f"{counts[i]} of {parameters.names[i]}" for i in coarse)
    return [
        f"The runs have too few different values ({found}) to show what the output does between "
        "them. Add runs off this grid."
    ]


def _is_covered(marginal: Marginal, values: Floats) -> bool:
    if _is_categorical(marginal, values):
        return True
    return marginal.discrete and marginal.atoms[1][np.isin(marginal.atoms[0], values)].sum() > 0.9


def _unpaired(parameters: Parameters, points: Floats) -> list[str]:
    """Two inputs that moved in step, or never together: some mix of them and their product then
    varies under the distribution, but hardly among the runs."""
    first, second = np.triu_indices(len(parameters.names), 1)
    wanted = joint_points(parameters, 1024, np.random.default_rng(0))
    runs, spread = (_pair_moments(parameters.to_unit(x), first, second) for x in (points, wanted))
    blind = np.flatnonzero(np.linalg.eigvalsh(runs - 0.003 * spread)[:, 0] < -1e-5)
    return [
        f"The runs do not vary {parameters.names[first[k]]} and {parameters.names[second[k]]} in "
        "all combinations, so they cannot show how these act alone and together. Add runs that "
        "vary all parameters at once."
        for k in blind[:1]
    ]


def _pair_moments(unit: Floats, first: np.ndarray, second: np.ndarray) -> Floats:
    """For each pair of inputs u and v, the mean products of 1, u, v and uv."""
    powers = [(np.sqrt(12) * (unit - 0.5)) ** n for n in range(3)]
    means = np.array([[(u.T @ v)[first, second] / len(unit) for v in powers] for u in powers])
    of_u, of_v = np.array([0, 1, 0, 1]), np.array([0, 0, 1, 1])
    return np.moveaxis(means[np.add.outer(of_u, of_u), np.add.outer(of_v, of_v)], -1, 0)
