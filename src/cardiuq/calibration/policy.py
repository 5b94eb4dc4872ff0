"""How the agent of Neumann et al. (2016) explores a model and learns what to do."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from cardiuq.calibration.goal import wrapped
from cardiuq.calibration.space import Space
from cardiuq.core.arrays import Floats, Integers

EPISODE = 100
# An action moves one parameter by so many steps, and a step is this share of its range.
MULTIPLES, STEP = (1, -1, 10, -10, 100, -100), 1e-3
DISCOUNT = 0.99
STATES_BY_PARAMETERS = {1: 30, 2: 70, 3: 150, 5: 400, 6: 600}
MOST_MEASUREMENTS = 30
# How many practice moves are drawn for each state and action.
_PRACTICE = 40
# The policy is a softmax of each state's values scaled from 0 to 1, less its rare actions.
_TEMPERATURE, _RARE = 0.08, 0.1


@dataclass(frozen=True, eq=False)
class Policy:
    """For each state but success: its centre, and the chance of taking each action."""

    centres: Floats
    chances: Floats


def moves(size: int) -> Floats:
    """What each action adds to a point."""
    return STEP * np.kron(np.eye(size), np.array(MULTIPLES)[:, None])


def position(misfits: Floats) -> Floats:
    """Where misfits lie for clustering. Large ones are drawn in, so that states are fine near 0."""
    return np.arcsinh(misfits)


def explore(space: Space, count: int, seed: int) -> Floats:
    """Episodes of random actions from random starts, end to end. More of them extend fewer."""
    actions, episodes = moves(space.size), -(-count // EPISODE)
    draws = np.random.default_rng(seed).random((episodes, EPISODE - 1))
    walks = [space.design(episodes, seed)]
    for draw in draws.T:
        move, arrival = actions[(draw * len(actions)).astype(int)], walks[-1].copy()
        # A move that leaves the space is made backwards.
        for ahead in (walks[-1] - move, walks[-1] + move):
            inside = (np.abs(ahead - 0.5) <= 0.5).all(axis=1) & space.allowed(ahead)
            arrival[inside] = ahead[inside]
        walks.append(arrival)
    return np.stack(walks, axis=1).reshape(-1, space.size)[:count]


def learn_policy(
    points: Floats, outputs: Floats, periods: Floats, rng: np.random.Generator
) -> Policy:
    """From explored points and their outputs in tolerances, which are NaN where a run failed.

    The outputs of other runs stand in for patients, so each explored move is practised from many
    misfits at no cost in runs.
    """
    from sklearn.cluster import KMeans
    from sklearn.metrics import pairwise_distances_argmin

    size, actions = points.shape[1], moves(points.shape[1])
    n_states = round(
        np.interp(size, list(STATES_BY_PARAMETERS), list(STATES_BY_PARAMETERS.values()))
    )
    runs, taken = _transitions(points, outputs, actions)
    drawn = rng.integers(len(runs), size=_PRACTICE * n_states * len(actions))
    runs, taken = runs[drawn], taken[drawn]
    patients = outputs[_patients(outputs, runs, rng)]
    before, after = (wrapped(outputs[rows] - patients, periods) for rows in (runs, runs + 1))
    unsolved = np.abs(before).max(axis=1) > 1
    if not unsolved.any():
        return Policy(np.zeros((1, outputs.shape[1])), np.full((1, len(actions)), 1 / len(actions)))
    before, after, taken = position(before[unsolved]), after[unsolved], taken[unsolved]
    distinct = np.unique(before[: 30 * n_states], axis=0)
    clusters = KMeans(min(n_states, len(distinct)), n_init=1, max_iter=30, random_state=0)
    centres = clusters.fit(distinct).cluster_centers_
    origins = pairwise_distances_argmin(before, centres)
    arrivals = pairwise_distances_argmin(position(after), centres)
    arrivals[np.abs(after).max(axis=1) <= 1] = len(centres)
    counts = sparse.csr_array(
        (np.ones(len(taken)), (origins * len(actions) + taken, arrivals)),
        shape=(len(centres) * len(actions), len(centres) + 1),
    )
    return Policy(centres, _soften(action_values(counts, len(centres)).reshape(-1, len(actions))))


def _transitions(points: Floats, outputs: Floats, actions: Floats) -> tuple[Integers, Integers]:
    """The runs that an action led away from, with no failure at either end, and those actions."""
    miss, taken = KDTree(actions).query(np.diff(points, axis=0))
    ran = ~np.isnan(outputs[:, 0])
    runs = np.flatnonzero((miss < STEP / 100) & ran[:-1] & ran[1:])
    return runs, taken[runs]


def _patients(outputs: Floats, runs: Integers, rng: np.random.Generator) -> Integers:
    """For each run, another one: mostly of its own episode, as the agent starts near its goal."""
    fine = np.flatnonzero(~np.isnan(outputs[:, 0]))
    nearby = np.minimum(runs // EPISODE * EPISODE + rng.integers(EPISODE, size=len(runs)), fine[-1])
    others = np.where(rng.random(len(runs)) < 0.7, nearby, rng.choice(fine, len(runs)))
    return fine[np.searchsorted(fine, others)]


def action_values(counts: sparse.csr_array, n_states: int) -> Floats:
    """Value iteration with a reward of −1 a step.

    `counts` has a row for each state and action, and a column for each state and then success. An
    action that was never tried is taken to lead to the worst state.
    """
    totals = counts.sum(axis=1)
    chances = sparse.diags_array(1 / np.maximum(totals, 1)) @ counts
    values = np.zeros(n_states + 1)
    while True:
        worth = -1 + DISCOUNT * np.where(totals > 0, chances @ values, values.min())
        best = worth.reshape(n_states, -1).max(axis=1)
        if np.abs(best - values[:-1]).max() < 1e-4:
            return worth
        values[:-1] = best


def _soften(worth: Floats) -> Floats:
    spread = np.ptp(worth, axis=1, keepdims=True).clip(1e-12)
    weights = np.exp((worth - worth.max(axis=1, keepdims=True)) / spread / _TEMPERATURE)
    weights[weights < _RARE] = 0
    return weights / weights.sum(axis=1, keepdims=True)
