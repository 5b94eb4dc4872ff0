"""Checks on the two ways to state dependent parameters: correlations and joint samples."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from cardiuq.core.arrays import Floats
from cardiuq.core.errors import InputError, listing, unknown_name

FEWEST_SAMPLES = 20
_FORMS = 'Give it as {("a", "b"): 0.8}, as [["a", "b", 0.8]], or as a matrix.'


def correlation_matrix(names: tuple[str, ...], stated: Any) -> Floats | None:
    """The Gaussian copula's matrix, or None if the parameters are independent."""
    if stated is None:
        return None
    try:
        matrix = _matrix(names, stated)
    except InputError:
        raise
    except (TypeError, ValueError, KeyError) as error:
        raise InputError(f"The correlation cannot be read. {_FORMS}") from error
    if matrix.shape != (len(names),) * 2:
        raise InputError(f"A correlation matrix needs a row and a column for {listing(names)}.")
    if not (np.allclose(matrix, matrix.T) and np.allclose(np.diag(matrix), 1)):
        raise InputError("A correlation matrix must be symmetric, with ones on its diagonal.")
    if np.linalg.eigvalsh(matrix)[0] < 1e-10:
        raise InputError(
            "These correlations cannot hold together: their matrix is not positive definite. "
            "Weaken the strongest ones, keeping each strictly between -1 and 1."
        )
    return None if np.array_equal(matrix, np.eye(len(names))) else matrix


def _matrix(names: tuple[str, ...], stated: Any) -> Floats:
    if isinstance(stated, pd.DataFrame):
        return stated.loc[list(names), list(names)].to_numpy(float)
    if isinstance(stated, Real) and len(names) == 2:
        stated = {names: stated}
    if isinstance(stated, Mapping):
        stated = [(*pair, value) for pair, value in stated.items()]
    if len(stated) and not isinstance(stated[0][0], str):
        return np.array(stated, dtype=float)
    matrix = np.eye(len(names))
    for first, second, value in stated:
        for name in {first, second} - set(names):
            raise unknown_name("uncertain parameter in the correlation:", name, names)
        i, j = names.index(first), names.index(second)
        if matrix[i, j] not in (0, value):
            raise InputError(f"{first!r} and {second!r} have two correlations. Keep one.")
        matrix[i, j] = matrix[j, i] = value
    return matrix


def sample_columns(samples: xr.Dataset | pd.DataFrame) -> dict[str, Floats]:
    """One vector for each parameter. Chains are joined end to end."""
    columns: dict[Any, Floats] = {}
    for name in samples:
        column = samples[name]
        if isinstance(samples, xr.Dataset):
            if set(column.dims) != set(samples.dims):
                raise InputError(f"The samples of {name!r} have other dimensions than the rest.")
            column = column.transpose(*samples.dims)
        values = pd.to_numeric(np.ravel(column), errors="coerce").astype(float)
        if not np.isfinite(values).all():
            row = int(np.argmin(np.isfinite(values))) + 1
            raise InputError(f"Sample {row} of {name!r} is not a number. Mend or drop that row.")
        if len(values) < FEWEST_SAMPLES:
            raise InputError(
                f"{len(values)} joint samples are too few to describe a distribution. "
                f"Give at least {FEWEST_SAMPLES}, one in each row."
            )
        columns[name] = values
    return columns
