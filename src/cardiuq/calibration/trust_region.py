"""The default method: descents on a surrogate that every true run corrects."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from cardiuq.calibration.emulator import may_fail
from cardiuq.calibration.goal import merit
from cardiuq.calibration.search import Search, Trial
from cardiuq.calibration.surrogate import Misfits, Surrogate, best_point
from cardiuq.calibration.training import Training
from cardiuq.core.arrays import Floats

FIRST_RADIUS = 0.5
# A descent ends where the surrogate, checked within this radius, promises less than this share.
LAST_RADIUS, LEAST_GAIN = 0.03, 3e-3
SMALLEST_RADIUS = 1e-11
# Slopes that are more doubtful than this were never measured.
UNMEASURED = 0.6
GUESSES = 8


def trust_region(search: Search, training: Training | None, rng: np.random.Generator) -> None:
    """Descend from one start after another, until several have ended at the same closest fit."""
    ends = []
    for start in _starts(search, training, rng):
        ends.append(descend(search, training, start))
        if sum(end <= 1.05 * min(ends) for end in ends) >= (3 if training else 10):
            return


def descend(search: Search, training: Training | None, start: Trial) -> float:
    """The merit of the closest fit that can be reached from a run."""
    guess = None if training is None else training.guess(search.space, search.goal)
    return _Descent(search, guess, start).follow()


def _starts(search: Search, training: Training | None, rng: np.random.Generator) -> Iterator[Trial]:
    size = search.space.size
    for point in _guesses(search, training) if training else [np.full(size, 0.5)]:
        trial = search.attempt(point)
        if not trial.error:
            yield trial
    scouted: list[Trial] = []
    while True:
        for _ in range(size + 1 if search.finished else 1):
            candidates = rng.random((16, size))
            scouted.append(search.attempt(_loneliest(candidates, search)))
        scouted.sort(key=lambda trial: trial.merit)
        if not scouted[0].error:
            yield scouted.pop(0)


def _loneliest(candidates: Floats, search: Search) -> Floats:
    distances = cdist(candidates, [trial.point for trial in search.trials])
    return candidates[(distances.min(axis=1) + search.space.allowed(candidates)).argmax()]


def _guesses(search: Search, training: Training) -> Iterator[Floats]:
    """The emulator's distinct inverses. Those that it expects to fit come first."""
    space, guess = search.space, training.guess(search.space, search.goal)
    candidates = training.emulator.points[:512, space.free]
    ranks = (guess(candidates) ** 2).sum(axis=1) - 2 * space.log_prior(candidates)
    found: list[Floats] = []
    doubtful = []
    for _ in range(GUESSES):
        start = candidates[ranks.argmin()]
        ranks[np.abs(candidates - start).max(axis=1) < 0.1] = np.inf
        point = best_point(guess, space, start, 1.0, np.empty((0, space.size)))
        if any(np.abs(point - earlier).max() < LAST_RADIUS for earlier in found):
            continue
        found.append(point)
        risky = may_fail(training.failures, space.whole(point[None]))[0]
        if np.abs(guess(point[None])).max() <= 1 and not risky:
            yield point
        else:
            doubtful.append(point)
    yield from sorted(doubtful, key=lambda point: float(merit(guess(point[None])[0])))


@dataclass
class _Descent:
    search: Search
    guess: Misfits | None
    centre: Trial
    radius: float = FIRST_RADIUS
    misses: int = 0

    def follow(self) -> float:
        while self.radius > SMALLEST_RADIUS:
            surrogate = Surrogate(self.search, self.centre, self.guess)
            if surrogate.doubts.max() > self._doubt_allowed():
                self._probe(int(surrogate.doubts.argmax()))
                continue
            space, centre = self.search.space, self.centre.point
            point = best_point(surrogate, space, centre, self.radius, self._failures())
            promised = self.centre.merit - float(merit(surrogate(point[None])[0]))
            if promised > LEAST_GAIN * self.centre.merit:
                self._step(point, promised)
            elif self.radius <= LAST_RADIUS and self.misses > 1:
                break
            else:
                self.radius, self.misses = min(self.radius, LAST_RADIUS), 2
        return self.centre.merit

    def _doubt_allowed(self) -> float:
        """Runs are spent on slopes only if steps keep missing, or if nothing else gives them."""
        if self.misses > 1:
            return float(np.clip(4 * self.radius, 1e-5, UNMEASURED))
        return np.inf if self.guess else UNMEASURED

    def _failures(self) -> Floats:
        points = np.array([trial.point for trial in self.search.trials if trial.error])
        return points.reshape(-1, self.search.space.size)

    def _probe(self, axis: int) -> None:
        step = np.eye(self.search.space.size)[axis] * self.radius / 3
        inward = 1 if self.centre.point[axis] < 0.5 else -1
        sides = self.centre.point + np.outer([inward, -inward], step)
        sides = sides[(abs(sides - 0.5) <= 0.5).all(axis=1)]
        trial = self.search.attempt(_loneliest(sides, self.search))
        if trial.error:
            self.radius *= 0.7
        self.centre = min(self.centre, trial, key=lambda run: run.merit)

    def _step(self, point: Floats, promised: float) -> None:
        length = float(np.abs(point - self.centre.point).max())
        trial = self.search.attempt(point)
        kept = (self.centre.merit - trial.merit) / promised
        if kept > 0.1:
            self.misses = 0
            if kept > 0.6:
                self.radius = min(max(self.radius, 2 * length), FIRST_RADIUS)
        else:
            self.misses += 1
            self.radius = max(length / 2, self.radius / 8)
        self.centre = min(self.centre, trial, key=lambda run: run.merit)
