"""The tables [prior], [likelihood] and [inference] of a reconstruction."""

from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, model_validator

from cardiuq.cli.anatomy import FileSection, RecordingSection
from cardiuq.cli.imaging_extras import NonGaussianKeys, SamplerKeys
from cardiuq.cli.study_file import KeyFault, Section

if TYPE_CHECKING:
    from cardiuq.reconstruction.likelihood import Likelihood
    from cardiuq.reconstruction.problem import Prior

_SPACE_KEYS: dict[str, set[str]] = {
    "automatic": set(),
    "activation": {"width"},
    "wavefront": {"width", "wander", "memory"},
    "propagation": {"width", "origins", "onsets", "speed", "deviation", "calibration"},
    "adaptive": {"passes"},
    "tikhonov": {"order", "wall"},
    "matern": {"length", "smoothness", "along_surface"},
    "learned": {"beats", "generic"},
}
_TIME_KEYS = {
    "separable": "time_length",
    "additive": "time_weight",
    "splines": "knot_spacing",
    "kalman": "time_length",
}


class PriorSection(NonGaussianKeys):
    """What is believed of the heart's potentials."""

    space: Literal[
        "automatic",
        "activation",
        "wavefront",
        "propagation",
        "adaptive",
        "tikhonov",
        "matern",
        "learned",
        "l1",
        "lp",
        "tv",
        "autoencoder",
        "custom",
    ] = "automatic"
    time: (
        Literal[
            "independent", "amplitude", "greensite", "separable", "kalman", "additive", "splines"
        ]
        | None
    ) = None
    """For tikhonov, matern and learned. The others bring their own."""
    passes: int = Field(default=2, ge=1, le=10)
    order: Literal[0, 1, 2] = 2
    wall: PositiveFloat | None = None
    """Couple the two faces of walls up to this thickness, in mm."""
    length: PositiveFloat | None = None
    """The correlation length in mm. By default, by evidence."""
    smoothness: float = 1.5
    along_surface: bool = True
    beats: list[RecordingSection] = Field(default_factory=list)
    """Potentials on the heart's nodes, to learn from."""
    generic: float = Field(default=0.05, gt=0, lt=1)
    endocardium: PositiveFloat = 1
    """The prior's sd in the cavities, relative to that on the epicardium."""
    time_length: PositiveFloat | None = None
    time_weight: PositiveFloat | None = None
    knot_spacing: PositiveFloat | None = None
    width: PositiveFloat | None = None
    """The sd of a wavefront's slope, in ms."""
    wander: PositiveFloat | None = None
    memory: PositiveFloat | None = None
    origins: list[NonNegativeInt] | None = None
    """Nodes, counted from 0. By default they are learned."""
    onsets: list[float] | None = None
    speed: PositiveFloat | None = None
    """In mm/ms. By default it is learned."""
    deviation: NonNegativeFloat | None = None
    calibration: FileSection | None = None
    """The result of a conduction study, which gives the origins and speeds."""

    @model_validator(mode="after")
    def _refuse_idle_keys(self) -> Self:
        allowed = {"space", *_SPACE_KEYS.get(self.space, ()), *self.keys_of(self.space)}
        if self.space in ("tikhonov", "matern", "learned"):
            allowed |= {"time", "endocardium", _TIME_KEYS.get(self.time or "", "time")}
        for key in sorted(self.model_fields_set - allowed):
            raise KeyFault(key, "This prior has no use for it. Remove it, or change the prior.")
        if self.space == "learned" and not self.beats:
            raise KeyFault("space", 'Add beats = [{file = "..."}, ...] to learn from.')
        return self

    def build(self, nodes: int) -> "Prior":
        return self.truncated(self.non_gaussian(self.space) or self._named(nodes))

    def _named(self, nodes: int) -> "Prior":
        from cardiuq.loading import load
        from cardiuq.reconstruction import methods

        plain = _SPACE_KEYS[self.space] - {"beats", "calibration"}
        keys: dict[str, Any] = self.model_dump(include=plain, exclude_none=True)
        if self.calibration:
            keys["calibration"] = load(self.calibration.file)
        if "endocardium" in self.model_fields_set:
            keys["endocardium"] = self.endocardium
        if self.beats:
            keys["beats"] = [beat.read(nodes, ("rate",)).signals for beat in self.beats]
        if self.time:
            value = getattr(self, _TIME_KEYS[self.time]) if self.time in _TIME_KEYS else None
            keys["time"] = getattr(methods, self.time.title())(*[value] if value else [])
        return getattr(methods, self.space.title())(**keys)


class LikelihoodSection(Section):
    """How the leads differ from the forward model."""

    noise: PositiveFloat | None = None
    """An sd in the recording's unit. By default it is estimated."""
    model_error: NonNegativeFloat | None = None
    """Relative to the signals' RMS. By default 0.12, or more if the evidence says so."""
    shift: NonNegativeFloat | None = None
    """The sd of the heart's position, in mm."""
    turn: NonNegativeFloat | None = None
    """The sd of its orientation, in degrees."""
    conductivity: NonNegativeFloat | None = None
    """The relative sd of each organ's conductivity."""
    correct: bool = True
    """Fit position and conductivities to the ECG."""
    screen: bool = True
    """Leave out leads that contradict all others."""
    covariance: FileSection | None = None
    """A further model error, leads x leads."""

    def build(self) -> "Likelihood":
        from cardiuq.io.arrays import read_array
        from cardiuq.reconstruction.likelihood import Likelihood

        keys = self.model_dump(exclude_none=True, exclude={"covariance"})
        if self.covariance:
            keys["covariance"] = read_array(self.covariance.file, self.covariance.variable)
        return Likelihood(**keys)


class InferenceSection(SamplerKeys):
    method: Literal["exact", "laplace", "map", "vi", "nuts"] | None = None
    """By default, the prior's own."""
    weight: Literal["evidence", "l-curve", "robust-gcv", "cross-validation"] | PositiveFloat = (
        "evidence"
    )
    """How λ is chosen, or λ itself."""
    draws: NonNegativeInt = 0
    """Joint samples to keep in the result."""
    seed: NonNegativeInt = 0

    @model_validator(mode="after")
    def _refuse_idle_keys(self) -> Self:
        self.refuse_idle_keys(self.method)
        if self.weight != "evidence" and self.method not in (None, "exact"):
            raise KeyFault("weight", 'Remove it. Only the method "exact" chooses λ this way.')
        return self

    def build(self) -> Any:
        if self.method in (None, "exact") and self.weight != "evidence":
            return self.weight
        return self.method and (self.sampler(self.method, self.seed) or self.method)
