"""The base of every [model] section."""

from typing import Any, ClassVar

from cardiuq.cli.study_file import Section
from cardiuq.core.outputs import Model


class ModelSection(Section):
    """`uses` names the study's other sections that the model is built from."""

    uses: ClassVar[tuple[str, ...]] = ()

    builtin: str | None = None

    def build(self, study: Any) -> Model:
        """The model, for the `ModelStudy` that holds this section."""
        raise NotImplementedError
