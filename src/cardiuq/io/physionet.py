"""WFDB records, as PhysioNet publishes them."""

from pathlib import Path
from typing import Any

import numpy as np
import wfdb

from cardiuq.io.contents import Contents, parsing
from cardiuq.io.text import check_size
from cardiuq.signals.recording import MILLIVOLTS, voltage_unit


def read(path: Path) -> Contents:
    """From a record's .hea, or the .dat beside it."""
    name = str(path.absolute().with_suffix(""))
    with parsing(path, "WFDB"):
        header = wfdb.read_header(name)
        check_size(8 * (header.n_frames or 0) * header.n_signals, str(path))
        record = wfdb.read_record(name, layout="uniform")
        signals, unit, notes = _scaled(record.signals.values.T, record.metadata.signals)
    names = [str(lead.name) for lead in record.metadata.signals]
    distinct = [lead if names.count(lead) == 1 else f"{lead} {n}" for n, lead in enumerate(names)]
    arrays = {"potvals": signals, "rate": np.array(float(header.fs)), "unit": np.array(unit)}
    return Contents(str(path), "WFDB", arrays | {"leads": np.array(distinct)}, 0, notes=notes)


def _scaled(signals: np.ndarray, leads: Any) -> tuple[np.ndarray, str, tuple[str, ...]]:
    gains, stated = np.array([lead.adc_gain for lead in leads]), [lead.units for lead in leads]
    # LUDB's gains do this. They would turn the heart's axis, and break I + III = II.
    if np.ptp(gains) > 0 and np.allclose(np.ptp(signals, axis=1), 1, rtol=0, atol=1e-9):
        note = (
            "The header's gains stretch every lead to exactly 1 from peak to peak, which loses the "
            "ratios between leads. The stored numbers are used instead, and their unit is unknown."
        )
        return np.rint(signals * gains[:, None]), "", (note,)
    units = [voltage_unit(unit) for unit in stated]
    if None in units:
        return signals, "", (f"The leads' units are {', '.join(stated)}.",)
    factors = np.array([MILLIVOLTS[str(unit)] for unit in units])
    return signals * (factors / factors[0])[:, None], str(units[0]), ()
