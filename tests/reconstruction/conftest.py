from types import SimpleNamespace

import numpy as np
import pytest

import cardiuq as cq
from cardiuq.geometry.phantom import Phantom


@pytest.fixture(scope="session")
def beat():
    """Leads from a finer mesh with lungs and 30 dB of noise, and a coarse model without lungs."""
    fine, coarse = Phantom(0.9), Phantom(0.6)
    vest, known = fine.vest[::2], coarse.beat("left_wall", rate=500)
    source = fine.beat("left_wall", rate=500)["potentials"].values
    clean = cq.transfer_matrix(fine.heart, fine.torso.replace(electrodes=vest)).values @ source
    noise = 10 ** (-30 / 20) * clean.std()
    signals = clean + noise * np.random.default_rng(0).standard_normal(clean.shape)
    torso = cq.Torso(coarse.skin, vest)
    return SimpleNamespace(
        signals=signals,
        qrs=signals[:, :70],
        noise=noise,
        phantom=coarse,
        heart=coarse.heart,
        torso=torso,
        matrix=cq.transfer_matrix(coarse.heart, torso).values,
        known=known,
        truth=known["potentials"].values,
    )


@pytest.fixture(scope="session")
def whole(beat):
    return cq.reconstruct(beat.signals, beat.heart, beat.matrix, rate=500)


@pytest.fixture(scope="session")
def image_of(beat):
    return lambda signals, **options: cq.reconstruct(
        signals, beat.heart, options.pop("matrix", beat.matrix), **{"rate": 500, **options}
    )
