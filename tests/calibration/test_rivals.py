import numpy as np
import pytest

import cardiuq as cq

HOURS = np.array([0.5, 1, 2, 4, 8, 12])
RANGES = {"a": (0.05, 3), "b": (0.04, 3.1), "volume": (1, 50)}


def absorption(a, b, volume):
    """Swapping the rates, and scaling the volume by their ratio, changes nothing."""
    return 100 * a / volume / (a - b) * (np.exp(-b * HOURS) - np.exp(-a * HOURS))


@pytest.mark.parametrize(
    ("model", "ends", "target"),
    [
        (lambda a: a**2, (-2, 2), 1),
        (lambda a: a**3 - a, (-1.5, 2), 0.2),
        (lambda a: np.sin(a), (0, 3), 0.5),
        (lambda a: np.tanh(a), (0, 10), 1),
    ],
)
def test_a_few_runs_of_a_curved_model_give_no_trusted_intervals(model, ends, target):
    fit = cq.calibrate(model, {"a": ends}, target, 0.02, samples=100)
    assert fit.success
    assert not fit.verdict.trusted
    assert "refine=True" in fit.doubts[0]


@pytest.mark.parametrize("truth", [(0.5, 0.5), (0.9, 0.2)])
def test_a_few_runs_of_a_linear_model_are_enough(truth):
    def model(a, b):
        return np.array([a + b, a - 2 * b])

    fit = cq.calibrate(model, dict.fromkeys("ab", (0, 1)), model(*truth), 0.01, samples=100)
    assert fit.verdict.trusted
    assert fit.n_runs < 10


def test_refining_gives_a_curved_model_its_true_interval():
    fit = cq.calibrate(lambda a: a**3, {"a": (0, 1)}, 0.1, 0.01, noise=0.2, refine=True)
    grid = np.linspace(0, 1, 1000)
    masses = np.exp(-(((grid**3 - 0.1) / 0.2) ** 2) / 2).cumsum()
    assert fit.verdict.trusted
    assert [float(end["a"]) for end in fit.interval(0.9)] == pytest.approx(
        np.interp([0.05, 0.95], masses / masses[-1], grid), abs=0.03
    )


def test_a_narrow_second_solution_is_found_by_refining_and_feared_without():
    targets = absorption(1.2, 0.2, 20)
    coarse = cq.train(absorption, RANGES, 0.1)
    assert "errs by more than a tolerance" in coarse.calibrate(targets, samples=100).doubts[0]
    for fit in (
        coarse.calibrate(targets, refine=True, samples=100),
        cq.calibrate(absorption, RANGES, targets, 0.1, refine=True, samples=100),
    ):
        assert not fit.verdict.trusted
        assert "not uniquely identifiable" in str(fit.verdict)


def test_a_budget_too_small_to_search_earns_no_trust():
    fit = cq.calibrate(lambda a: a**2, {"a": (-2, 2)}, 1, 0.05, refine=True, budget=8, samples=100)
    assert "refine=True with a larger budget" in fit.doubts[-1]


def test_the_circulation_has_the_single_solution_that_it_states(patients):
    ranges, tolerances = cq.models.circulation_setup("3p")
    for truth, targets in patients("3p", 3):
        tight = {name: size / 100 for name, size in tolerances.items()}
        fit = cq.calibrate(cq.models.circulation, ranges, targets, tight, refine=True, samples=100)
        runs = fit.groups["runs"]
        found = runs["inputs"].values[runs["largest_misfit"].values <= 1]
        assert len(found) > 2
        assert (abs(found - list(truth.values())) / np.ptp([*ranges.values()], axis=1)).max() < 0.05
    assert cq.calibrate(cq.models.circulation, ranges, targets, tolerances).verdict.trusted


def test_targets_that_disagree_by_far_more_than_their_noise_are_not_trusted():
    fit = cq.calibrate(lambda a: np.array([a, a]), {"a": (0, 1)}, [0.3, 0.4], 0.1, noise=0.001)
    assert fit.success
    assert "intervals are too narrow" in fit.doubts[0]
