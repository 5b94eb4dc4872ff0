"""Moving the root sites, and changing their delays, until the waveforms agree.

The arrival from several roots is the earliest of the arrivals from each. So each candidate is
solved once, and a trial of a set of roots needs no solve at all.
"""

from collections.abc import Iterator, Mapping

import numpy as np

from cardiuq.calibration.emulator import spread_out
from cardiuq.calibration.goal import wrapped
from cardiuq.conduction.waveform import Waveform
from cardiuq.core.arrays import Floats, Integers
from cardiuq.geometry.roots import PACED
from cardiuq.models.conduction import TwelveLead, measure
from cardiuq.physics.activation import Diffusivities

_CANDIDATES = 32  # on each endocardium
_HIGHEST = 0.85  # of an endocardium's height: the network does not reach the base
_TYPICAL = Diffusivities(300, 2500, 2500)
_LATEST, _DELAY_STEPS, _PACE_STEPS = 30.0, (-8, -3, 3, 8), (0.9, 0.96, 1.04, 1.1)  # ms, ms, 1
_FIRST_PACES = np.geomspace(0.3, 4, 25)
_SWEEPS, _LEAST_GAIN = 4, 0.03
_FEATURE_WEIGHT = 0.01  # of a misfit of one tolerance, against the squared relative error

# For each root the candidate and the delay in ms, and a factor on all travel times.
_State = tuple[Integers, Floats, float]


def fit_roots(
    model: TwelveLead, waveform: Waveform, tolerances: Mapping[str, float], transfer: Floats
) -> TwelveLead:
    """The model with as many roots on each side, moved one at a time. Pacing sites stay."""
    search = _Search(model, waveform, tolerances, transfer)
    chosen, delays = np.arange(len(model.origins.nodes)), model.origins.onsets
    best: _State = min(((chosen, delays, pace) for pace in _FIRST_PACES), key=search.cost)
    cost = search.cost(best)
    for _ in range(_SWEEPS):
        before = cost
        for root in np.flatnonzero(model.origins.kinds != PACED).tolist():
            for moves in (search.paces, search.places, search.delays):
                trials = [(search.cost(state), state) for state in moves(best, root)]
                cost, best = min([(cost, best), *trials], key=lambda trial: trial[0])
        if cost > (1 - _LEAST_GAIN) * before:
            break
    return model.variant(sites=model.origins._replace(nodes=search.nodes[best[0]], onsets=best[1]))


class _Search:
    def __init__(
        self,
        model: TwelveLead,
        waveform: Waveform,
        tolerances: Mapping[str, float],
        transfer: Floats,
    ) -> None:
        self._transfer = transfer
        heart, self._solver, self._waveform = model.heart, model.eikonal, waveform
        nodes, kinds = [model.origins.nodes], [model.origins.kinds]
        for side in set(model.origins.kinds.tolist()) - {PACED}:
            lined = heart.endocardia[side].used
            height = heart.points[lined] @ heart.axis
            lined = lined[height - height.min() < _HIGHEST * np.ptp(height)]
            nodes.append(lined[spread_out(heart.points[lined], _CANDIDATES)])
            kinds.append(np.full(len(nodes[-1]), side))
        self.nodes, self._kinds = np.concatenate(nodes), np.concatenate(kinds)
        self._travel = np.array(
            [
                self._solver.activation(_TYPICAL, node, 0.0)[heart.surface_nodes]
                for node in self.nodes
            ]
        )
        targets = waveform.measured.features
        self._targets, self._tolerances = np.array([(targets[k], tolerances[k]) for k in targets]).T

    def cost(self, state: _State) -> float:
        chosen, delays, pace = state
        times = (pace * self._travel[chosen] + (delays - delays.min())[:, None]).min(axis=0)
        simulated = measure(self._solver.signals(times, self._transfer))
        gaps = wrapped(list(simulated.features.values()) - self._targets, np.array([np.nan, 360]))
        misfit = np.square(gaps / self._tolerances).sum()
        return float(np.square(self._waveform.residual(simulated)).sum() + _FEATURE_WEIGHT * misfit)

    def places(self, state: _State, root: int) -> Iterator[_State]:
        for candidate in np.flatnonzero(self._kinds == self._kinds[root]):
            chosen = state[0].copy()
            chosen[root] = candidate
            yield chosen, state[1], state[2]

    def delays(self, state: _State, root: int) -> Iterator[_State]:
        for step in _DELAY_STEPS:
            delays = state[1].copy()
            delays[root] = np.clip(delays[root] + step, 0, _LATEST)
            yield state[0], delays, state[2]

    def paces(self, state: _State, root: int) -> Iterator[_State]:
        return ((state[0], state[1], state[2] * step) for step in _PACE_STEPS)
