"""From potentials at the electrodes to leads."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from cardiuq.core.arrays import Floats
from cardiuq.core.errors import InputError
from cardiuq.geometry.electrodes import Electrodes
from cardiuq.signals.leads import STANDARD_LEADS, reference_weights, twelve_lead_matrix

Reference = str | int | None
"""None, "mean", "wilson", "12-lead", or the name of an electrode."""


@dataclass(frozen=True, eq=False)
class Leads:
    """Each lead is a combination of electrodes, less a reference that all of them share."""

    names: NDArray[Any]
    combinations: sparse.csr_array
    reference: sparse.csr_array

    @classmethod
    def of(cls, electrodes: Electrodes, reference: Reference = None) -> "Leads":
        """The leads of the good electrodes."""
        names = electrodes.names[electrodes.good]
        good = sparse.eye_array(len(electrodes), format="csr")[np.flatnonzero(electrodes.good)]
        kind, labels = str(reference).lower(), [str(name) for name in names]
        combinations, weights = good, np.zeros(len(names))
        if kind == "12-lead":
            names = np.array(STANDARD_LEADS)
            combinations = sparse.csr_array(twelve_lead_matrix(labels)) @ good
        elif kind == "wilson":
            weights = reference_weights(kind, labels)
        elif kind == "mean":
            weights = _mean_weights(electrodes.positions[electrodes.good])
        elif reference is not None:
            weights = good @ (np.arange(len(electrodes)) == electrodes.index(reference))
            if not weights.any():
                raise InputError(f"The reference {reference!r} is a bad lead. Choose another.")
        return cls(names, combinations, sparse.csr_array(weights[None]) @ good)

    def apply(self, values: Floats) -> Floats:
        """From electrodes x anything to leads x anything."""
        flat = np.ascontiguousarray(values).reshape(len(values), -1)
        leads = self.combinations @ flat
        leads -= self.reference @ flat
        return leads.reshape(len(leads), *values.shape[1:])


def _mean_weights(positions: Floats) -> Floats:
    """Each place counts once, so that a mesh's duplicate nodes do not change the mean."""
    _, place, copies = np.unique(positions, axis=0, return_inverse=True, return_counts=True)
    return 1 / (len(copies) * copies[place.ravel()])
