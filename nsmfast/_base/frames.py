"""Takes labelled data apart. No other file knows a dataframe library.

narwhals reads every frame and Series. It does not know xarray, mappings or structured arrays.
"""

import numbers
import sys
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nsmfast._base.names import Names, plain_name, plain_names, repeated_names
from nsmfast._base.plain_frames import plain_values

SHORT_TABLE = 1000  # rows; up to here, copying columns that nobody wants is quicker than narwhals
Index = Any  # a pandas.Index of row labels, or None where the rows have none
_NUMBERS, _ARRAYS = frozenset([float, int, np.float64, type(None)]), (np.ndarray, np.void)
_UNLABELLED = (np.ndarray, np.generic, list, tuple, range, str, numbers.Number, type(None))


class Frame(NamedTuple):
    """Named columns, not yet converted. In a single row, each is one value."""

    names: Names
    columns: Sequence[Any]
    row_labels: Index = None


class Series(NamedTuple):
    """Values with one name. If they are one row, their labels name its columns."""

    name: Hashable
    values: NDArray[Any]
    row_labels: Index


def _is(data: object, library: str, kind: str) -> bool:
    """Test a type without an import: the data cannot come from a library that is not loaded."""
    return isinstance(data, getattr(sys.modules.get(library), kind, ()))


def unpack(name: str, data: Any) -> Frame | Series | None:
    """Return labelled data as a `Frame` or a `Series`, or None for anything else."""
    if type(data) in _NUMBERS or (type(data) is np.ndarray and data.dtype.names is None):
        return None
    if isinstance(data, _ARRAYS) and (fields := data.dtype.names):
        return Frame(fields, [data[field] for field in fields])
    if isinstance(data, (list, tuple)) and data and is_named_row(data[0]):
        return _from_rows(name, data)
    if isinstance(data, _UNLABELLED):
        return None
    if (values := plain_values(data, None, SHORT_TABLE)) is not None:
        return _from_plain(data, values)
    if _is(data, "xarray", "DataArray"):
        return _from_data_array(data)
    if _is(data, "xarray", "Dataset"):
        return _from_dataset(name, data)
    if isinstance(data, Mapping):
        return Frame(plain_names(data), list(data.values()))
    if _is(data, "pyarrow", "RecordBatch"):
        data = sys.modules["pyarrow"].table(data)
    return _from_narwhals(name, data)


def is_named_row(data: Any) -> bool:
    """Whether this is one number for each of some names, as a dict or a row of a frame is."""
    if isinstance(data, dict):
        return all(np.ndim(value) == 0 for value in data.values())
    return (
        _is(data, "pandas", "Series")
        and data.index.inferred_type == "string"
        and not isinstance(data.name, str)  # a column whose rows have text labels
    )


def _from_rows(name: str, rows: Sequence[Any]) -> Frame:
    if not all(isinstance(row, dict) or _is(row, "pandas", "Series") for row in rows):
        raise TypeError(f"{name} mixes rows with and without names; give all in one form")
    keys = list(rows[0].keys())
    return Frame(plain_names(keys), [[row.get(key) for row in rows] for key in keys])


def _from_plain(data: Any, values: NDArray[Any]) -> Frame | Series:
    row_labels = getattr(data, "index", None)
    if values.ndim == 1:
        return Series(_series_name(data), values, row_labels)
    return Frame(plain_names(data.columns), list(values.T), row_labels)


def _series_name(series: Any) -> Hashable:
    return None if series.name == "" else plain_name(series.name)


def _from_narwhals(name: str, data: Any) -> Frame | Series | None:
    import narwhals

    try:
        wrapped = narwhals.from_native(data, allow_series=True, pass_through=True)
    except narwhals.exceptions.DuplicateError:
        raise repeated_names(name, getattr(data, "column_names", data.columns)) from None
    if isinstance(wrapped, narwhals.LazyFrame):
        wrapped = wrapped.collect()
    if isinstance(wrapped, narwhals.DataFrame):
        columns = list(wrapped.iter_columns())
        return Frame(plain_names(wrapped.columns), columns, narwhals.maybe_get_index(wrapped))
    if isinstance(wrapped, narwhals.Series):
        return Series(_series_name(wrapped), wrapped.to_numpy(), narwhals.maybe_get_index(wrapped))
    return None


def as_array(column: Any) -> Any:
    """Return one column of a `Frame` in a form that numpy reads."""
    return column.to_numpy() if _is(column, "narwhals", "Series") else column


def _from_data_array(array: Any) -> Frame | Series | None:
    if array.ndim == 0:
        return None
    values, row_labels = array.to_numpy(), array.indexes.get(array.dims[0])
    if array.ndim == 1:
        return Series(plain_name(array.name), values, row_labels)
    if array.dims[-1] not in array.indexes:
        return Series(None, values, row_labels)
    names = plain_names(array.indexes[array.dims[-1]])
    return Frame(names, list(np.moveaxis(values, -1, 0)), row_labels)


def _from_dataset(name: str, dataset: Any) -> Frame:
    variables = list(dataset.data_vars.values())
    dimensions = {variable.dims for variable in variables}
    if len(dimensions) != 1:
        raise ValueError(
            f"the variables of {name} must share their dimensions, but have {list(dimensions)}; "
            "select those that are columns, or pass .to_dataframe()"
        )
    shared = dimensions.pop()
    row_labels = dataset.indexes.get(shared[0]) if shared else None
    return Frame(plain_names(dataset.data_vars), variables, row_labels)
