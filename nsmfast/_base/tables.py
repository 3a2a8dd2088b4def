"""The one door for data: `read_table`, and samples and queries on top of it.

docs/data.md states the rule. Where the model and the data both have names, columns are matched by
name; otherwise by position. Rows always go by position.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nsmfast._base.arrays import (
    Floats,
    as_finite,
    as_real,
    check_range,
    is_in_range,
    require_room,
)
from nsmfast._base.frames import Frame, Index, Series, as_array, unpack
from nsmfast._base.indexes import check_same_order
from nsmfast._base.names import (
    Names,
    are_numbered,
    check_new_names,
    plain_names,
    positions,
)
from nsmfast._base.plain_frames import plain_values

# A model may start from one sample of a small state. Wider ones are taken for transposed tables.
WIDEST_PLAIN_SAMPLE = 8


class Table(NamedTuple):
    """Real numbers, with the names of their columns and the labels of their rows, if any."""

    values: NDArray[Any]
    names: Names | None = None
    row_labels: Index = None
    is_row: bool = False  # one value for each name, where a 1-D array might also be a column

    @property
    def last_axis_names(self) -> Names | None:
        """The names, unless the values are a single column."""
        return self.names if self.is_row or self.values.ndim > 1 else None

    def finite(self, name: str) -> Floats:
        """Return a checked, read-only float64 copy."""
        return as_finite(name, self.values, self.last_axis_names)


def read_table(name: str, data: Any, names: Names | None = None, *, gaps: bool = False) -> Table:
    """Read data of any form. Given a model's `names`, return just those columns, in that order.

    With `gaps`, a missing value of any kind becomes NaN.
    """
    labelled = unpack(name, data)
    if labelled is None:
        return Table(as_real(name, data, gaps=gaps))
    return _from_labelled(name, labelled, names, gaps)


def read_new_table(name: str, data: Any, *, gaps: bool = False) -> Table:
    """Read data whose names a new model will take."""
    labelled = unpack(name, data)
    if labelled is None:
        return Table(as_real(name, data, gaps=gaps))
    if isinstance(labelled, Frame):
        check_new_names(name, labelled.names)
    table = _from_labelled(name, labelled, None, gaps)
    _refuse_reset_index(name, table)
    return table


def _from_labelled(name: str, labelled: Frame | Series, names: Names | None, gaps: bool) -> Table:
    if isinstance(labelled, Series):
        if names is None or not _is_row(labelled, names):
            return _from_column(name, labelled, names, gaps)
        labelled = Frame(plain_names(labelled.row_labels), list(labelled.values))
    chosen = range(len(labelled.names)) if names is None else positions(name, labelled.names, names)
    columns = [
        as_real(
            name, _with_last_axis(as_array(labelled.columns[j])), (labelled.names[j],), gaps=gaps
        )
        for j in chosen
    ]
    if not columns:
        raise ValueError(f"{name} has no columns")
    if len(shapes := {column.shape[:-1] for column in columns}) > 1:
        raise ValueError(f"the columns of {name} must have one shape, but have {sorted(shapes)}")
    values = np.concatenate(columns, axis=-1)
    return Table(values, names or labelled.names, labelled.row_labels, is_row=values.ndim == 1)


def _with_last_axis(column: Any) -> NDArray[Any]:
    return np.asanyarray(column)[..., np.newaxis]


def _is_row(series: Series, names: Names) -> bool:
    """Whether the labels of a Series stand for the model's columns."""
    if series.row_labels is None or series.values.ndim != 1:
        return False
    if len(names) > 1:  # mere row numbers say nothing, so those go by position
        return series.row_labels.dtype.kind not in "iu" or any(
            n in series.row_labels for n in names
        )
    (only,) = names
    return isinstance(only, str | tuple) and series.name != only and only in series.row_labels


def _from_column(name: str, series: Series, names: Names | None, gaps: bool) -> Table:
    own = None if series.name is None else (series.name,)
    comparable = own and names and len(names) == 1 and not are_numbered(names)
    if names and comparable and str(series.name) != str(names[0]):
        raise ValueError(
            f"{name} is named {series.name!r}, but the model needs {names[0]!r} there; check "
            "the arguments, and rename it or pass .to_numpy() if it is the right one"
        )
    return Table(as_real(name, series.values, gaps=gaps), own, series.row_labels)


def _refuse_reset_index(name: str, table: Table) -> None:
    """Refuse the row numbers that `reset_index` leaves beside the data."""
    if table.names is None or len(table.names) < 2 or table.values.ndim != 2:
        return
    for column, values in zip(table.names, table.values.T, strict=True):
        if column not in ("index", "level_0"):
            continue
        if (values == np.floor(values)).all() and len(np.unique(values)) == len(values):
            raise ValueError(
                f"{name} has a column {column!r} of row numbers; drop it, as "
                "reset_index(drop=True) and index_col=0 do, or rename it if it is data"
            )


def is_labelled(data: Any) -> bool:
    """Whether the data come with names or row labels."""
    return unpack("the data", data) is not None


def match_columns(name: str, value: Any, names: Names | None) -> Any:
    """Return a labelled setting as an array in the model's order, and anything else as it is."""
    labelled = unpack(name, value)
    return value if labelled is None else _from_labelled(name, labelled, names, gaps=False).values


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


def looks_transposed(inputs: Table, outputs: Table, widest: int) -> bool:
    """Whether two tables without real names have one shape, wider than long and than `widest`."""
    named = any(
        table.names and any(isinstance(column, str | tuple) for column in table.names)
        for table in (inputs, outputs)
    )
    shape = inputs.values.shape
    wide = len(shape) == 2 and shape[1] > max(shape[0], widest)
    return wide and not named and outputs.values.shape == shape


def transposing_hint(first: tuple[int, ...], second: tuple[int, ...]) -> str:
    """Return advice for two shapes whose lengths would agree if one or both were transposed."""
    if first and second and {first[0], first[-1]} & {second[0], second[-1]}:
        return "; if a signal lies along a row, transpose it with .T"
    return ""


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


def check_row_order(name: str, labels: Any, X: Any) -> None:
    """Refuse a label for each row, such as its fold, that is in another order than X."""
    own, samples = unpack(name, labels), unpack("X", X)
    if own is not None and samples is not None:
        check_same_order("X", samples.row_labels, name, own.row_labels)
