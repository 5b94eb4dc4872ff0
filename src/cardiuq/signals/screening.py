"""Faults of a recorded ECG that would pass for part of its QRS complex, or turn its axis."""

from dataclasses import replace

import numpy as np
from scipy import ndimage, optimize

from cardiuq.core.arrays import Floats
from cardiuq.core.errors import InputError, listing
from cardiuq.signals.beats import ONE_BEAT, slopes, typical_beat
from cardiuq.signals.leads import STANDARD_LEADS
from cardiuq.signals.recording import Recording

# All in ms.
_SMOOTHING, _BURST, _NEAR_END, _NEXT_BEAT = 6, 25, 100, 350
_WITH_REST, _ENOUGH = 500, 30_000
# A lead is lost in noise if its usual slope is this many times the other leads', and this share
# of its own steepest. For noise alone the share is 0.23.
_NOISIER, _DROWNED = 5, 0.1
_AS_STRONG = 0.8
# The misfit that is allowed, as a share of the leads' size or else of their noise.
_OF_SIZE, _OF_NOISE = 0.15, 4


def screened(recording: Recording) -> Recording:
    """Noisy leads are marked bad, and a short strip loses a complex that its ends cut through."""
    step = recording.time[1]
    rows = [k for k in np.flatnonzero(recording.good) if recording.leads[k] in STANDARD_LEADS]
    if recording.time[-1] < _WITH_REST or not rows:
        return recording
    speeds = abs(slopes(recording.signals[rows, : int(_ENOUGH / step)], _SMOOTHING / step))
    usual, steepest = np.quantile(speeds, [0.5, 0.997], axis=1)
    noisy = (usual > _NOISIER * np.quantile(usual, 0.4)) & (usual > _DROWNED * steepest)
    signals = recording.signals
    if recording.time[-1] <= ONE_BEAT:
        signals = signals[:, _without_cut_beats(np.linalg.norm(speeds[~noisy], axis=0), step)]
    lost = [recording.leads[row] for row in np.array(rows)[noisy]]
    notes = (*recording.notes, *(f"Lead {name} is mostly noise, and is left out." for name in lost))
    return replace(recording, signals=signals, bad=(*recording.bad, *lost), notes=notes)


def _without_cut_beats(speed: Floats, step: float) -> slice:
    """The samples to keep: not those at an end that may hold another beat than the strongest."""
    strength = ndimage.gaussian_filter1d(speed, _BURST / step, mode="constant")
    highest = ndimage.maximum_filter1d(strength, 2 * round(_NEXT_BEAT / step) + 1)
    peaks = np.flatnonzero((strength == highest) & (strength >= _AS_STRONG * strength.max()))
    whole = peaks[np.minimum(peaks, len(speed) - peaks) * step > _NEAR_END]
    if not len(whole):
        return slice(None)
    centre, reach = int(whole[strength[whole].argmax()]), round(_NEXT_BEAT / step)
    cut = round(_NEAR_END / step)
    return slice(cut if centre > reach else 0, -cut if centre < len(speed) - reach else None)


def check_standard_order(recording: Recording) -> None:
    """The first four of 12 unnamed leads must relate as I, II, III and aVR do, for some gains."""
    recording = screened(replace(recording, leads=STANDARD_LEADS))
    if not recording.good[:4].all():
        return
    step = recording.time[1]
    beat = typical_beat(recording.signals[:4, : int(_ENOUGH / step)], 1000 / step)[0]
    leads = slopes(beat, _SMOOTHING)
    speed = np.linalg.norm(leads, axis=0)
    leads = leads[:, speed >= speed.max() / 2]
    first, second, third, augmented = leads
    misfit = max(
        optimize.nnls(np.column_stack(parts), lead)[1]
        for parts, lead in (((first, third), second), ((-first, -second), augmented))
    )
    # Frontal leads span a plane in any order, so what lies outside it is noise.
    size, noise = np.linalg.norm(leads) / 2, np.linalg.norm(np.linalg.svdvals(leads)[2:])
    if misfit > max(_OF_SIZE * size, _OF_NOISE * noise):
        raise InputError(
            f"The leads of {recording.name} have no names, and do not relate as they would in the "
            f"order {listing(STANDARD_LEADS)}. Name them with `leads`."
        )
