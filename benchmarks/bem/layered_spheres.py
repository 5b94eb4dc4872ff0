"""The exact potential of a dipole within two concentric spheres, as a Legendre series."""

import numpy as np
from scipy.special import legendre_p_all


def surface_potentials(points, dipole, inner_radius, conductivities, terms=120):
    """Potentials in V at `points` on the insulated outer sphere, for 1 A m along x, y and z.

    Lengths are in m. The dipole lies off centre within the inner sphere, and `conductivities`
    are those of the inner sphere and of the shell.
    """
    radius, offset = np.linalg.norm(points[0]), np.linalg.norm(dipole)
    directions, axis = points / radius, dipole / offset
    cosine = directions @ axis
    n = np.arange(1, terms + 1)
    values, slopes = legendre_p_all(terms, cosine, diff_n=1)[:, 1:]
    inner, shell = conductivities
    thinness = (inner_radius / radius) ** (2 * n + 1)
    gain = (2 * n + 1) ** 2 / (
        n * (inner * (n + (n + 1) * thinness) + shell * (n + 1) * (1 - thinness))
    )
    weights = gain * (offset / radius) ** (n - 1) / (4 * np.pi * radius**2)
    radial = np.outer((n * weights) @ values, axis)
    return radial + (weights @ slopes)[:, None] * (directions - np.outer(cosine, axis))
