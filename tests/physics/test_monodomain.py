import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import solve_ivp

from cardiuq import InputError
from cardiuq.physics.activation import Diffusivities, Tissue
from cardiuq.physics.monodomain import Cell, Monodomain, Stimulus

ALONG, ACROSS = (1, 0, 0), (0, 1, 0)


def plane_speed(diffusivity, fibre, widths, cell=None):
    """In a strand along x, whose voxels are so many `widths` of its front."""
    cell = cell or Cell()
    spacing = widths * cell.front_width(diffusivity if fibre == ALONG else diffusivity / 4)
    count = round(40 / widths)
    strand = Monodomain(
        np.ones((count, 1, 1), bool), spacing, diffusivity, diffusivity / 4, fibre, cell
    )
    times = strand.run([Stimulus(np.arange(count // 10))]).activation
    middle = np.arange(2 * count // 5, 3 * count // 4)
    return spacing / np.polyfit(middle, times[middle], 1)[0]


@pytest.mark.parametrize(("fibre", "felt"), [(ALONG, 1000), (ACROSS, 250)])
def test_the_speed_converges_with_the_grid(fibre, felt):
    errors = [abs(plane_speed(1000, fibre, w) / Cell().speed(felt) - 1) for w in (2, 1, 0.25)]
    assert errors[0] > 2 * errors[1] > 4 * errors[2]
    assert errors[2] < 0.003


def test_the_speed_grows_with_the_root_of_the_diffusivity_on_one_grid():
    """The eikonal solver takes its speeds from `Cell.speed`."""
    for fibre, share in ((ALONG, 1), (ACROSS, 0.25)):
        for diffusivity in (300, 1200, 4800):
            speed = plane_speed(diffusivity, fibre, (300 / diffusivity) ** 0.5)
            assert speed == pytest.approx(1.072 * (share * diffusivity / 1000) ** 0.5, rel=0.015)
    other = Cell(tau_in=0.15, tau_out=4, tau_close=100)
    assert plane_speed(1000, ALONG, 0.5, other) == pytest.approx(other.speed(1000), rel=0.01)


@pytest.mark.parametrize("fibre", [(1, 1, 0), (1, -2, 3), (0.9, -0.3, 0.3)])
def test_oblique_fibres_give_the_tensors_speed(fibre):
    shape, spacing = (40, 60, 60), 0.4
    block = Monodomain(np.ones(shape, bool), spacing, 1000, 250, fibre)
    times = block.run([Stimulus(np.arange(4 * 60 * 60))], 14).activation.reshape(shape)
    felt = 250 + 750 * fibre[0] ** 2 / np.dot(fibre, fibre)
    assert spacing * 7 / (times[18, 30, 30] - times[11, 30, 30]) == pytest.approx(
        Cell().speed(felt), rel=0.04
    )


@pytest.mark.parametrize(("muscle", "fast", "layer"), [(300, 3000, 2), (800, 2500, 1.6)])
def test_a_fast_layer_is_slowed_by_the_muscle_beneath_it_as_the_eikonal_assumes(
    muscle, fast, layer
):
    shape, spacing = (1, 22, 192), 0.2
    _, depth, distance = spacing * (np.indices(shape).reshape(3, -1) + 0.5)
    along, across = (np.where(depth < layer, fast, muscle * share) for share in (1, 0.25))
    slab = Monodomain(np.ones(shape, bool), spacing, along, across, (1, 0, 1))
    times = slab.run([Stimulus(np.flatnonzero(distance < 3))], 26).activation
    speed = spacing * 50 / (times[150] - times[100])
    assert speed < 0.92 * Cell().speed(fast)
    assert speed == pytest.approx(
        Tissue(layer).speeds(Diffusivities(muscle, fast, fast))[1], rel=0.03
    )


def test_a_cell_follows_an_independent_integration_of_its_equations():
    def rates(_, state):
        v, h = state
        return h * v**2 * (1 - v) / 0.3 - v / 6, (1 - h) / 120 if v < 0.13 else -h / 150

    times = np.arange(10, 400)
    exact = solve_ivp(rates, (2, 400), [1, np.exp(-2 / 150)], t_eval=times, max_step=0.5).y[0]
    wave = Monodomain(np.ones((1, 1, 1), bool), 1, 100).run(
        [Stimulus(np.array([0]))], 400, np.eye(1)
    )
    assert wave.signals[0, times] == pytest.approx(exact, abs=0.005)


@given(st.integers(0, 10**6), st.floats(0.05, 1))
def test_it_stays_stable_on_ragged_tissue_with_any_fibres(seed, anisotropy):
    rng = np.random.default_rng(seed)
    mask = rng.random((6, 6, 20)) < rng.uniform(0.5, 1.2)
    count = mask.sum()
    along = rng.uniform(50, 5000, count)
    tissue = Monodomain(mask, 0.3, along, anisotropy * along, rng.normal(size=(count, 3)))
    v = tissue.run([Stimulus(np.arange(count // 3))], 8, np.eye(count, dtype="f4")).signals
    assert v.min() > -0.05 and v.max() < 1.05


def test_no_current_crosses_a_gap_or_the_end_of_a_row():
    mask = np.zeros((1, 2, 32), bool)
    mask[0, 0, 20:], mask[0, 1, :18] = True, True
    arrival = Monodomain(mask, 0.3, 1000, 250, (0, 1, 1)).run([Stimulus(np.arange(6))]).activation
    assert np.isfinite(arrival[:12]).all() and np.isinf(arrival[12:]).all()


def test_bad_tissue_is_refused():
    with pytest.raises(InputError, match="must be positive"):
        Monodomain(np.ones((2, 2, 2), bool), 0.3, np.nan)
    with pytest.raises(InputError, match="each of 8 voxels"):
        Monodomain(np.ones((2, 2, 2), bool), 0.3, np.ones(3))
