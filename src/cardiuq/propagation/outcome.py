"""What every method hands on to become a study."""

from dataclasses import dataclass, field

from cardiuq.core.arrays import Floats
from cardiuq.propagation.emulator import Emulator


@dataclass(frozen=True, eq=False)
class Outcome:
    """`statistics` are flat, with the outputs along the last axis. `problems` bar trust.

    `degrees_of_freedom` are those of the Student's t that turns margins into intervals.
    """

    statistics: dict[str, Floats]
    error: float
    emulator: Emulator | None = None
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    history: list[tuple[int, float]] = field(default_factory=list)
    degrees_of_freedom: int = 6
