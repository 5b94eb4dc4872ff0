"""Simulated beats on the user's own heart, with the factors that made each."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.linalg import svd

from cardiuq.core.arrays import Floats
from cardiuq.core.errors import InputError
from cardiuq.geometry.operators import equivalent_radius, weld
from cardiuq.physics.eikonal import Eikonal
from cardiuq.reconstruction.forward import SHIFTS, TURNS
from cardiuq.reconstruction.problem import Problem

_SPEED_SPREAD = 0.25  # the sd of the log of the speed, a radius from the centre along each axis
_POSE_SPREAD = 5  # mm and degrees
_PATTERNS, _INSTANTS = 12, 12
_NOISE = 0.05


def waveform(steps: Any, shares: Floats, transmembrane: bool) -> Any:
    """From steps of −1 to 1 at each node. Outside the cells, the rest of the heart shows too."""
    return steps if transmembrane else (shares @ steps)[..., None, :] - steps


@dataclass(frozen=True, eq=False)
class TrainingBeats:
    """By beat: `activation` from 0 to 1 at each node, the `leads` in brief, and the `factors`.

    The factors are the origin's position, the speed's gradient and, with a torso, the heart's pose.
    """

    activation: Floats
    leads: Floats
    factors: dict[str, Floats]

    @classmethod
    def simulate(cls, problem: Problem, count: int, rng: np.random.Generator) -> Self:
        mesh, node_of = weld(problem.heart)
        points = (mesh.points - mesh.points.mean(axis=0)) / equivalent_radius(mesh)
        origins = rng.choice(len(points), count, p=mesh.node_areas / mesh.node_areas.sum())
        gradients, centres = rng.standard_normal((count, 3)), points[mesh.triangles].mean(axis=1)
        solver = Eikonal(mesh.points, mesh.triangles)
        even = solver.edge_times(1.0)
        times = np.array(
            [
                solver.solve(even * np.exp(-_SPEED_SPREAD * centres @ gradient)[:, None], [origin])
                for origin, gradient in zip(origins, gradients, strict=True)
            ]
        )[:, node_of]
        if not np.isfinite(times).all():
            raise InputError("No wave crosses this heart's separate pieces. Give one surface.")
        activation = times / times.max(axis=1, keepdims=True)
        factors = {"origin": points[origins] / points.std(), "conduction": gradients}
        if problem.forward.solve:
            factors["pose"] = rng.standard_normal((count, len(SHIFTS) + len(TURNS)))
        leads = _leads(problem, activation, factors.get("pose", np.empty((count, 0))))
        return cls(activation, leads + _NOISE * rng.standard_normal(leads.shape), factors)


def _leads(problem: Problem, activation: Floats, poses: Floats) -> Floats:
    """The strongest patterns of the leads at some instants, to first order in the pose."""
    forward, matrices = problem.forward, problem.forward.matrix[None]
    if forward.solve:
        slopes = forward.slopes({}, forward.solve({}), [*SHIFTS, *TURNS])
        matrices = np.concatenate([matrices, _POSE_SPREAD * slopes])
    matrices = matrices - matrices.mean(axis=1, keepdims=True)
    matrices = svd(matrices[0], full_matrices=False)[0][:, :_PATTERNS].T @ matrices
    amounts, leads = np.column_stack([np.ones(len(poses)), poses]), []
    for instant in (np.arange(_INSTANTS) + 0.5) / _INSTANTS:
        steps = np.tanh((instant - activation.T) * _INSTANTS)
        seen = matrices @ waveform(steps, problem.shares, forward.transmembrane)
        leads.append(np.einsum("kpb,bk->bp", seen, amounts))
    found = np.hstack(leads)
    return found / np.sqrt(np.mean(found**2, axis=1, keepdims=True))
