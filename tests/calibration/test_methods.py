from dataclasses import replace

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy import optimize, sparse

import cardiuq as cq
from cardiuq.calibration import policy

circulation, setup_of = cq.models.circulation, cq.models.circulation_setup


def meets(inputs, targets, tolerances):
    outputs = circulation(**inputs)
    return all(abs(outputs[name] - targets[name]) <= tolerances[name] for name in targets)


@pytest.mark.parametrize("setup", ["2p", "3p", "5p", "6p"])
def test_after_training_every_patient_is_fitted_in_two_runs(setup, trained, patients):
    runs = []
    for _, targets in patients(setup, 15):
        fit = trained(setup).calibrate(targets, samples=0)
        assert fit.success
        assert meets(fit.parameters, targets, setup_of(setup).tolerances)
        runs.append(fit.n_runs)
    assert np.mean(runs) <= 2


def test_true_runs_correct_an_emulator_that_is_too_coarse(trained, patients):
    tight = {name: size / 100 for name, size in setup_of("6p").tolerances.items()}
    for _, targets in patients("6p", 8):
        fit = trained("6p").calibrate(targets, tolerances=tight, samples=0)
        assert meets(fit.parameters, targets, tight)
        assert fit.n_runs < 30


def test_untrained_it_needs_fewer_runs_than_least_squares(patients, counted):
    (ranges, tolerances), own, peer = setup_of("3p"), 0, 0
    ends = np.transpose(list(ranges.values()))
    for _, targets in patients("3p", 15):
        model = counted(circulation)
        fit = cq.calibrate(model, ranges, targets, tolerances, samples=0)
        assert fit.success
        assert fit.n_runs == len(model.calls)
        own, fits = own + fit.n_runs, []

        def misfit(values, targets=targets, fits=fits):
            outputs = circulation(*values)
            misfits = [(outputs[name] - targets[name]) / tolerances[name] for name in targets]
            fits.append(max(map(abs, misfits)) <= 1)
            return misfits

        optimize.least_squares(misfit, ends.mean(axis=0), bounds=ends, x_scale=np.ptp(ends, axis=0))
        peer += fits.index(True) + 1
    assert own < peer


@pytest.fixture(scope="module")
def agent():
    return cq.train(circulation, *setup_of("2p"), method="agent", budget=2000)


def test_the_agent_succeeds_in_half_the_runs_of_the_simplex(agent, patients, tmp_path):
    loaded, (ranges, tolerances) = cq.load(agent.save(tmp_path / "agent.nc")), setup_of("2p")
    cohort = [targets for _, targets in patients("2p", 25)]
    own = [loaded.calibrate(targets, samples=0) for targets in cohort]
    simplex = [
        cq.calibrate(circulation, ranges, targets, tolerances, method="simplex", samples=0)
        for targets in cohort
    ]
    assert {fit.info["method"] for fit in own} == {"agent"}
    assert all(fit.success for fit in own)
    assert sum(fit.n_runs for fit in own) <= sum(fit.n_runs for fit in simplex) / 2


def test_the_learnt_policy_beats_random_actions(agent, patients):
    chances = agent.data["policy"]
    aimless = replace(agent, data=agent.data.assign(policy=0 * chances + 1 / chances.shape[1]))
    runs = [
        sum(
            calibrator.calibrate(targets, tolerances={"edv": 8, "esv": 8}, samples=0).n_runs
            for _, targets in patients("2p", 25)
        )
        for calibrator in (agent, aimless)
    ]
    assert runs[0] < 0.7 * runs[1]


def test_exploration_moves_one_parameter_by_1_10_or_100_steps(agent):
    steps = np.diff(agent.data["points"].values.reshape(-1, 100, 2), axis=1) / policy.STEP
    assert set(np.abs(steps).sum(axis=2).round(6).ravel()) == {1, 10, 100}
    assert agent.data.sizes["state"] == 70


def test_value_iteration_gives_the_discounted_steps_to_success():
    # Two states in a row before success. The first action goes on, and the second stays.
    counts = sparse.csr_array([[0, 5, 0], [5, 0, 0], [0, 0, 5], [0, 5, 0]])
    expected = [-1.99, -1 - 0.99 * 1.99, -1, -1.99]
    assert policy.action_values(counts, 2) == pytest.approx(expected, abs=1e-3)


def test_the_agent_must_explore_first(trained):
    with pytest.raises(cq.InputError, match="explore first"):
        trained("2p").calibrate({"edv": 150, "esv": 70}, method="agent")


@given(st.lists(st.floats(0, 1), min_size=3, max_size=3))
@example([0, 1, 0.25])  # most descents end at a local minimum
def test_any_reachable_target_of_a_curved_model_is_fitted(truth):
    def model(a, b, c):
        return np.array([np.exp(2 * a) + b, np.sin(2 * b) - a * c, (c + 0.2) ** 3 + a])

    fit = cq.calibrate(model, dict.fromkeys("abc", (0, 1)), model(*truth), 0.01, samples=0)
    assert np.abs(model(**fit.parameters) - model(*truth)).max() <= 0.01


def test_a_region_where_the_model_fails_is_walked_around():
    def model(a, b):
        if abs(a - 0.5) < 0.15 and b < 0.7:
            raise RuntimeError("diverged")
        return {"sum": a + b, "difference": a - b}

    tolerances = {"sum": 0.01, "difference": 0.01}
    fit = cq.calibrate(model, {"a": (0, 1), "b": (0, 1)}, model(0.9, 0.1), tolerances)
    assert fit.parameters == pytest.approx({"a": 0.9, "b": 0.1}, abs=0.01)
    assert "diverged" in str(fit.verdict)


@pytest.mark.parametrize("method", ["trust-region", "simplex"])
def test_the_budget_is_never_exceeded(method, counted):
    model = counted(lambda a, b: a * b)
    fit = cq.calibrate(model, {"a": (0, 1), "b": (0, 1)}, 0.9, 1e-9, method=method, budget=5)
    assert len(model.calls) == fit.n_runs == 5
    assert not fit.success
    assert "budget is spent" in str(fit.verdict)
