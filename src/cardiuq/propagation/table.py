"""Runs that were made elsewhere: columns are matched by name, and rows by id."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from cardiuq.chaos.columns import Rows
from cardiuq.core.arrays import Floats
from cardiuq.core.errors import InputError, listing
from cardiuq.core.outputs import Layout
from cardiuq.core.parameters import Parameters
from cardiuq.propagation.record import Record
from cardiuq.runs.values import MEMORY_BYTES, Spool

_ID_NAMES = ("id", "run")


def read_runs(inputs: Any, outputs: Any, parameters: Parameters) -> Record:
    """Rows whose outputs are missing or not finite count as failed runs."""
    inputs, outputs = _aligned(inputs), _aligned(outputs)
    points, ids = read_points(inputs, parameters)
    layout, rows, output_ids = _read_outputs(outputs, parameters)
    if _share_rows(inputs, outputs, parameters):
        output_ids = None
    present = np.ones(len(points), dtype=bool)
    if ids is not None and output_ids is not None:
        places = _match(ids, output_ids)
        present = places >= 0
        rows = _take(rows, places[present])
    elif len(rows) != len(points):
        raise InputError(
            f"The inputs have {len(points)} runs and the outputs {len(rows)}. Give the outputs "
            'with the runs along their first axis, or an "id" column in both.'
        )
    with np.errstate(invalid="ignore"):
        sums = (
            rows @ np.ones(layout.size) if isinstance(rows, np.ndarray) else [r.sum() for r in rows]
        )
    errors = np.full(len(points), "No outputs were given for this run.", dtype=object)
    errors[present] = np.where(np.isfinite(sums), "", "An output is NaN or infinite.")
    if not np.isfinite(sums).any():
        raise InputError("Every run has an output that is NaN or infinite. Drop that output.")
    labels = np.arange(len(points)) if ids is None else ids
    return Record(
        points, list(errors), _take(rows, np.flatnonzero(np.isfinite(sums))), layout, labels
    )


def _aligned(table: Any) -> Any:
    """A dict of columns that each carry their ids, with the rows matched by those."""
    columns = list(table.values()) if isinstance(table, dict) else []
    try:
        if columns and all(isinstance(column, pd.Series) for column in columns):
            return pd.DataFrame(table)
        for name in _ID_NAMES:
            if columns and all(name in getattr(column, "indexes", ()) for column in columns):
                others = {dim for column in columns for dim in column.dims} - {name}
                columns = list(xr.align(*columns, join="outer", exclude=others, copy=False))
                return dict(zip(table, columns, strict=True)) | {name: columns[0][name].values}
    except ValueError:
        raise InputError(f"The columns {listing(table)} repeat ids, and differ in them.") from None
    return table


def _share_rows(inputs: Any, outputs: Any, parameters: Parameters) -> bool:
    """Whether both were cut from one table, and only one took its id column along. The other's
    index then holds no ids, however much it looks like them."""
    tables = inputs, outputs
    if not all(isinstance(table, pd.DataFrame | pd.Series) for table in tables):
        return False
    stated = [
        str(t.index.name).lower() in _ID_NAMES or (t.ndim == 2 and _id_column(t, parameters))
        for t in tables
    ]
    return not all(stated) and inputs.index.equals(outputs.index)


def shuffled(record: Record, rng: np.random.Generator, most: int) -> Record:
    """At most `most` runs, in a random order that is the same however they were sorted."""
    order = rng.permutation(np.lexsort(record.points.T))
    # A point's copies stay together, lest one pass for an unseen test of another.
    _, first, which = np.unique(record.points[order], True, True, axis=0)
    order = order[np.argsort(first[which], kind="stable")][:most]
    places = (np.cumsum(record.ok) - 1)[order[record.ok[order]]]
    errors = [record.errors[i] for i in order]
    labels = order if record.labels is None else record.labels[order]
    return Record(record.points[order], errors, _take(record.rows, places), record.layout, labels)


def read_points(inputs: Any, parameters: Parameters) -> tuple[Floats, np.ndarray | None]:
    """One row of the uncertain parameters for each run, and the runs' ids if they have any."""
    if not isinstance(inputs, Mapping | pd.DataFrame):
        raise InputError("Give the inputs as a dict or DataFrame with a column for each parameter.")
    missing = [name for name in parameters.names if name not in inputs]
    if missing:
        raise InputError(
            f"The inputs have no column {listing(map(repr, missing))}, only {listing(inputs)}."
        )
    ids = _ids(inputs, parameters)
    columns = {name: _numbers(f"input {name!r}", inputs[name]) for name in parameters.names}
    if (
        len({column.shape for column in columns.values()}) > 1
        or columns[parameters.names[0]].ndim != 1
    ):
        shapes = listing(f"{name} {column.shape}" for name, column in columns.items())
        raise InputError(f"Each input needs one value for each run, but the shapes are {shapes}.")
    for (name, column), marginal in zip(columns.items(), parameters.marginals, strict=True):
        low, high = marginal.support if parameters.samples is None else (-np.inf, np.inf)
        # A table's numbers may have been rounded.
        slack = 1e-3 * np.ptp(marginal.ppf([0.01, 0.99]))
        outside = ~(np.isfinite(column) & (column >= low - slack) & (column <= high + slack))
        if outside.any():
            row = int(outside.argmax())
            raise InputError(
                f"In row {row + 1} of the inputs, {name} is {column[row]:g}, outside its range of "
                f"{low:g} to {high:g}. Check its units, widen the range, or drop that run."
            )
    for name in parameters.fixed.keys() & set(inputs):
        if not np.allclose(
            _numbers(f"input {name!r}", inputs[name]), parameters.fixed[name], 1e-4, 0
        ):
            raise InputError(
                f"{name!r} is fixed at {parameters.fixed[name]:g}, but the runs have other values. "
                "Give it a range, or drop those runs."
            )
    return np.column_stack(list(columns.values())), ids


def _id_column(table: Any, parameters: Parameters) -> Any:
    names = (n for n in table if str(n).lower() in _ID_NAMES and n not in parameters.names)
    return next(names, None)


def _ids(table: Any, parameters: Parameters) -> np.ndarray | None:
    if isinstance(table, Mapping | pd.DataFrame) and (name := _id_column(table, parameters)):
        return np.asarray(table[name])
    if isinstance(table, pd.DataFrame | pd.Series):
        return None if isinstance(table.index, pd.MultiIndex) else table.index.to_numpy()
    if isinstance(table, xr.Dataset | xr.DataArray):
        return next((table[name].values for name in _ID_NAMES if name in table.coords), None)
    return None


def _match(ids: np.ndarray, output_ids: np.ndarray) -> np.ndarray:
    """The row of the outputs for each run, or -1."""
    wanted, given = pd.Index(ids), pd.Index(output_ids)
    if wanted.equals(given):
        return np.arange(len(ids))
    for side, index in (("inputs", wanted), ("outputs", given)):
        if index.has_duplicates:
            raise InputError(
                f"The {side} have the id {index[index.duplicated()][0]} twice. Keep one."
            )
    if len(strays := given.difference(wanted, sort=False)):
        raise InputError(
            f"The outputs have ids that the inputs lack: {listing(strays)}. Add those inputs."
        )
    return given.get_indexer(wanted)


def _read_outputs(outputs: Any, parameters: Parameters) -> tuple[Layout, Rows, np.ndarray | None]:
    if isinstance(outputs, list | tuple) and outputs:
        layout = Layout.of(next((run for run in outputs if run is not None), None))
        failed = np.full(layout.size, np.nan)
        return layout, [failed if run is None else layout.flatten(run) for run in outputs], None
    ids = _ids(outputs, parameters)
    if not isinstance(outputs, Mapping | pd.DataFrame):
        column = _runs_first("outputs", outputs)
        return Layout.of(column[0]), np.asarray(column).reshape(len(column), -1), ids
    skipped = {_id_column(outputs, parameters), *parameters.names, *parameters.fixed}
    columns = {n: _runs_first(f"output {n!r}", outputs[n]) for n in outputs if n not in skipped}
    if len({len(column) for column in columns.values()}) != 1:
        raise InputError("Give at least one output besides the inputs, each with all the runs.")
    flat = [np.asarray(column).reshape(len(column), -1) for column in columns.values()]
    layout = Layout.of({name: column[0] for name, column in columns.items()})
    return layout, _side_by_side(flat), ids


def _side_by_side(blocks: list[Floats]) -> Floats:
    """Outputs that are mapped from the disk may be too large to join in memory."""
    if sum(block.nbytes for block in blocks) <= MEMORY_BYTES:
        return np.hstack(blocks)
    spool = Spool()
    for parts in zip(*blocks, strict=True):
        spool.append(np.concatenate(parts))
    return spool.matrix()


def _runs_first(what: str, column: Any) -> Any:
    if isinstance(column, xr.DataArray):
        column = column.transpose(*(name for name in _ID_NAMES if name in column.dims), ...)
    else:
        column = _numbers(what, column)
    if not column.ndim or not len(column):
        raise InputError(f"There are no runs in the {what}. Give one value or array for each run.")
    return column


def _numbers(what: str, column: Any) -> Floats:
    if isinstance(column, np.ma.MaskedArray):
        return np.ma.filled(column.astype(float), np.nan)
    if isinstance(column, np.ndarray) and column.dtype.kind == "f":
        return column  # perhaps mapped from disk, and too large to convert
    try:
        if not np.iscomplexobj(column):
            return np.asarray(column, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The {what} must be numbers, of one shape in all runs: {error}."
        ) from None
    raise InputError(f"The {what} must be real. Give the real and imaginary parts separately.")


def _take(rows: Rows, places: np.ndarray) -> Rows:
    """Wide rows are listed, not copied."""
    if np.array_equal(places, np.arange(len(rows))) and isinstance(rows, np.ndarray):
        return rows
    taken = [rows[place] for place in places]
    return np.array(taken) if len(rows[0]) <= 64 else taken
