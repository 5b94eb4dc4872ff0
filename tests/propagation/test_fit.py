import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

import cardiuq as cq


@pytest.fixture
def runs():
    return pd.DataFrame(np.random.default_rng(0).random((40, 2)), columns=["a", "b"])


def test_fit_chooses_its_own_basis(ishigami, ishigami_truth):
    model, parameters = ishigami
    unit = stats.qmc.Sobol(3, rng=0).random(64)
    inputs = dict(zip(parameters, (2 * unit.T - 1) * np.pi, strict=True))
    study = cq.fit(inputs, model(**inputs), parameters)
    assert_allclose(study.total_order, ishigami_truth["total_order"], atol=1e-3)


@settings(max_examples=10)
@given(st.lists(st.floats(0.1, 10), min_size=3, max_size=3), st.floats(-1e3, 1e3))
def test_a_polynomial_is_fitted_exactly(weights, level):
    parameters = {"a": stats.norm(), "b": (-(3**0.5), 3**0.5)}
    inputs = cq.design(parameters, order=2)
    outputs = level + np.dot(weights, [inputs.a, inputs.b, inputs.a * inputs.b])
    study, squares = cq.fit(inputs, outputs, parameters, order=2), np.square(weights)
    assert_allclose([study.mean, study.std**2], [level, squares.sum()], atol=1e-8)
    assert_allclose(study.total_order, (squares[:2] + squares[2]) / squares.sum(), atol=1e-8)


def test_design_and_fit_take_turns_until_the_study_is_trusted(ishigami, ishigami_truth):
    model, parameters = ishigami
    inputs = cq.design(parameters)
    while not (study := cq.fit(inputs, model(**inputs), parameters)).verdict.trusted:
        proposed = cq.design(parameters, inputs, model(**inputs))
        inputs = pd.concat([inputs, proposed], ignore_index=True)
        assert len(inputs) < 100
    assert_allclose(study.total_order, ishigami_truth["total_order"], atol=1e-3)


@pytest.mark.parametrize("order", [None, 2])
def test_runs_that_cover_part_of_a_range_are_not_trusted(runs, order):
    study = cq.fit(runs, runs.a + runs.b, {"a": (0, 2), "b": (0, 1)}, order=order)
    assert not study.verdict.trusted
    assert "cover a only" in str(study.verdict)


@pytest.mark.parametrize("order", [None, 1])
def test_inputs_that_moved_together_are_never_told_apart(runs, unit_square, order):
    runs["b"] = runs.a
    try:
        assert not cq.fit(runs, runs.a + 2 * runs.b, unit_square, order=order).verdict.trusted
    except cq.InputError as error:
        assert "do not determine" in str(error)


def test_missing_outputs_count_as_failed_runs(runs, unit_square):
    study = cq.fit(runs, (runs.a + 2 * runs.b).drop([3, 20]), unit_square)
    assert study.failures.index.tolist() == [3, 20]
    assert_allclose(study.first_order, [0.2, 0.8], atol=1e-5)


@pytest.mark.parametrize(
    "cut",
    [
        lambda table: (table, table.y),
        lambda table: (table[["a", "b"]], table[["id", "y"]]),
        lambda table: (table.set_index("id"), table[["id", "y"]][::-1]),
        lambda table: (table[["a", "b"]], {"y": table.y[::-1]}),
        lambda table: ({"a": table.a[::-1], "b": table.b}, table.y),
        lambda table: (table[["a", "b"]], {"y": table.y.rename_axis("run")[::-1].to_xarray()}),
    ],
    ids=range(6),
)
def test_rows_stay_together_however_a_table_is_cut(runs, unit_square, cut):
    table = runs.assign(id=np.arange(40)[::-1], y=runs.a + 2 * runs.b)
    assert cq.fit(*cut(table), unit_square, order=1).error < 1e-10


def test_outputs_mapped_from_disk_are_fitted_in_chunks(runs, unit_square, tmp_path, monkeypatch):
    monkeypatch.setattr("cardiuq.chaos.least_squares.MOST_BYTES", 2**20)
    x = np.linspace(1, 2, 50_000, dtype=np.float32)
    np.save(tmp_path / "outputs.npy", runs.a.to_numpy()[:, None] + np.outer(runs.b, x))
    study = cq.fit(runs, np.load(tmp_path / "outputs.npy", mmap_mode="r"), unit_square, order=2)
    assert_allclose(study.first_order[0], 1 / (1 + x**2), atol=1e-5)


@pytest.mark.parametrize(
    ("spoil", "remedy"),
    [
        (lambda runs: (runs[["a"]], runs.a), "no column 'b'"),
        (lambda runs: (runs * 1000, runs.a), "row 1 of the inputs, a is .* Check its units"),
        (lambda runs: (runs, np.ones(39)), "40 runs and the outputs 39"),
        (lambda runs: (runs, runs.a * np.nan), "NaN"),
        (lambda runs: (runs, {"y": ["high"] * 40}), "must be numbers"),
        (lambda runs: (runs.assign(id=1), {"id": range(40), "y": runs.a}), "id 1 twice"),
    ],
    ids=range(6),
)
def test_bad_tables_are_refused(runs, unit_square, spoil, remedy):
    with pytest.raises(cq.InputError, match=remedy):
        cq.fit(*spoil(runs), unit_square)
