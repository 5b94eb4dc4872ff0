import numpy as np
import pytest
from scipy.spatial import KDTree
from scipy.special import expit

import cardiuq as cq
from cardiuq.conduction.waveform import Waveform
from cardiuq.geometry.phantom import Phantom
from cardiuq.models.conduction import measure
from cardiuq.models.phantom_ecg import TRUTH
from cardiuq.reconstruction.methods import Propagation

PLACES = Phantom().ecg_electrodes


def anatomy(member, size=4, **settings):
    return cq.models.twelve_lead(cq.phantom_ventricles(member, size), PLACES, **settings)


def recorded(model, **values):
    signals = np.pad(model.beat(**values).signals, ((0, 0), (150, 150)))
    return cq.Recording(
        signals + np.random.default_rng(0).normal(0, 0.003, signals.shape), 1000, "mV"
    )


@pytest.fixture(scope="module")
def database():
    return cq.conduction_database((anatomy(member) for member in (1, 2, 3)), runs=60)


@pytest.fixture(scope="module")
def ecg():
    """From an anatomy that the database lacks, on a finer mesh than the fit has."""
    return recorded(anatomy(0, 3), **TRUTH)


@pytest.fixture(scope="module")
def fit(database, ecg):
    return cq.fit_conduction(anatomy(0), ecg, database=database)


def widths(fit):
    table = fit.summary()
    assert all(table.lower[name] < value < table.upper[name] for name, value in TRUTH.items())
    return table.upper - table.lower


def test_the_database_is_uniform_on_the_ordered_ranges(database):
    values = database.data["inputs"].values.reshape(-1, 3)
    assert (values.argmin(axis=1) == 0).all() and values.min() >= 50 and values.max() <= 5000
    assert values.mean(axis=0) == pytest.approx(50 + 4950 * np.array([2, 5, 5]) / 8, rel=0.05)


def test_three_runs_and_a_few_more_fit_a_new_anatomy(fit, ecg):
    assert fit.success and fit.info["preparing_runs"] == 3 and fit.data["runs_to_fit"] <= 6
    outputs, targets = anatomy(0)(**fit.parameters), cq.ecg_features(ecg)
    assert outputs["qrs_duration"] == pytest.approx(targets["qrs_duration"], abs=5)
    assert outputs["axis"] == pytest.approx(targets["axis"], abs=10)
    assert (fit.samples["c_myo"] <= np.minimum(fit.samples["c_lv"], fit.samples["c_rv"])).all()


def test_two_features_leave_the_endocardia_open_and_the_waveform_narrows_them(fit, database, ecg):
    assert fit.identified == ["c_myo"] and not fit.verdict.trusted
    whole = cq.fit_conduction(anatomy(0), ecg, database=database, waveform=True)
    assert (widths(whole) < 0.6 * widths(fit)).all()
    assert whole.verdict.trusted and whole.correlations.min() > 0.97


def test_an_ecg_beyond_the_database_gets_no_estimate(database, ecg):
    slow = cq.Recording(ecg.signals, 250, "mV")
    fit = cq.fit_conduction(anatomy(0), slow, database=database, waveform=True, budget=5)
    assert not fit.success and not fit.has_posterior and not fit.verdict.trusted
    assert any("outside the range" in reason for reason in fit.verdict.reasons)


def test_a_waveform_of_another_activation_is_noticed(database):
    ecg = recorded(anatomy(0, 3, block="left"))
    fit = cq.fit_conduction(anatomy(0), ecg, database=database, samples=0, budget=4)
    assert not fit.verdict.trusted and "does not activate as this heart" in fit.verdict.reasons[0]


def test_fitting_the_roots_finds_where_the_beat_began():
    heart = cq.phantom_ventricles(0, 4)
    apex, wall = (anatomy(0, pacing="rv_apex").origins.nodes, anatomy(0).origins.nodes[-1:])
    ecg = recorded(anatomy(0, 3, roots=heart.points[wall]), c_myo=400, c_lv=3000)
    fit = cq.fit_conduction(
        anatomy(0, roots=heart.points[apex]), ecg, runs=40, fit_roots=True, samples=0
    )
    assert np.linalg.norm(heart.points[apex] - heart.points[wall]) > 35
    assert np.linalg.norm(fit.roots[:, :3] - heart.points[wall]) < 15


def test_the_monodomain_makes_the_runs_that_count():
    """On a heart of a third of the size, in which a run takes under a second."""
    whole = cq.phantom_ventricles(size=4)
    points = whole.centre + (whole.points - whole.centre) / 3
    heart = cq.Ventricles(
        cq.Volume(points, whole.tetrahedra, units="mm"), *(side.used for side in whole.endocardia)
    )
    places = {name: (place + whole.centre) / 2 for name, place in PLACES.items()}
    model = cq.models.twelve_lead(heart, places, solver="monodomain", spacing=0.6, layer=1.2)
    ecg = model(c_myo=600, c_lv=1500, c_rv=1500)["ecg"]
    ranges = {"c_myo": (400, 1200), "c_lv": 1500, "c_rv": 1500}
    fit = cq.fit_conduction(model, ecg, parameters=ranges, runs=20, noise={"qrs_duration": 1})
    assert fit.success and fit.info["solver"] == "monodomain" and fit.n_runs <= 6
    assert fit.summary().lower["c_myo"] < 600 < fit.summary().upper["c_myo"]
    simulated = measure(model.beat(**fit.parameters).signals).features
    assert fit.measurements.fitted["qrs_duration"] == pytest.approx(simulated["qrs_duration"])


def test_a_waveform_matches_itself_whatever_its_gains(ecg):
    found = measure(ecg.signals)
    other = measure(ecg.signals * np.repeat([0.5, 0.2], 6)[:, None])
    assert Waveform(found).alignment(other)[1] == pytest.approx([2] * 2 + [5] * 6, rel=0.02)
    assert np.linalg.norm(Waveform(found).residual(other)) < 0.02
    assert np.linalg.norm(Waveform(found).residual(measure(-ecg.signals))) > 0.9


def test_the_saved_result_reports_and_predicts(fit, tmp_path, browser):
    loaded = cq.load(fit.save(tmp_path / "fit.nc"))
    assert loaded.ecg.equals(fit.ecg) and loaded.roots.shape == (7, 4)
    text = browser(loaded.report(tmp_path / "fit.html")).inner_text("body")
    assert all(word in text for word in ("aVF", "Into the cavities", "Posterior", "Observability"))
    paced = anatomy(0, pacing="rv_apex", outputs=["qrs_duration"])
    predicted = cq.propagate(paced, loaded, budget=15, seed=0).mean["qrs_duration"]
    assert predicted > fit.measurements.target["qrs_duration"] + 20


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"parameters": {"c_mio": (50, 500)}}, "Did you mean 'c_myo'"),
        ({"tolerances": {"qrs": 3}}, "Unknown measurement"),
        ({"database": "anatomies.nc"}, "conduction_database"),
        ({"waveform": True, "samples": 0}, "samples"),
    ],
)
def test_bad_settings_are_refused_before_any_run(ecg, settings, message):
    with pytest.raises(cq.InputError, match=message):
        cq.fit_conduction(anatomy(None), ecg, **settings)


def test_a_saved_fit_is_a_prior_for_imaging(fit, tmp_path):
    model, body = anatomy(0, 3), Phantom(0.45)
    nearest = KDTree(model.heart.points).query(body.ventricles.points)[1]
    times = 10 + model.beat(**TRUTH).activation[nearest]
    layer = cq.DoubleLayer(body.ventricles)
    matrix = cq.transfer_matrix(layer, cq.Torso(body.skin, body.vest[::2])).values
    signals = matrix @ (100 * expit((np.arange(0, times.max() + 15, 2) - times[:, None]) / 2))
    signals += np.random.default_rng(0).normal(0, 0.03 * signals.std(), signals.shape)
    prior = Propagation(calibration=cq.load(fit.save(tmp_path / "fit.nc")), deviation=0)
    image = cq.reconstruct(signals, layer, matrix, 500, prior=prior)
    assert abs(image.activation.values - times).mean() < times.std() / 3
