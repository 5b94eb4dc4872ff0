"""How the trained agent fits a patient."""

import itertools
from collections.abc import Iterator

import numpy as np
from scipy.cluster import hierarchy

from cardiuq.calibration.policy import STEP, Policy, moves, position
from cardiuq.calibration.search import Search
from cardiuq.calibration.training import Training
from cardiuq.core.arrays import Floats
from cardiuq.core.errors import InputError

RESEMBLING, CLUSTERS = 40, 4
PATIENCE_PER_PARAMETER = 3


def agent(search: Search, training: Training | None, rng: np.random.Generator) -> None:
    if training is None or training.policy is None:
        raise InputError('The agent must explore first. Call train(..., method="agent").')
    for start in _starts(search, training):
        _episode(search, training.policy, start, rng)


def _starts(search: Search, training: Training) -> Iterator[Floats]:
    """The centres of clusters of the explored points that resemble the patient, largest first.

    When those are used up, the next most resembling points are clustered.
    """
    space, points = search.space, training.points[training.ran]
    distances = (search.goal.misfit(training.outputs[training.ran]) ** 2).sum(axis=1)
    distances += 100 * ((points - space.pinned)[:, ~space.free] ** 2).sum(axis=1)
    ranked = points[np.argsort(distances)][:, space.free]
    for group in itertools.cycle(np.array_split(ranked, max(len(ranked) // RESEMBLING, 1))):
        labels = hierarchy.fcluster(hierarchy.ward(group), CLUSTERS, "maxclust")
        names, sizes = np.unique(labels, return_counts=True)
        for label in names[np.argsort(-sizes, kind="stable")]:
            yield group[labels == label].mean(axis=0)


def _episode(search: Search, policy: Policy, point: Floats, rng: np.random.Generator) -> None:
    """Follow the policy until it oscillates: it comes no closer, or has nowhere new to go."""
    space, centres = search.space, policy.centres[:, search.goal.measured]
    actions = moves(len(space.free))[:, space.free]
    trial = search.attempt(point)
    visited, closest, stalled = [point], trial.merit, 0
    while not trial.error and stalled < PATIENCE_PER_PARAMETER * space.size:
        state = ((centres - position(trial.misfit)) ** 2).sum(axis=1).argmin()
        arrivals = np.clip(trial.point + actions, 0, 1)
        new = np.abs(arrivals[:, None] - visited).max(axis=2).min(axis=1) > STEP / 2
        chances = policy.chances[state] * new * space.allowed(arrivals)
        if not chances.any():
            return
        trial = search.attempt(rng.choice(arrivals, p=chances / chances.sum()))
        visited.append(trial.point)
        closest, stalled = (trial.merit, 0) if trial.merit < closest else (closest, stalled + 1)
