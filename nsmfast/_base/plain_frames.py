"""A short cut for pandas and polars in a loop: narwhals takes 50 times as long as a query.

It reads only what `tables.read_table` would read in the same way, and declines the rest.
"""

import functools
import sys
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from nsmfast._base.names import Names

Values: TypeAlias = NDArray[Any] | None
Reader = Callable[[Any, Names | None, int], Values]


def plain_values(data: Any, names: Names | None, most_rows: int = sys.maxsize) -> Values:
    """Return the numbers of a frame or a Series that has just a model's columns, or else None.

    They come in the order of `names`, if the model has any. Longer data are not copied.
    """
    kind: Any = type(data)
    reader = _reader_of(kind)
    values = reader and reader(data, names, most_rows)
    return values if type(values) is np.ndarray and values.dtype.kind in "biuf" else None


@functools.lru_cache(maxsize=64)
def _reader_of(kind: type) -> Reader | None:
    readers = {
        ("pandas", "Series"): _of_pandas_series,
        ("pandas", "DataFrame"): _of_pandas_frame,
        ("polars", "Series"): _of_polars_series,
        ("polars", "DataFrame"): _of_polars_frame,
    }
    for (library, name), reader in readers.items():
        if issubclass(kind, getattr(sys.modules.get(library), name, ())):
            return reader
    return None


def _of_pandas_series(series: Any, names: Names | None, most_rows: int) -> Values:
    values = series.values  # never a copy
    if names is None or len(names) == 1:
        return values if names is None or names == (series.name,) else None
    if len(values) != len(names):
        return None
    present = _names_in(series.index)
    return values if present == names else _reordered(values, present, names)


def _of_pandas_frame(frame: Any, names: Names | None, most_rows: int) -> Values:
    if len(frame.index) > most_rows:
        return None
    present = _names_in(frame.columns)
    if present == names or (names is None and frame.columns.is_unique and present):
        return frame.to_numpy()
    return _reordered(frame, present, names)


def _of_polars_series(series: Any, names: Names | None, most_rows: int) -> Values:
    is_wanted = names is None or names == (series.name,)
    kind: Any = type(series.dtype)
    is_plain = len(series) <= most_rows and _are_numeric(kind)
    return series.to_numpy() if is_wanted and is_plain else None


def _of_polars_frame(frame: Any, names: Names | None, most_rows: int) -> Values:
    kinds: Any = map(type, frame.dtypes)
    if not (0 < frame.height <= most_rows and _are_numeric(*kinds)):
        return None
    if names is None or (present := tuple(frame.columns)) == names:
        return frame.to_numpy()
    return _reordered(frame, present, names)


@functools.lru_cache(maxsize=64)
def _are_numeric(*kinds: Any) -> bool:
    """Whether these types of polars are plain numbers. It would turn dates into numbers too."""
    return all(kind.is_float() or kind.is_integer() for kind in kinds)


def _reordered(data: Any, present: Names, wanted: Names | None) -> Values:
    order = _order_of(present, wanted) if wanted and len(wanted) == len(present) else None
    return None if order is None else np.asarray(data).take(order, axis=-1)


@functools.lru_cache(maxsize=64)
def _order_of(present: Names, wanted: Names) -> NDArray[np.intp] | None:
    """Return where each wanted name is, if the same texts are present in another order."""
    if set(present) != set(wanted) or not all(isinstance(name, str) for name in wanted):
        return None
    return np.array([present.index(name) for name in wanted])


_recent: list[tuple[Any, Names]] = [(None, ())]


def _names_in(index: Any) -> Names:
    """Remember the names in the last pandas index, which take longer to read than a query."""
    recent, names = _recent[0]
    if index is not recent and not index.is_(recent):  # an index is immutable
        names = tuple(index)
        _recent[0] = index, names
    return names
