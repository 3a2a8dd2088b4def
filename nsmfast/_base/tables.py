"""Samples and queries, and the names of their columns."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from nsmfast._base.arrays import (
    Floats,
    Names,
    as_finite,
    as_real,
    check_range,
    column_names,
    require_room,
)

__all__ = [
    "Names",
    "as_more_samples",
    "as_queries",
    "as_samples",
    "check_names",
    "column_names",
    "input_names",
    "match_columns",
    "output_names",
]


def as_samples(X: Any, y: Any) -> tuple[Floats, Floats]:
    """Return copies of the inputs, (N, d), and of the labels, (N,) or (N, k)."""
    inputs, labels = as_finite("X", X), as_finite("y", y)
    shapes = f"X has shape {inputs.shape} and y has shape {labels.shape}"
    if inputs.ndim not in (1, 2) or labels.ndim not in (1, 2):
        raise ValueError(f"X must be (N, d) or (N,), and y (N,) or (N, k), but {shapes}")
    if len(inputs) != len(labels):
        raise ValueError(f"X and y need one row for each sample, but {shapes}")
    if inputs.size == 0 or labels.size == 0:
        raise ValueError(f"at least one sample, one input and one output are needed, but {shapes}")
    return inputs.reshape(len(inputs), -1), labels


def input_names(X: object) -> Names | None:
    """Return the names by which later frames will be matched."""
    names = column_names(X)
    if names is not None and len(set(names)) < len(names):
        raise ValueError(f"X has repeated column names, {names}; rename them")
    return names


def check_names(name: str, names: Any, count: int) -> None:
    """Refuse saved names that are not one for each column."""
    if names is not None and not (isinstance(names, tuple) and len(names) == count):
        raise ValueError(f"{name} must be {count} names, not {names!r}")
    hash(names)


def output_names(y: Any) -> Names | None:
    """Return the column names of the labels, or the name of a Series."""
    name = getattr(y, "name", None)
    return column_names(y) or (None if name is None else (name,))


def match_columns(name: str, table: Any, names: Names | None) -> Any:
    """Put the columns of a frame, or the entries of one of its rows, in the model's order."""
    if names is None:
        return table
    present = column_names(table)
    if present is None:
        is_row = len(names) > 1 and hasattr(table, "loc") and any(n in table.index for n in names)
        if not is_row:
            return table
        present = tuple(table.index)
    if missing := [column for column in names if column not in present]:
        raise ValueError(f"{name} lacks the columns {missing}; the model needs {list(names)}")
    return table if present == names else table[list(names)]


def as_queries(
    Q: Any, inputs: int, names: Names | None, largest: float
) -> tuple[NDArray[Any], tuple[int, ...]]:
    """Return the queries as (M, d), not yet converted, and the shape of the batch."""
    Q = match_columns("Q", Q, names)
    array = as_real("Q", Q)
    if (inputs == 1 and array.ndim < 2) or array.shape == (0,):
        shape = array.shape
    elif array.shape[-1:] == (inputs,):
        shape = array.shape[:-1]
    else:
        raise ValueError(
            f"Q has shape {array.shape}, but the model's X has shape (N, {inputs}); "
            f"pass (..., {inputs})"
        )
    require_room(shape)
    one_point = not shape and inputs > 1
    check_range("Q", array[np.newaxis] if one_point else array, column_names(Q), largest)
    return array.reshape(-1, inputs), shape


def as_more_samples(
    X: Any,
    y: Any,
    inputs: int,
    output_shape: tuple[int, ...],
    names: Names | None,
    label_names: Names | None,
) -> tuple[Floats, Floats]:
    """Return copies of any number of samples, or of a single one, shaped as a model's."""
    points = as_finite("X", match_columns("X", X, names))
    labels = as_finite("y", match_columns("y", y, label_names) if output_shape else y)
    count = points.size // inputs
    single = count == 1 and points.shape == ((inputs,) if inputs > 1 else ())
    listed = points.shape == (count,) and (inputs == 1 or count == 0)
    fits = labels.shape == (count, *output_shape) or labels.size == count == 0
    fits = fits or (count == 1 and labels.shape == output_shape)
    if not (fits and (single or listed or points.shape == (count, inputs))):
        raise ValueError(
            f"the model needs X of shape (n, {inputs}) and y of shape "
            f"(n,{''.join(f' {k}' for k in output_shape)}), or one sample, "
            f"but X has shape {points.shape} and y has shape {labels.shape}"
        )
    return points.reshape(count, inputs), labels.reshape(count, *output_shape)
