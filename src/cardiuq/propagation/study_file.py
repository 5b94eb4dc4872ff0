"""How a study's statistics are labelled, and named in its file."""

from collections.abc import Mapping
from itertools import combinations
from typing import Any

import numpy as np
import xarray as xr

from cardiuq.core.arrays import Floats
from cardiuq.core.outputs import Labelled, Layout
from cardiuq.core.parameters import Parameters


def labelled(name: str, flat: Floats, layout: Layout, parameters: Parameters) -> Labelled:
    factors = list(parameters.factors[0])
    if name.endswith(("mean", "std")):
        return layout.label(flat)
    if name == "ranges":
        return layout.label(flat, {"parameter": list(parameters.names), "end": ["low", "high"]})
    if name != "interactions":
        return fractions(layout.label(flat, {"parameter": factors}))
    pairs = np.array(list(combinations(factors, 2)), dtype=str).reshape(-1, 2)
    values = fractions(layout.label(flat, {"pair": [" × ".join(pair) for pair in pairs]}))
    return values.assign_coords(first=("pair", pairs[:, 0]), second=("pair", pairs[:, 1]))


def fractions(values: Labelled) -> Labelled:
    """Marks values that have lost the output's unit."""
    for array in values.values() if isinstance(values, xr.Dataset) else [values]:
        array.attrs = {"units": "1"}
    return values


def _key(statistic: str, output: str | None) -> str:
    # A slash would start a group.
    return (
        statistic
        if output is None
        else f"{statistic}_{output}".replace("%", "%25").replace("/", "%2F")
    )


def to_variables(statistic: str, values: Labelled) -> dict[str, xr.DataArray]:
    if isinstance(values, xr.DataArray):
        return {statistic: values}
    return {_key(statistic, str(name)): array for name, array in values.items()}


def of_output(output: str, data: xr.Dataset) -> xr.Dataset:
    """One output's statistics, named as if it were the only one."""
    estimates = ["mean", "std", "first_order", "total_order", "shapley"]
    names = [*estimates, *(f"margin_of_{name}" for name in estimates), "ranges"]
    return xr.Dataset({n: data[_key(n, output)] for n in names if _key(n, output) in data})


def is_stored(statistic: str, data: xr.Dataset, info: Mapping[str, Any]) -> bool:
    return _key(statistic, (info["outputs"] or [None])[0]) in data


def from_variables(statistic: str, data: xr.Dataset, info: Mapping[str, Any]) -> Labelled:
    if info["outputs"] is None:
        return data[statistic].copy(deep=False)
    return xr.Dataset({name: data[_key(statistic, name)] for name in info["outputs"]})
