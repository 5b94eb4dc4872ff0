"""From potentials at the electrodes to leads."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from cardiuq.core.arrays import Floats
from cardiuq.core.errors import InputError, listing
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
        kind, labels = str(reference).lower(), [str(name) for name in electrodes.names]
        combinations = good
        weights: Floats = np.zeros(len(names))
        if kind == "12-lead":
            names, matrix = np.array(STANDARD_LEADS), twelve_lead_matrix(labels)
            if (lost := matrix.any(axis=0) & ~electrodes.good).any():
                raise InputError(
                    f"The 12-lead ECG needs the bad lead {listing(electrodes.names[lost])}. "
                    "Choose another reference, or do not mark it as bad."
                )
            combinations = sparse.csr_array(matrix)
        elif kind == "mean":
            weights = _mean_weights(electrodes.positions[electrodes.good])
        elif reference is not None:
            weights = good @ reference_weights(str(reference), labels, electrodes.good)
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
