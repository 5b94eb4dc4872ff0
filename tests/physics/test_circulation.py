import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import solve_ivp

from cardiuq.physics import circulation as equations

LOOPS = {
    "healthy": equations.Loop(1000.0, 2.4, 0.825, 1.87, 0.3, 0.8),
    "failing": equations.Loop(2400.0, 0.25, 1.8, 7.5, 0.55, 1.2),
    "fast and stiff": equations.Loop(600.0, 5.0, 0.4, 0.7, 0.1, 0.45),
}
ANY_LOOP = st.builds(
    equations.Loop,
    *(
        st.floats(*ends)
        for ends in [(500, 2500), (0.2, 5), (0.37, 1.9), (0.66, 8), (0.1, 0.45), (0.5, 1.5)]
    ),
)


def settled(loop):
    trace = np.empty((equations.steps_per_beat(loop) + 1, equations.STATES))
    return *equations.settle(loop, trace), trace


def documented(time, state, loop):
    """The equations as docs/circulation.md states them, sharing no code with the solver."""
    _, peak, resistance, compliance, rise, period = loop
    fall = 1 / (1 / 0.2 + 1 / (period - rise))
    phase = 2.5 * time / (rise + 1.5 * time) if time < rise else max(1 - (time - rise) / fall, 0)
    e = np.sin(np.pi / 2 * phase) ** 2
    a = np.sin(np.pi * max((time / period - 0.78) / 0.22, 0)) ** 2
    left = [0.14 + 0.1 * a, 0.05 + (peak - 0.05) * e, 1 / compliance, 1 / 60]
    p = state[:8] * [*left, 0.08 + 0.07 * a, 0.035 + 0.515 * e, 1 / 4.5, 1 / 10]
    q, drop = state[8:], p - np.roll(p, -1)
    out = drop / [1, 1, 0.95 * resistance, 0.03, 1, 1, 0.07, 0.012]
    out[[0, 1, 4, 5]] = q
    loss = np.array([0.004, 0.002 + 0.05 * resistance, 0.003, 0.012]) * q
    drive = drop[[0, 1, 4, 5]] - loss - np.array([16, 25, 8, 20]) * 1e-6 * q**2
    speeding = drive / [2e-4, 5e-4, 1.5e-4, 3e-4] * ((q > 0) | (drive > 0))
    return [*(np.roll(out, 1) - out), *speeding]


@pytest.mark.parametrize("loop", LOOPS.values(), ids=LOOPS)
def test_a_beat_agrees_with_a_tight_integration(loop):
    beat, _, trace = settled(loop)
    tight = {"rtol": 1e-9, "atol": 1e-9, "dense_output": True, "args": (loop,)}
    exact = solve_ivp(documented, (0, loop.period), trace[0], **tight).sol
    assert np.abs(exact(np.linspace(0, loop.period, len(trace))).T - trace)[:, :8].max() < 0.05
    fine = exact(np.linspace(0, loop.period, 20001))
    root = fine[2] / loop.compliance + 0.05 * loop.resistance * fine[9]
    expected = fine[1].max(), fine[1].min(), root.mean(), root.max(), root.min()
    assert beat[:5] == pytest.approx(expected, abs=0.15)
    assert beat.ejection_time == pytest.approx(loop.period * (fine[9] > 1e-5).mean(), abs=1e-3)


@given(ANY_LOOP)
def test_the_beat_is_periodic_and_keeps_its_blood(loop):
    _, beats, trace = settled(loop)
    assert beats < equations.MOST_BEATS
    assert trace[:, :8].sum(axis=1) == pytest.approx(loop.stressed_volume, rel=1e-10)
    assert trace[-1] == pytest.approx(trace[0], abs=1e-6)
    assert trace[:, :8].min() > 0
    assert trace[:, 8:].min() >= 0


@pytest.mark.parametrize("loop", LOOPS.values(), ids=LOOPS)
def test_the_periodic_beat_is_the_one_that_plain_beating_reaches(loop):
    expected, _, trace = settled(loop)
    state = np.append(np.full(8, loop.stressed_volume / 8), np.zeros(4))
    for _ in range(400):
        found = equations.beat(state, loop, trace)
    assert found == pytest.approx(expected, rel=1e-6)
