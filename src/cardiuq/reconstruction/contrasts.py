"""Taking the patterns on which a prior says nothing out of a problem, and putting them back."""

import numpy as np
from scipy.linalg import null_space

from cardiuq.core.arrays import Floats
from cardiuq.core.errors import InputError
from cardiuq.reconstruction.problem import Observation


class Contrasts:
    """An observation in orthonormal combinations of the leads, in which no free pattern shows.

    `flat` holds the prior's free patterns, as nodes x patterns. A free reference adds the constant.
    """

    def __init__(self, observation: Observation, flat: Floats | None = None) -> None:
        problem = observation.problem
        matrix, nodes = problem.forward.matrix, problem.nodes
        flat = np.empty((nodes, 0)) if flat is None else flat
        if observation.free_reference:
            # A matrix with a reference of its own hides the constant. The heart's mean stands in.
            matrix = matrix + np.outer(1 - matrix.sum(axis=1), problem.shares)
            flat = np.column_stack([np.full(nodes, nodes**-0.5), flat])
        left, sizes, right = np.linalg.svd(matrix @ flat, full_matrices=False)
        visible = sizes > 1e-8 * np.linalg.norm(matrix)
        if visible.sum() >= len(matrix):
            raise InputError(
                f"{len(matrix)} usable leads are too few for a prior that leaves {visible.sum()} "
                "patterns free, the reference included. Give more leads."
            )
        left, self.flat = left[:, visible], flat @ right[visible].T
        self._fit = (left / sizes[visible]).T
        self.leak = self._fit @ matrix
        """Patterns x nodes: the amount of each free pattern that an image accounts for."""
        self.observation = observation
        self.rows = null_space(left.T).T if visible.any() else np.eye(len(matrix))
        self.matrix, self.signals = self.rows @ matrix, self.rows @ problem.signals
        self.structured = self.rows @ observation.structured @ self.rows.T

    def anchored(self, images: Floats) -> Floats:
        """Images (nodes first), with the free patterns set so that the leads show none."""
        return images - self.flat @ (self.leak @ images)

    def restored(self, signals: Floats | None = None) -> Floats:
        """What the leads hold of the free patterns, on the nodes."""
        signals = self.observation.problem.signals if signals is None else signals
        return self.flat @ (self._fit @ signals)

    @property
    def restored_variance(self) -> Floats:
        """At each node, of what is restored from white noise of variance 1."""
        return np.vecdot(self.flat @ (self._fit @ self._fit.T), self.flat)
