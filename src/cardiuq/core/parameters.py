"""A model's parameters: their names, distributions, dependence and groups."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy import special

from cardiuq.core.arrays import Floats, Integers
from cardiuq.core.dependence import correlation_matrix, sample_columns
from cardiuq.core.distributions import interpret
from cardiuq.core.errors import InputError, unknown_name
from cardiuq.core.marginal import Marginal

MOST_PARAMETERS = 500
Groups = Mapping[str, Sequence[str]]


@dataclass(frozen=True, eq=False)
class Parameters:
    """`names` and `marginals` are those of the uncertain parameters, in the user's order.

    They are independent, or joined by a Gaussian copula with the matrix `correlation`, or given
    as joint `samples` (one row each), in which case `marginals` are the samples' own.
    """

    names: tuple[str, ...]
    marginals: tuple[Marginal, ...]
    fixed: Mapping[str, float] = field(default_factory=dict)
    correlation: Floats | None = None
    samples: Floats | None = None
    groups: Groups = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, stated: Any, correlation: Any = None, groups: Groups | None = None) -> "Parameters":
        """Check what a user gave: a mapping from names to distributions, or joint samples."""
        if isinstance(stated, cls):
            if correlation is not None or groups:
                raise InputError("These parameters are complete. Leave out correlation and groups.")
            return stated
        if not isinstance(stated, Mapping | pd.DataFrame):
            stated = getattr(stated, "samples", stated)
        columns = None
        if isinstance(stated, xr.Dataset | pd.DataFrame):
            if correlation is not None:
                raise InputError("Joint samples carry their own dependence. Leave out correlation.")
            columns = sample_columns(stated)
            stated = {
                n: {"values": c, "units": stated[n].attrs.get("units")} for n, c in columns.items()
            }
        meanings = _meanings(stated)
        uncertain = {name: m for name, m in meanings.items() if isinstance(m, Marginal)}
        if not uncertain:
            raise InputError("No parameter is uncertain. Give at least one a range (low, high).")
        names = tuple(uncertain)
        tables = {name: table for name, table in stated.items() if isinstance(table, Mapping)}
        return cls(
            names,
            tuple(uncertain.values()),
            {name: m for name, m in meanings.items() if not isinstance(m, Marginal)},
            correlation_matrix(names, correlation),
            None if columns is None else np.column_stack([columns[name] for name in names]),
            _checked_groups(names, groups or {}),
            {name: str(table["units"]) for name, table in tables.items() if table.get("units")},
        )

    @property
    def independent(self) -> bool:
        return len(self.names) == 1 or (self.correlation is None and self.samples is None)

    @cached_property
    def factors(self) -> tuple[tuple[str, ...], Integers]:
        """What indices are given for (groups and ungrouped parameters), and each one's factor."""
        owner = {name: group for group, members in self.groups.items() for name in members}
        owners = [owner.get(name, name) for name in self.names]
        labels = tuple(dict.fromkeys(owners))
        return labels, np.array([labels.index(label) for label in owners])

    def from_unit(self, unit: Floats) -> Floats:
        """Turn rows that are uniform on the unit cube into rows of parameter values."""
        if self.samples is not None:
            rows = (unit[..., 0] * len(self.samples)).astype(int)
            return self.samples[np.minimum(rows, len(self.samples) - 1)]
        if self.correlation is not None:
            unit = special.ndtr(special.ndtri(unit) @ np.linalg.cholesky(self.correlation).T)
        return self.quantiles(unit)

    def quantiles(self, probabilities: Floats) -> Floats:
        """Each parameter's own quantile, whatever their dependence."""
        inside = np.clip(probabilities, 1e-16, 1 - 1e-16)
        return np.stack([m.ppf(inside[..., i]) for i, m in enumerate(self.marginals)], axis=-1)

    def to_unit(self, values: Floats) -> Floats:
        """Each parameter's own CDF: the inverse of `quantiles`."""
        return np.stack([m.cdf(values[..., i]) for i, m in enumerate(self.marginals)], axis=-1)

    def point(self, row: Floats) -> dict[str, float]:
        """The keywords for one run. Parameters that only take whole numbers are given as int."""
        values = zip(self.names, row.tolist(), self._whole, strict=True)
        return {name: round(x) if whole else x for name, x, whole in values} | dict(self.fixed)

    @cached_property
    def _whole(self) -> list[bool]:
        return [m.discrete and bool((m.atoms[0] % 1 == 0).all()) for m in self.marginals]

    def describe(self) -> dict[str, str]:
        texts = [marginal.describe() for marginal in self.marginals]
        if self.samples is not None:
            texts = [f"{len(self.samples)} joint samples,{t.partition(',')[2]}" for t in texts]
        fixed = {name: f"fixed at {value:g}" for name, value in self.fixed.items()}
        return dict(zip(self.names, texts, strict=True)) | fixed

    def to_json(self) -> dict[str, Any]:
        sampled = self.samples is not None
        return {
            "names": list(self.names),
            "marginals": [] if sampled else [marginal.to_json() for marginal in self.marginals],
            "fixed": dict(self.fixed),
            "correlation": None if self.correlation is None else self.correlation.tolist(),
            "samples": None if self.samples is None else self.samples.tolist(),
            "groups": {group: list(members) for group, members in self.groups.items()},
            "units": dict(self.units),
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Parameters":
        if stored["samples"] is None:
            marginals = tuple(Marginal.from_json(marginal) for marginal in stored["marginals"])
        else:
            marginals = cls.of(pd.DataFrame(stored["samples"], columns=stored["names"])).marginals
        correlation, samples = (
            None if stored[key] is None else np.array(stored[key])
            for key in ("correlation", "samples")
        )
        rest = stored["fixed"], correlation, samples, stored["groups"], stored["units"]
        return cls(tuple(stored["names"]), marginals, *rest)


def _meanings(stated: object) -> dict[str, Marginal | float]:
    if not isinstance(stated, Mapping):
        raise InputError(
            f"The parameters are a {type(stated).__name__}. Give a dict such as "
            '{"a": (0, 1)}, or joint samples as a DataFrame.'
        )
    if len(stated) > MOST_PARAMETERS:
        raise InputError(f"A study takes at most {MOST_PARAMETERS} parameters, not {len(stated)}.")
    for name in stated:
        if not isinstance(name, str) or not name:
            raise InputError(f"A parameter's name must be some text, not {name!r}.")
    return {name: interpret(name, value) for name, value in stated.items()}


def _checked_groups(names: tuple[str, ...], groups: Groups) -> Groups:
    if not isinstance(groups, Mapping):
        raise InputError('Give groups as a dict such as {"shift": ["x", "y"]}.')
    taken: set[str] = set()
    for group, members in groups.items():
        if not isinstance(members, list | tuple | set) or not members:
            raise InputError(f"The group {group!r} must be a list of parameter names.")
        for name in members:
            if name not in names:
                raise unknown_name(f"uncertain parameter in the group {group!r}:", name, names)
            if name in taken:
                raise InputError(f"The parameter {name!r} is grouped twice. Keep it in one group.")
            taken.add(name)
    for group in groups.keys() & set(names) - taken:
        raise InputError(f"The group {group!r} has a parameter's name. Rename the group.")
    return {group: [name for name in names if name in members] for group, members in groups.items()}
