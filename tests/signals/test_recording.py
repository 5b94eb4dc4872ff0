import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import cardiuq as cq
from cardiuq.signals.leads import ELECTRODES, STANDARD_LEADS

SEEDS = st.integers(0, 2**32)


def electrodes(seed=0, **keys):
    return cq.Recording(np.random.default_rng(seed).normal(size=(9, 20)), leads=ELECTRODES, **keys)


@given(SEEDS, st.permutations(ELECTRODES))
def test_the_twelve_leads_by_their_definitions(seed, order):
    recording = electrodes(seed)
    ra, la, ll, *chest = recording.signals
    frontal = [
        la - ra,
        ll - ra,
        ll - la,
        ra - (la + ll) / 2,
        la - (ra + ll) / 2,
        ll - (ra + la) / 2,
    ]
    leads = recording.select(order).twelve_leads()
    assert leads.leads == STANDARD_LEADS
    assert np.allclose(leads.signals, [*frontal, *(chest - (ra + la + ll) / 3)])


@given(st.permutations(STANDARD_LEADS[:6]))
def test_any_two_frontal_leads_give_the_others(frontal):
    whole = electrodes().twelve_leads()
    assert np.allclose(whole.select([*frontal[:2], *STANDARD_LEADS[6:]]).twelve_leads(), whole)


@pytest.mark.parametrize(
    "reference, rows", [("mean", range(8)), ("Wilson", [0, 1, 2]), ("v2", [4]), ([0, "LL"], [0, 2])]
)
def test_references(reference, rows):
    recording = electrodes(bad=["V6"])
    expected = recording.signals - recording.signals[rows].mean(axis=0)
    assert np.allclose(recording.referenced(reference), expected)


def test_a_bad_lead_is_no_reference_and_spoils_what_is_made_of_it():
    recording = electrodes(bad=["LL"])
    with pytest.raises(cq.InputError, match="needs the bad lead LL"):
        recording.referenced("wilson")
    assert recording.twelve_leads().good.tolist() == [True] + [False] * 11


def test_unusable_leads_stay_so_under_another_reference():
    recording = cq.Recording([[1, 1, 1], [1, np.nan, 2], [1, 2, 3], [3, 0, 1], [0, 4, 2]], bad=[2])
    assert recording.unusable == {0: "flat", 1: "not finite", 2: "marked bad"}
    assert recording.referenced().good.tolist() == [False, False, False, True, True]


def test_a_dead_lead_stays_unusable_among_the_twelve():
    signals = np.array(electrodes().twelve_leads())
    signals[0] = 0
    eight = cq.Recording(signals, leads=STANDARD_LEADS).select(["I", "II", *STANDARD_LEADS[6:]])
    assert eight.twelve_leads().good.tolist() == [False, True] + [False] * 4 + [True] * 6


def test_units_windows_and_marks():
    marks = {"qrs_onset": np.array([5.0]), "activation": np.arange(9.0)[None]}
    recording = electrodes(rate=500, unit="µV", marks=marks, bad=["LA"])
    part = recording.to("mV").window(4, 10).select(["V1", "la"])
    assert part.signals == approx(recording.signals[[3, 1], 4:10] / 1000)
    assert (part.bad, part.marks["qrs_onset"], part.marks["activation"].tolist()) == (
        (1,),
        1,
        [[-1, -3]],
    )
    array = part.to_xarray()
    assert (array.attrs["units"], array["time"].values.tolist()) == ("mV", [0, 2, 4, 6, 8, 10])


@pytest.mark.parametrize(
    "misuse, message",
    [
        (lambda: electrodes(rate=0), "above 0"),
        (lambda: electrodes(unit="mA"), "Unknown unit"),
        (lambda: electrodes(bad=["V7"]), "Unknown lead 'V7'"),
        (lambda: electrodes().time, "does not state its sampling rate"),
        (lambda: electrodes().to("mV"), "does not state its unit"),
        (lambda: electrodes().window(5, 21), "not within the 20 samples"),
        (lambda: electrodes().select(range(8)).twelve_leads(), "needs V6"),
        (lambda: cq.Recording(np.eye(2), leads=["i", "I"]), "two leads 'I'"),
    ],
)
def test_refusals(misuse, message):
    with pytest.raises(cq.InputError, match=message):
        misuse()
