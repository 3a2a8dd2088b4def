"""Arrays of real numbers: conversion, and messages that point at the faulty cell."""

import decimal
import numbers
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Names = tuple[Hashable, ...]
LARGEST = 1e250  # leaves room for sums and differences
EPSILON = float(np.finfo(np.float64).eps)
_REAL_TYPES = (numbers.Real, np.bool_, decimal.Decimal)


def column_names(table: object) -> Names | None:
    """Return the column names of a DataFrame, or None for anything else."""
    return tuple(table.columns) if hasattr(table, "columns") else None


def _place(index: Sequence[Any], names: Names | None) -> str:
    position = tuple(int(at) for at in index)
    if len(position) < 2:
        return f" in row {position[0]}" if position else ""
    row = position[0] if len(position) == 2 else position[:-1]
    return f" in row {row}, column {(names[position[-1]] if names else position[-1])!r}"


def _refuse_missing(name: str, value: object, place: str) -> ValueError:
    return ValueError(f"{name} has a missing or non-finite value ({value}){place}; drop or fill it")


def _from_objects(name: str, array: NDArray[Any], names: Names | None) -> Floats:
    if not all(issubclass(kind, _REAL_TYPES) for kind in set(map(type, array.flat))):
        index, value = next(
            entry for entry in np.ndenumerate(array) if not isinstance(entry[1], _REAL_TYPES)
        )
        if value is None or type(value).__name__ == "NAType":
            raise _refuse_missing(name, value, _place(index, names))
        raise TypeError(
            f"{name} must hold real numbers, but has {value!r}{_place(index, names)}; "
            "convert or drop that column"
        )
    try:
        return array.astype(np.float64)
    except OverflowError:
        raise ValueError(f"{name} has a number beyond ±{LARGEST:g}; rescale it") from None


def as_real(name: str, values: Any) -> NDArray[Any]:
    """Return an array of real numbers, of any width and layout, without a needless copy."""
    names = column_names(values)
    for column, dtype in zip(names, values.dtypes, strict=True) if names else ():
        if getattr(dtype, "kind", "O") not in "biufO":
            raise TypeError(
                f"{name} must hold real numbers, but column {column!r} is {dtype}; "
                "convert or drop that column"
            )
    if hasattr(values, "toarray"):
        raise TypeError(f"{name} is a sparse matrix; pass {name}.toarray()")
    if isinstance(values, np.ndarray) and hasattr(values, "mask") and np.any(values.mask):
        raise _refuse_missing(name, "masked", _place(np.argwhere(values.mask)[0], names))
    try:
        array = np.asarray(values)
    except ValueError as error:
        widths = [len(row) if hasattr(row, "__len__") else None for row in values]
        row = next((at for at, width in enumerate(widths) if width != widths[0]), 0)
        raise ValueError(
            f"{name} is ragged at row {row}; give every row the same number of columns"
        ) from error
    if array.dtype.kind == "O":
        return _from_objects(name, array, names)
    if array.dtype.kind in "US" and array.size:  # numpy turns the numbers beside a text into text
        _from_objects(name, np.asarray(values, dtype=object), names)
    if array.dtype.kind not in "biuf":
        suspects: Any = np.argwhere(array.imag) if array.dtype.kind == "c" else ()
        place = _place(suspects[0] if len(suspects) else (0,) * array.ndim, names)
        raise TypeError(f"{name} must hold real numbers, not {array.dtype}{place}; convert it")
    return array


def check_range(
    name: str, array: NDArray[Any], names: Names | None = None, largest: float = LARGEST
) -> None:
    """Refuse NaN, infinity, and numbers too large to compute with."""
    if array.size == 0 or (-largest <= float(array.min()) and float(array.max()) <= largest):
        return
    with np.errstate(over="ignore"):
        index = tuple(np.argwhere(~(np.abs(array.astype(np.float64)) <= largest))[0])
    if not np.isfinite(array[index]):
        raise _refuse_missing(name, array[index], _place(index, names))
    raise ValueError(
        f"{name} has {array[index]}{_place(index, names)}, outside the allowed range "
        f"±{largest:.3g}; rescale it"
    )


def frozen(array: ArrayLike) -> Floats:
    """Return a read-only, C-ordered float64 copy."""
    copy = np.array(array, dtype=np.float64, order="C")
    copy.flags.writeable = False
    return copy


def require_room(shape: tuple[int, ...]) -> None:
    """Raise MemoryError now, and not after reading through a huge mapped file."""
    np.empty(shape)


def as_finite(name: str, values: Any) -> Floats:
    """Return a checked, read-only float64 copy."""
    array = as_real(name, values)
    require_room(array.shape)
    check_range(name, array, column_names(values))
    return frozen(array)


def shown(array: Floats) -> Any:
    """Return one number as a float, and several as they are."""
    return array if array.ndim else float(array)
