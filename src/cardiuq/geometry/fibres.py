"""Fibres by Streeter's rule: the helix angle turns evenly through each wall."""

import numpy as np

from cardiuq.core.arrays import Floats
from cardiuq.geometry.voxels import Scatter

HELIX = 60.0
"""Degrees above the circumference at the endocardium, and below it at the epicardium."""


def rule_based_fibres(
    points: Floats, left: Scatter, right: Scatter, outer: Scatter, axis: Floats
) -> Floats:
    """Unit directions. The septum counts as left ventricle, with its right side as the outside."""
    feet = np.array([wall.nearest(points) for wall in (left, right, outer)])
    to_left, to_right, to_outer = np.linalg.norm(feet - points, axis=2)
    free_right = to_left > np.maximum(to_right, to_outer)
    inner = np.where(free_right[:, None], feet[1], feet[0])
    beyond = np.where((free_right | (to_outer < to_right))[:, None], feet[2], feet[1])
    through = beyond - inner
    depth = np.vecdot(points - inner, through) / np.vecdot(through, through).clip(1e-12)
    # Any direction will do at the very apex, where the wall faces along the axis.
    around = np.cross(axis + 1e-6, through + 1e-9 * np.array([1, 2, 3]))
    upwards = np.cross(through + 1e-9 * np.array([1, 2, 3]), around)
    angle = np.radians(HELIX) * (1 - 2 * depth.clip(0, 1))[:, None]
    around, upwards = (v / np.linalg.norm(v, axis=1, keepdims=True) for v in (around, upwards))
    return np.cos(angle) * around + np.sin(angle) * upwards
