"""Gives tables the shapes of a model: as its samples, or as queries to it."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nsmfast._base.arrays import Floats, as_finite, check_range, is_in_range, require_room
from nsmfast._base.indexes import check_same_order
from nsmfast._base.names import Names
from nsmfast._base.plain_frames import plain_values
from nsmfast._base.tables import (
    Table,
    looks_transposed,
    read_new_table,
    read_table,
    transposing_hint,
)

# A model may start from one sample of a small state. Wider ones are taken for transposed tables.
WIDEST_PLAIN_SAMPLE = 8


class NewSamples(NamedTuple):
    """The samples of a new model: X is (N, d), and y is (N,) or (N, k). Both are read-only."""

    X: Floats
    y: Floats
    input_names: Names | None
    output_names: Names | None


def read_samples(X: Any, y: Any, any_shape: bool = False) -> NewSamples:
    """Read the samples of a new model. Without `any_shape`, refuse what looks transposed."""
    inputs, labels = read_new_table("X", X), read_new_table("y", y)
    check_same_order("X", inputs.row_labels, "y", labels.row_labels)
    if not any_shape and looks_transposed(inputs, labels, WIDEST_PLAIN_SAMPLE):
        count, width = inputs.values.shape
        raise ValueError(
            f"X and y both have shape {(count, width)}, but samples go down the rows. If these "
            f"are {width} samples, pass the transposes X.T and y.T; if they are {count} with "
            f"{width} inputs and outputs, name the columns, or pass check=False to NSM"
        )
    points, values = (np.atleast_2d(t.values) if t.is_row else t.values for t in (inputs, labels))
    return NewSamples(
        *_shaped_samples(
            as_finite("X", points, inputs.last_axis_names),
            as_finite("y", values, labels.last_axis_names),
        ),
        inputs.names,
        labels.names,
    )


def _shaped_samples(inputs: Floats, labels: Floats) -> tuple[Floats, Floats]:
    shapes = f"X has shape {inputs.shape} and y has shape {labels.shape}"
    if inputs.ndim not in (1, 2) or labels.ndim not in (1, 2):
        raise ValueError(f"X must be (N, d) or (N,), and y (N,) or (N, k), but {shapes}")
    if len(inputs) != len(labels):
        hint = transposing_hint(inputs.shape, labels.shape)
        raise ValueError(f"X and y need one row for each sample, but {shapes}{hint}")
    if inputs.size == 0 or labels.size == 0:
        raise ValueError(f"at least one sample, one input and one output are needed, but {shapes}")
    return inputs.reshape(len(inputs), -1), labels


def as_queries(
    Q: Any, inputs: int, names: Names | None, largest: float, name: str = "Q"
) -> tuple[NDArray[Any], tuple[int, ...]]:
    """Return the queries as (M, d), not yet converted, and the shape of the batch."""
    plain = plain_values(Q, names)
    if plain is not None and is_in_range(plain, largest):
        table = Table(plain, names)
    else:  # a message needs the columns' own names
        table = read_table(name, Q, names)
    array = table.values
    if not table.is_row and ((inputs == 1 and array.ndim < 2) or array.shape == (0,)):
        shape = array.shape
    elif array.shape[-1:] == (inputs,):
        shape = array.shape[:-1]
    else:
        is_transposed = array.shape[:-1] == (inputs,)
        hint = f", or {name}.T if the inputs lie along the rows" if is_transposed else ""
        raise ValueError(
            f"{name} has shape {array.shape}, but the model's X has shape (N, {inputs}); "
            f"pass (..., {inputs}){hint}"
        )
    require_room(shape)
    if not shape and array.ndim == 1:  # one point
        check_range(name, array[np.newaxis], names, largest)
    else:
        check_range(name, array, table.last_axis_names, largest)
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
    of_inputs, of_labels = read_table("X", X, names), read_table("y", y, label_names)
    points, labels = of_inputs.finite("X"), of_labels.finite("y")
    count = points.size // inputs
    if count > 1:
        check_same_order("X", of_inputs.row_labels, "y", of_labels.row_labels)
    if not (_holds(points, count, inputs) and _holds(labels, count, math.prod(output_shape))):
        raise ValueError(
            f"the model needs X of shape (n, {inputs}) and y of shape "
            f"(n,{''.join(f' {k}' for k in output_shape)}), or one sample, "
            f"but X has shape {points.shape} and y has shape {labels.shape}"
        )
    return points.reshape(count, inputs), labels.reshape(count, *output_shape)


def _holds(array: Floats, count: int, width: int) -> bool:
    """Whether an array is `count` rows of `width` numbers, where an axis of one may be left out."""
    shapes: list[tuple[int, ...]] = [(count, width)]
    if width == 1 or count == 0:
        shapes.append((count,))
    if count == 1:
        shapes.append((width,) if width > 1 else ())
    return array.shape in shapes
