"""The torsos that the benchmarks run on."""

from pathlib import Path
from typing import NamedTuple

import xarray as xr

from cardiuq.cli.study_file import read_study
from cardiuq.geometry.phantom import Phantom
from cardiuq.geometry.surface import Surface
from cardiuq.geometry.volume_phantom import phantom_volume
from cardiuq.geometry.volume_torso import VolumeTorso
from cardiuq.models.simple_beat import simple_beat

UTAH_STUDY = Path(__file__).parents[2] / "examples" / "utah-conductivity" / "study.toml"


class Case(NamedTuple):
    torso: VolumeTorso
    heart_tissues: list[str]
    heart: Surface
    beat: xr.DataArray
    scale: dict[str, list[str]]

    def factors(self, sample):
        return {tissue: sample[name] for name, tissues in self.scale.items() for tissue in tissues}


def utah():
    model = read_study(UTAH_STUDY).model
    heart = model.volume.volume.surface(model.volume.heart)
    beat = simple_beat(heart, model.beat.origin)
    return Case(model.volume.load_volume_torso(), model.volume.heart, heart, beat, model.scale)


def million():
    """The phantom in 1.6 million tetrahedra."""
    body = Phantom()
    torso = VolumeTorso(phantom_volume(body, size=4.0), body.vest)
    heart = torso.volume.surface("heart")
    beat = simple_beat(heart, body.sites["left_wall"])
    return Case(torso, ["heart"], heart, beat, {"lungs": ["lungs"], "torso": ["torso"]})
