"""Activation and recovery times, from an image's slopes in time and its neighbours in space.

A smooth image has broad deflections, often two, and the steepest sample jumps from one to the
other between neighbours, which looks like a line of block. So each node gives the centre and
spread of its whole deflection, and the map is the smoothest that agrees with those.
"""

import numpy as np
from scipy import sparse
from scipy.ndimage import gaussian_filter1d
from scipy.sparse.linalg import spsolve

from cardiuq.core.arrays import Floats
from cardiuq.geometry.operators import equivalent_radius, stiffness, weld
from cardiuq.reconstruction.phases import without_spikes
from cardiuq.reconstruction.problem import Problem

_BENDING = 3e-5  # per ms², for a heart of unit radius
ACTIVATION_BLUR, RECOVERY_BLUR = 2.0, 8.0  # ms


def deflection_times(rising: Floats, problem: Problem, blur: float) -> tuple[Floats, Floats]:
    """When each node's signal rises, in ms after its first sample, and the sd of that."""
    # The mean over the heart follows the reference, and says nothing of any one place.
    rising = without_spikes(rising - problem.shares @ rising, problem.step)
    slopes = gaussian_filter1d(rising, max(blur / problem.step, 0.5), order=1, mode="nearest")
    # Early deflections are small, and would lose against the far field of the rest of the beat.
    strength = gaussian_filter1d(np.sqrt(problem.shares @ rising**2), max(3 / problem.step, 0.5))
    weights = np.maximum(slopes, 0) ** 2 / (strength + 0.05 * (strength.max() or 1))
    weights += 1e-6 * (weights.mean() or 1)
    weights /= weights.sum(axis=1, keepdims=True)
    time = problem.step * np.arange(rising.shape[1])
    centres = weights @ time
    variances = weights @ time**2 - centres**2 + max(blur, problem.step) ** 2
    if problem.forward.heart is None:
        return centres, np.sqrt(variances)

    mesh, node_of = weld(problem.heart)
    areas, bending = mesh.node_areas, stiffness(mesh)
    bending = (
        bending @ sparse.diags_array(_BENDING * equivalent_radius(mesh) ** 4 / areas) @ bending
    )
    precision = problem.heart.node_areas / variances
    system = bending + sparse.diags_array(np.bincount(node_of, precision))
    times = spsolve(system.tocsc(), np.bincount(node_of, precision * centres))[node_of]
    return np.clip(times, 0, time[-1]), np.sqrt(variances + (times - centres) ** 2)
