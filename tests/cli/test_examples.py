"""The demo, and the examples on measured data."""

from pathlib import Path

import pandas as pd
import pytest

import cardiuq as cq

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def example(cardiuq, data):
    """Runs a copy of an example, and gives its result."""

    def run(name):
        text = (EXAMPLES / name / "study.toml").read_text(encoding="utf-8")
        text = text.replace("../../../shared/data", data.as_posix())
        Path("study.toml").write_text(text, encoding="utf-8")
        outcome = cardiuq("run", "study.toml", "--strict")
        assert outcome.code == 0, outcome.text
        return cq.load("study.nc")

    return run


def test_heart_position_in_the_utah_tank_matches_the_reference(example, data):
    reference = pd.read_csv(data / "ecgi" / "utah-heart-position" / "reference.csv")
    by_node = example("utah-heart-position").pooled("time")
    assert by_node.std.values == pytest.approx(reference.pop("std").to_numpy(), rel=0.05)
    indices = by_node.total_order.sel(parameter=list(reference)).transpose("lead", "parameter")
    assert indices.values == pytest.approx(reference.to_numpy(), abs=0.03)


def test_computed_tank_potentials_match_the_measured_ones(example, browser):
    run = example("utah-cage-forward")
    assert run.info["median_correlation"] >= 0.995
    assert run.info["relative_error"] <= 0.09
    assert run.potentials["time"].values[[0, -1]].tolist() == [75, 159]
    page = browser("study.html")
    assert page.locator(".maps h4").all_inner_texts() == ["Heart", "Computed", "Measured"]


def test_the_demo_gives_a_trusted_report_that_can_be_mailed(cardiuq, browser):
    assert cardiuq("demo").code == 0
    report = Path("cardiuq-demo/heart-position/study.html")
    assert report.stat().st_size < 6e6
    page = browser(report)
    assert page.locator("#verdict strong").inner_text() == "✓ Trusted"
    maps = [
        title.split()[0] for title in page.locator(".maps").nth(1).locator("h4").all_inner_texts()
    ]
    assert sorted(maps) == ["pitch", "roll", "x", "y", "yaw", "z"]
