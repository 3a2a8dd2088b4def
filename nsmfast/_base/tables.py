"""The one door for data: `read_table`.

docs/data.md states the rule. Where the model and the data both have names, columns are matched by
name; otherwise by position. Rows always go by position.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nsmfast._base.arrays import (
    Floats,
    as_finite,
    as_real,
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


def check_row_order(name: str, labels: Any, X: Any) -> None:
    """Refuse a label for each row, such as its fold, that is in another order than X."""
    own, samples = unpack(name, labels), unpack("X", X)
    if own is not None and samples is not None:
        check_same_order("X", samples.row_labels, name, own.row_labels)
