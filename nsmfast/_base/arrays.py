"""Arrays of real numbers: conversion, and messages that point at the faulty cell."""

import decimal
import numbers
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nsmfast._base.names import Names

Floats = NDArray[np.float64]
Rows = NDArray[np.intp]
Mask = NDArray[np.bool_]

LARGEST = 1e250  # leaves room for sums and differences
FEW_VALUES = 32  # Python goes through these before a reduction of numpy has started
EPSILON = float(np.finfo(np.float64).eps)
_REAL_TYPES = (numbers.Real, np.bool_, decimal.Decimal)


def _place(index: Sequence[Any], names: Names | None) -> str:
    """Say where a cell is. Names belong to the last axis."""
    position = tuple(int(at) for at in index)
    if not position:
        return ""
    if len(position) == 1:
        return f" in column {names[position[0]]!r}" if names else f" in row {position[0]}"
    row = position[0] if len(position) == 2 else position[:-1]
    return f" in row {row}, column {(names[position[-1]] if names else position[-1])!r}"


def _refuse_missing(name: str, value: object, place: str) -> ValueError:
    return ValueError(f"{name} has a missing or non-finite value ({value}){place}; fill or drop it")


def _is_missing(value: object) -> bool:
    return value is None or type(value).__name__ == "NAType"


def _spells_a_number(value: Any) -> bool:
    try:
        float(value)
    except (TypeError, ValueError):
        return False
    return isinstance(value, str | bytes)


def _refuse_cells(name: str, cells: list[tuple[Any, Any]], names: Names | None) -> TypeError:
    """Blame the right cell: one word in a file makes text of its whole column."""
    index, value = next((cell for cell in cells if not _spells_a_number(cell[1])), cells[0])
    if _spells_a_number(value):
        mend = "these numbers are stored as text, so convert them"
    elif not isinstance(value, str):
        mend = "convert or drop that column"
    elif re.fullmatch(r"\s*[-+]?[\d.]*\d,\d[\d,.]*([eE][-+]?\d+)?\s*", value):
        mend = "read the file with decimal=',' or thousands=',', whichever the comma is"
    else:
        mend = "correct that cell, list it in na_values= if it means no value, or drop the column"
    return TypeError(
        f"{name} must hold real numbers, but has {value!r}{_place(index, names)}; {mend}"
    )


def _from_objects(name: str, array: NDArray[Any], names: Names | None, gaps: bool) -> Floats:
    if not all(issubclass(kind, _REAL_TYPES) for kind in set(map(type, array.flat))):
        cells = [cell for cell in np.ndenumerate(array) if not isinstance(cell[1], _REAL_TYPES)]
        if wrong := [cell for cell in cells if not _is_missing(cell[1])]:
            raise _refuse_cells(name, wrong, names)
        if not gaps:
            index, value = cells[0]
            raise _refuse_missing(name, value, _place(index, names))
        array = array.copy()
        for index, _ in cells:
            array[index] = np.nan
    try:
        return array.astype(np.float64)
    except OverflowError:
        raise ValueError(f"{name} has a number beyond ±{LARGEST:g}; rescale it") from None


def as_real(
    name: str, values: Any, names: Names | None = None, *, gaps: bool = False
) -> NDArray[Any]:
    """Return an array of real numbers, of any width and layout, without a needless copy.

    With `gaps`, a missing value of any kind becomes NaN.
    """
    if type(values) is np.ndarray and values.dtype.kind in "biuf":
        return values
    if hasattr(values, "toarray"):
        raise TypeError(f"{name} is a sparse matrix; pass {name}.toarray()")
    if isinstance(values, np.ndarray) and hasattr(values, "mask") and np.any(values.mask):
        if not gaps:
            raise _refuse_missing(name, "masked", _place(np.argwhere(values.mask)[0], names))
        values = np.where(values.mask, np.nan, values)
    try:
        array = np.asarray(values)
    except ValueError as error:
        widths = [len(row) if hasattr(row, "__len__") else None for row in values]
        row = next((at for at, width in enumerate(widths) if width != widths[0]), 0)
        raise ValueError(
            f"{name} is ragged at row {row}; give every row the same number of columns"
        ) from error
    if array.dtype.kind == "O":
        return _from_objects(name, array, names, gaps)
    if array.dtype.kind in "US" and array.size:  # numpy turns the numbers beside a text into text
        _from_objects(name, np.asarray(values, dtype=object), names, gaps)
    if array.dtype.kind not in "biuf":
        complex_cells: Any = np.argwhere(array.imag) if array.dtype.kind == "c" else ()
        place = _place(complex_cells[0] if len(complex_cells) else (0,) * array.ndim, names)
        raise TypeError(
            f"{name} must hold real numbers, not {array.dtype}{place}; convert or drop that column"
        )
    return array


def is_in_range(array: NDArray[Any], largest: float = LARGEST) -> bool:
    """Whether all values are finite, and small enough to compute with."""
    if array.size <= FEW_VALUES:
        # The sum is NaN if any value is.
        return sum(map(abs, array.ravel().tolist())) <= largest or _are_within(array, largest)
    return _are_within(array, largest)


def _are_within(array: NDArray[Any], largest: float) -> bool:
    return -largest <= float(array.min()) and float(array.max()) <= largest


def check_range(
    name: str, array: NDArray[Any], names: Names | None = None, largest: float = LARGEST
) -> None:
    """Refuse NaN, infinity, and numbers too large to compute with."""
    if is_in_range(array, largest):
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
    copy.setflags(write=False)
    return copy


def require_room(shape: tuple[int, ...]) -> None:
    """Raise MemoryError now, and not after reading through a huge mapped file."""
    np.empty(shape)


def as_finite(name: str, values: Any, names: Names | None = None) -> Floats:
    """Return a checked, read-only float64 copy."""
    array = as_real(name, values, names)
    if array.size > FEW_VALUES:
        require_room(array.shape)
    check_range(name, array, names)
    return frozen(array)


def shown(array: Floats) -> Any:
    """Return one number as a float, and several as they are."""
    return array if array.ndim else float(array)


def root_mean_square(values: Floats) -> Floats:
    """Return that of each column, without overflow."""
    return np.hypot.reduce(values, axis=0, initial=0) / np.sqrt(len(values))
