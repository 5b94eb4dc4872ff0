"""What was measured, and how far a model's outputs are from it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
import xarray as xr

from cardiuq.core.arrays import Booleans, Floats
from cardiuq.core.errors import InputError, listing, unknown_name
from cardiuq.core.outputs import Layout, Output

MOST_MEASUREMENTS = 10_000
UNNAMED = "output"
# A misfit is in tolerances. The merit ignores it up to here, so that its least is a success
# wherever there is one, which least squares does not promise.
SLACK = 0.98

# A number or array for each output, by name. A model with one output needs no name.
ByOutput = Mapping[str, Any]


def by_output(stated: Any, what: str) -> dict[str, Any]:
    """Numbers for each output as arrays, in which None has become NaN."""
    if hasattr(stated, "to_dict") and not isinstance(stated, xr.DataArray | xr.Dataset):
        stated = stated.to_dict()
    arrays = {}
    for name, value in (stated if isinstance(stated, Mapping) else {UNNAMED: stated}).items():
        try:
            array = (
                value.astype(float) if isinstance(value, xr.DataArray) else np.array(value, float)
            )
        except (TypeError, ValueError):
            array = np.array(np.inf)
        if np.isinf(array).any():
            raise InputError(f"The {what} of {name!r} is {value!s:.40}. Give a finite number.")
        arrays[str(name)] = array
    return arrays


def positive(stated: Any, what: str) -> dict[str, Any]:
    arrays = by_output(stated, what)
    for name, array in arrays.items():
        if not (array > 0).all():
            raise InputError(f"The {what} of {name!r} must be a number above 0.")
    return arrays


def to_json(arrays: ByOutput) -> dict[str, Any]:
    return {name: np.where(np.isnan(a), np.array(None), a).tolist() for name, a in arrays.items()}


def measured_layout(whole: Layout, names: list[str]) -> Layout:
    """The outputs that have tolerances. A model's only output goes by the name that it is given."""
    outputs = {output.name: output for output in whole.outputs}
    if len(outputs) == len(names) == 1 and (not whole.named or names == [UNNAMED]):
        outputs = {names[0]: Output(**{**vars(whole.outputs[0]), "name": names[0]})}
    if names == [UNNAMED] and UNNAMED not in outputs:
        raise InputError(f"Give the tolerances and targets by name: some of {listing(outputs)}.")
    for name in names:
        if name not in outputs:
            raise unknown_name("output", name, outputs)
    layout = Layout(tuple(outputs[name] for name in names), whole.named)
    if layout.size > MOST_MEASUREMENTS:
        raise InputError(
            f"Calibration takes at most {MOST_MEASUREMENTS:,} measured values, not "
            f"{layout.size:,}. Thin the outputs, or return features of them."
        )
    return layout


def select(values: Floats, whole: Layout, measured: Layout) -> Floats:
    """The measured part of a run's flat outputs."""
    found = measured_layout(whole, list(measured.slices))
    for now, before in zip(found.outputs, measured.outputs, strict=True):
        if now.shape != before.shape:
            raise InputError(
                f"The output {now.name!r} has the shape {now.shape}, but had {before.shape} in "
                "training. Train again on this model."
            )
    if len(whole.outputs) == 1:
        return np.array(values)
    return np.concatenate([values[whole.slices[name]] for name in measured.slices])


def flatten(arrays: ByOutput, layout: Layout, what: str, spread: bool = True) -> Floats:
    """A vector by `layout`, with NaN for the outputs left out. `spread` repeats single numbers."""
    flat = np.full(layout.size, np.nan)
    for name, array in arrays.items():
        if name not in layout.slices:
            raise unknown_name(f"output with a {what}", name, layout.slices)
        output = layout.outputs[list(layout.slices).index(name)]
        values = _aligned(array, output, what)
        repeated = values.ndim == 0 and (spread or np.isnan(values))
        if not repeated and values.shape != output.shape:
            raise InputError(
                f"The {what} of {name!r} has the shape {values.shape}, but the model returns "
                f"{output.shape}. Give one number for each value."
            )
        flat[layout.slices[name]] = values.ravel()
    return flat


def _aligned(array: Any, output: Output, what: str) -> Floats:
    """Labelled values are matched to the output's axes by name and label."""
    if not isinstance(array, xr.DataArray) or not array.dims or set(array.dims) - set(output.dims):
        return np.asarray(array)
    like = output.label(np.zeros(prod(output.shape)), {})
    try:
        for dim in array.indexes.keys() & like.indexes.keys():
            numeric = like[dim].dtype.kind == "f"
            close = (
                {"method": "nearest", "tolerance": 1e-9 * float(abs(like[dim]).max())}
                if numeric
                else {}
            )
            like.sel({dim: array[dim]}, **close)  # type: ignore[arg-type]
            array = array.sortby(dim).reindex({dim: like[dim]}, **close)  # type: ignore[arg-type]
        return array.broadcast_like(like).transpose(*output.dims).values
    except (KeyError, ValueError) as error:
        raise InputError(
            f"The {what} of {output.name!r} has labels or sizes that the model's output lacks. "
            f"Give it on the same {listing(output.dims)}."
        ) from error


def labels(layout: Layout) -> list[str]:
    """A name for each value, such as "edv" or "trace[3]"."""
    return [
        output.name + (f"[{', '.join(map(str, index))}]" if index else "")
        for output in layout.outputs
        for index in np.ndindex(output.shape)
    ]


def wrapped(differences: Floats, periods: Floats) -> Floats:
    """Differences the short way round, in the columns whose period is not NaN."""
    if np.isnan(periods).all():
        return differences
    return differences - np.nan_to_num(periods * np.round(differences / periods))


def excess(misfits: Floats, slack: float) -> Floats:
    return np.sign(misfits) * np.maximum(np.abs(misfits) - slack, 0)


def merit(misfits: Floats) -> Floats:
    """What a search makes small."""
    return (excess(misfits, SLACK) ** 2).sum(axis=-1)


@dataclass(frozen=True, eq=False)
class Goal:
    """Vectors by `layout`. A target that is NaN was not measured, and has no misfit."""

    layout: Layout
    targets: Floats
    tolerances: Floats
    noise: Floats
    periods: Floats

    @cached_property
    def measured(self) -> Booleans:
        return ~np.isnan(self.targets)

    @cached_property
    def labels(self) -> list[str]:
        return labels(self.layout)

    def difference(self, outputs: Floats, reference: Floats) -> Floats:
        """The measured outputs less a reference, in tolerances."""
        return (wrapped(outputs - reference, self.periods) / self.tolerances)[..., self.measured]

    def misfit(self, outputs: Floats) -> Floats:
        return self.difference(outputs, self.targets)

    def wrap(self, misfits: Floats) -> Floats:
        return wrapped(misfits, (self.periods / self.tolerances)[self.measured])

    @cached_property
    def noise_in_tolerances(self) -> Floats:
        return (self.noise / self.tolerances)[self.measured]
