"""Physiological priors, on beats that were made with another model than theirs."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import block_diag, toeplitz

import cardiuq as cq
from cardiuq.reconstruction.kalman import smooth
from cardiuq.reconstruction.methods import Kalman, Likelihood, Propagation, Tikhonov


@pytest.fixture(scope="module")
def irregular():
    cases = runpy.run_path(Path(__file__).parents[2] / "benchmarks/reconstruct/cases.py")
    beats = cases["irregular"]()
    return beats, cq.transfer_matrix(beats[0].heart, beats[0].torso)


@pytest.fixture(scope="module")
def gaussian_error(beat, image_of):
    return image_of(beat.qrs, prior="adaptive").score(beat.truth[:, :70])["error"]


@pytest.mark.parametrize("prior", [None, "activation", "wavefront", "propagation"])
def test_a_front_sharpens_a_paced_beat(beat, image_of, gaussian_error, prior):
    scores = image_of(beat.qrs, prior=prior).score(beat.truth[:, :70])
    assert scores["error"] < 0.95 * gaussian_error
    assert scores["activation_correlation"] > 0.93
    assert min(scores["coverage"], scores["activation_coverage"]) > 0.9


@pytest.mark.parametrize("number", range(4))
def test_two_origins_or_a_block_stay_within_the_intervals(irregular, number):
    case, matrix = irregular[0][number], irregular[1]
    image = cq.reconstruct(case.signals, case.heart, matrix, 1000)
    scores = image.score(case.truth)
    assert image.info["chosen_prior"] == "activation"
    assert scores["coverage"] > 0.9
    assert scores["activation_coverage"] > 0.85


def test_a_blocked_patch_is_found_late(beat, irregular):
    case, matrix = irregular[0][2], irregular[1]
    image = cq.reconstruct(case.signals, case.heart, matrix, 1000)
    patch = np.linalg.norm(case.heart.points - beat.phantom.sites["anterior"], axis=1) < 22
    errors = image.activation.values - np.diff(case.truth).argmin(axis=1)
    assert abs(errors[patch].mean()) < 10  # The block delays it by 35 ms.


def test_two_origins_are_learned(beat, irregular):
    case, matrix = irregular[0][1], irregular[1]
    image = cq.reconstruct(case.signals, case.heart, matrix, 1000, prior="propagation")
    found = case.heart.points[image.info["origins"]]
    for site in ("anterior", "posterior"):
        assert np.linalg.norm(found - beat.phantom.sites[site], axis=1).min() < 25


def test_given_origins_hold_and_wrong_ones_widen_the_intervals(beat, image_of):
    times = beat.known["activation"].values
    right, wrong = (
        image_of(beat.qrs, prior=Propagation([node], speed=1.5))
        for node in (times.argmin(), times.argmax())
    )
    assert right.info["speed"] == pytest.approx(1.5)
    assert np.corrcoef(right.activation, times)[0, 1] > 0.95
    assert wrong.data["activation_std"].mean() > 1.5 * right.data["activation_std"].mean()


def test_a_calibration_gives_the_times_up_to_the_clock(beat, image_of):
    times = beat.known["activation"]
    fit = SimpleNamespace(
        kind="conduction", activation=times - 30, groups={"heart": beat.heart.to_dataset()}
    )
    image = image_of(beat.qrs, prior=Propagation(calibration=fit, deviation=0))
    assert abs(image.activation.values - times.values).max() < 5
    fit.groups["heart"] = xr.Dataset({"points": fit.groups["heart"]["points"] + 100})
    with pytest.raises(cq.InputError, match="same frame"):
        image_of(beat.qrs, prior=Propagation(calibration=fit))


def test_a_beat_too_fast_for_muscle_gets_no_front(beat, image_of):
    assert image_of(beat.qrs, rate=1500).info["chosen_prior"] == "adaptive"


def test_draws_of_a_front_have_the_stated_spread(beat, image_of):
    image = image_of(beat.qrs, prior="activation", draws=40)
    scaled = ((image.draws - image.mean) / image.std).values
    assert scaled.std() == pytest.approx(1, abs=0.1)
    assert abs(scaled.mean()) < 0.1


@settings(max_examples=10, deadline=None)
@given(st.integers(0, 99), st.integers(1, 6), st.floats(0, 0.99))
def test_the_smoother_is_the_joint_gaussian(seed, steps, memory):
    rng = np.random.default_rng(seed)
    seen, evidence = rng.standard_normal((steps, 2, 3)), rng.standard_normal((steps, 3))
    prior = np.kron(toeplitz(memory ** np.arange(steps)), np.eye(3))
    joint = np.linalg.inv(np.linalg.inv(prior) + block_diag(*seen.mT @ seen))
    means, covariances = smooth(seen.mT @ seen, evidence, memory)
    np.testing.assert_allclose(means.ravel(), joint @ evidence.ravel(), atol=1e-8)
    np.testing.assert_allclose(covariances[0], joint[:3, :3], atol=1e-8)


def test_the_kalman_prior_recovers_its_own_process():
    rng, memory = np.random.default_rng(0), np.exp(-1 / 30)
    truth = rng.standard_normal((40, 200)) @ np.linalg.cholesky(toeplitz(memory ** np.r_[:200])).T
    matrix = rng.standard_normal((60, 40)) * np.geomspace(1, 0.01, 40)
    signals = matrix @ truth + 0.5 * rng.standard_normal((60, 200))
    options = {"rate": 1000, "likelihood": Likelihood(noise=0.5, model_error=0)}
    alone = cq.reconstruct(signals, None, matrix, prior=Tikhonov(0), **options)
    image = cq.reconstruct(
        signals, None, matrix, prior=Tikhonov(0, time=Kalman()), draws=20, **options
    )
    assert image.score(truth)["error"] < 0.9 * alone.score(truth)["error"]
    assert image.score(truth)["coverage"] == pytest.approx(0.95, abs=0.03)
    assert float(((image.draws - image.mean) / image.std).std()) == pytest.approx(1, abs=0.05)
