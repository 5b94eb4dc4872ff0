"""An image against measured heart potentials."""

from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.ndimage import gaussian_filter1d

from cardiuq.core.arrays import Floats
from cardiuq.core.errors import InputError

if TYPE_CHECKING:
    from cardiuq.reconstruction.image import Image


def score(image: "Image", measured: Any) -> dict[str, float]:
    """`correlation` is the median over time of that in space, and `error` relative (Frobenius).

    `coverage` is the share within the 95% intervals, `peak_coverage` that of the largest tenth,
    and `width` their RMS half-width over the RMS of the potentials.
    """
    truth = np.asarray(measured, float)
    if truth.shape != image.mean.shape:
        raise InputError(
            f"The measured heart potentials have the shape {truth.shape}, but the image is "
            f"{image.mean.shape}. Give nodes x time, for the same window."
        )
    good = np.isfinite(truth).all(axis=1)
    truth, mean = truth[good], image.mean.values[good]
    if image.info["transmembrane"] and len(truth):
        # A constant on a double layer makes no potential, so no method can know it.
        truth = truth - truth.mean(axis=0) + mean.mean(axis=0)
    if len(truth) < 2 or not truth.any():
        raise InputError("The measured heart potentials are flat or not finite. Check them.")
    low, high = (each.values[good] for each in image.interval(0.95))
    half, inside = (high - low) / 2, (low <= truth) & (truth <= high)
    scores = {
        "correlation": np.nanmedian(_correlation(mean, truth)),
        "error": np.linalg.norm(mean - truth) / np.linalg.norm(truth),
        "coverage": inside.mean(),
        "peak_coverage": inside[abs(truth) >= np.quantile(abs(truth), 0.9)].mean(),
        "width": np.linalg.norm(half) / np.linalg.norm(truth),
    }
    if "activation" in image.data:
        times, (lower, upper) = _steepest(image, truth), image.activation_interval(0.95)
        scores["activation_correlation"] = _correlation(image.activation.values[good], times)
        scores["activation_coverage"] = np.mean(
            (lower.values[good] <= times) & (times <= upper.values[good])
        )
    return {name: float(value) for name, value in scores.items()}


def _steepest(image: "Image", truth: Floats) -> Floats:
    """The usual activation times: the steepest slope within the QRS, after 2 ms of smoothing."""
    time, (start, end) = image.data["time"].values, image.info["qrs"]
    inside = (start <= time) & (time <= end)
    slopes = gaussian_filter1d(truth, max(2 / (time[1] - time[0]), 0.5), order=1)[:, inside]
    return time[inside][np.argmax(slopes if image.info["transmembrane"] else -slopes, axis=1)]


def _correlation(first: Floats, second: Floats) -> Floats:
    """Along the first axis. It is NaN where either is constant."""
    first, second = first - first.mean(axis=0), second - second.mean(axis=0)
    sizes = np.linalg.norm(first, axis=0) * np.linalg.norm(second, axis=0)
    return np.sum(first * second, axis=0) / np.where(sizes > 0, sizes, np.nan)
