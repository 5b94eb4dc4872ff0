"""[model] builtin = "circulation": a closed loop's ventricular volumes and aortic pressures."""

from typing import Any, Literal

from cardiuq.cli.model_section import ModelSection
from cardiuq.core.errors import InputError
from cardiuq.core.outputs import Model


class Settings(ModelSection):
    setup: Literal["2p", "3p", "5p", "6p"] | None = None
    """For a calibration: the usual ranges of that many parameters, and as many tolerances."""

    def build(self, study: Any) -> Model:
        from cardiuq import models

        if self.setup and not hasattr(study, "tolerances"):
            raise InputError(
                f"{study.path}: a setup is for calibration. List [parameters] instead."
            )
        return getattr(models, str(self.builtin).lower())

    def presets(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """The parameters and the tolerances that a calibration starts from."""
        from cardiuq.models.circulation_setups import circulation_setup

        return circulation_setup(self.setup) if self.setup else ({}, {})
