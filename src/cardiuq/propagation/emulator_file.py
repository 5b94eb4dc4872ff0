"""An emulator as groups of a result's file, and back."""

import json
from collections.abc import Mapping
from dataclasses import astuple

import xarray as xr

from cardiuq.chaos.basis import Basis
from cardiuq.chaos.expansion import Expansion, Fit
from cardiuq.chaos.variables import Variable
from cardiuq.chaos.warp import Warp
from cardiuq.core.parameters import Parameters
from cardiuq.propagation.emulator import Emulator, Part

PREFIX = "emulator_"


def to_groups(emulator: Emulator) -> dict[str, xr.Dataset]:
    return {f"{PREFIX}{number}": _to_group(part) for number, part in enumerate(emulator.parts)}


def from_groups(groups: Mapping[str, xr.Dataset], parameters: Parameters) -> Emulator | None:
    parts = [_from_group(g, parameters) for name, g in groups.items() if name.startswith(PREFIX)]
    return Emulator(parameters, parts) if parts else None


def _to_group(part: Part) -> xr.Dataset:
    expansion = part.fit.expansion
    arrays = {
        "columns": (("output",), part.columns),
        "terms": (("term", "input"), expansion.basis.terms),
        "coefficients": (("term", "mode"), expansion.coefficients),
        "modes": (("mode", "output"), expansion.modes),
        "offset": (("output",), expansion.offset),
        "errors": (("term", "draw"), expansion.errors),
        "error_scale": (("output",), expansion.error_scale),
        "observed": (("run", "mode"), part.fit.observed),
        "fitted": (("run", "mode"), part.fit.fitted),
        "left_out": (("run", "mode"), part.fit.left_out),
    }
    attrs = {
        "variables": json.dumps([variable.to_json() for variable in expansion.basis.variables]),
        "warp": json.dumps(expansion.warp and astuple(expansion.warp)),
        "unexplained": expansion.unexplained,
    }
    return xr.Dataset({name: a for name, a in arrays.items() if a[1] is not None}, attrs=attrs)


def _from_group(group: xr.Dataset, parameters: Parameters) -> Part:
    arrays = {name: variable.values for name, variable in group.variables.items()}
    stored = zip(parameters.marginals, json.loads(group.attrs["variables"]), strict=True)
    warp = json.loads(group.attrs["warp"])
    expansion = Expansion(
        Basis(tuple(Variable.from_json(*pair) for pair in stored), arrays["terms"]),
        arrays.get("coefficients"),
        arrays["modes"],
        arrays["offset"],
        arrays["errors"],
        float(group.attrs["unexplained"]),
        arrays["error_scale"],
        warp and Warp(*warp),
    )
    fit = Fit(expansion, arrays["observed"], arrays["fitted"], arrays["left_out"])
    return Part(fit, arrays["columns"])
