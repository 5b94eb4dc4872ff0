"""What a check is asked, and what it answers."""

from dataclasses import dataclass, field

from cardiuq.geometry.surface import Surface
from cardiuq.report.sketches import Sketch


@dataclass(frozen=True)
class Hints:
    """What the user says that a file does not."""

    name: str | None = None
    units: str | None = None
    rate: float | None = None


@dataclass
class Finding:
    """One thing in a file. `notes` tell of repairs and doubts; `faults` forbid its use.

    `closed` is its surface as a forward model would use it, if it has one.
    """

    title: str
    facts: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    sketch: Sketch | None = None
    closed: Surface | None = None
