"""The peer: a forward problem assembled and solved anew with scikit-fem and pyamg."""

import numpy as np
import pyamg
import skfem
from scipy.sparse.linalg import splu
from scipy.spatial import KDTree
from skfem.helpers import dot, grad


@skfem.BilinearForm
def conduction(u, v, w):
    return w.sigma * dot(grad(u), grad(v))


class Anew:
    """It is spared all that need not be repeated: the basis, and the instants that others span."""

    def __init__(self, torso, heart_tissues, heart, beat):
        volume = torso.volume
        outside = ~volume.select(heart_tissues)
        self.masks = {tissue: volume.select(tissue)[outside] for tissue in volume.tissues}
        self.nominal = torso.conductivities
        self.free = np.setdiff1d(volume.tetrahedra, volume.tetrahedra[~outside])
        self.wall = KDTree(volume.points).query(heart.points)[1]
        mesh = skfem.MeshTet(volume.points.T.copy(), volume.tetrahedra.T.copy())
        self.basis = skfem.Basis(mesh, skfem.ElementTetP1(), elements=np.flatnonzero(outside))
        self.electrodes = torso.electrodes.weights[:, self.free]
        patterns, sizes, courses = np.linalg.svd(beat, full_matrices=False)
        kept = sizes > 1e-6 * sizes[0]
        self.patterns, self.courses = patterns[:, kept] * sizes[kept], courses[kept]

    def __call__(self, factors, direct=False):
        """Leads x time against their mean, with the tissues' conductivities times `factors`."""
        sigma = sum(m * self.nominal[t] * factors.get(t, 1) for t, m in self.masks.items())
        stiffness = conduction.assemble(self.basis, sigma=sigma[:, None])[self.free]
        matrix, loads = stiffness[:, self.free], -stiffness[:, self.wall] @ self.patterns
        if direct:
            factors = splu(matrix.tocsc(), "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True})
            fields = factors.solve(loads)
        else:
            solver = pyamg.smoothed_aggregation_solver(matrix)
            fields = np.column_stack([solver.solve(b, tol=1e-6, accel="cg") for b in loads.T])
        signals = self.electrodes @ fields @ self.courses
        return signals - signals.mean(axis=0)
