"""[model] builtin = "heart-position": the ECG as a function of the heart's pose."""

from typing import Any, ClassVar

from cardiuq.cli.anatomy import SourceKeys
from cardiuq.cli.model_section import ModelSection
from cardiuq.core.outputs import Model


class Settings(SourceKeys, ModelSection):
    uses: ClassVar = ("heart", "torso", "recording")

    def build(self, study: Any) -> Model:
        from cardiuq.models.position import heart_position

        heart, torso, recording = map(study.need, self.uses)
        surface = heart.load()
        return heart_position(
            self.source_on(surface),
            torso.load(),
            recording.load(rows=len(surface.points)),
            reference=torso.reference_lead,
            **heart.frame(),
        )
