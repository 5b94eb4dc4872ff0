"""The fiducials that PFEIFER stores beside its signals."""

import numpy as np

from cardiuq.core.arrays import Floats
from cardiuq.io.contents import Contents

_TYPES: dict[float, str] = {
    0: "p_onset",
    1: "p_end",
    2: "qrs_onset",
    3: "r_peak",
    4: "qrs_end",
    5: "t_onset",
    6: "t_peak",
    7: "t_end",
    10: "activation",
    13: "recovery",
    14: "reference",
    15: "j_point",
    16: "baseline",
    30: "pacing",
}


def fiducials(contents: Contents, prefix: str, leads: int) -> dict[str, Floats]:
    """Samples from 0, one for each mark of a type; or marks x leads, if each lead has its own."""
    found: dict[str, list[Floats]] = {}
    for name in contents.numeric:
        value = name.replace(".type", ".value")
        if not (name.startswith(prefix + "fids.") and value != name and value in contents.numeric):
            continue
        kind, frames = contents.floats(name), contents.floats(value)
        if kind.size == 1 and kind.item() in _TYPES and frames.shape in ((), (leads,)):
            found.setdefault(_TYPES[kind.item()], []).append(frames - 1)
    return {name: np.array(np.broadcast_arrays(*marks)) for name, marks in found.items()}
