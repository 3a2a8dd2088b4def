"""The checks of user input, and their messages."""

import decimal
import math
import numbers
import operator
import re
import reprlib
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


def _require_room(shape: tuple[int, ...]) -> None:
    """Raise MemoryError now, and not after reading through a huge mapped file."""
    np.empty(shape)


def as_finite(name: str, values: Any) -> Floats:
    """Return a checked, read-only float64 copy."""
    array = as_real(name, values)
    _require_room(array.shape)
    check_range(name, array, column_names(values))
    return frozen(array)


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
    _require_room(shape)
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


def shown(array: Floats) -> Any:
    """Return one number as a float, and several as they are."""
    return array if array.ndim else float(array)


def as_numbers(name: str, value: Any, low: float, high: float) -> Any:
    """Return a float, or a read-only array, from low to high."""
    array = frozen(as_real(name, value))
    if not all(low <= number <= high for number in array.ravel().tolist()):
        raise ValueError(f"{name} must be between {low:g} and {high:g}, not {value}")
    return shown(array)


def as_number(name: str, value: Any, low: float, high: float = math.inf) -> float:
    """Return one number from low to high."""
    number = as_numbers(name, value, low, high)
    if not isinstance(number, float):
        raise ValueError(f"{name} must be one number, but has shape {number.shape}")
    return number


def as_sequence(name: str, numbers: Any) -> Floats:
    """Return one number or a list of them, as (n,)."""
    array = np.atleast_1d(numbers)
    if array.ndim > 1 or array.size == 0:
        raise ValueError(f"{name} must be a number or a list of them, but has shape {array.shape}")
    return array


def for_each_output(name: str, numbers: Any, outputs: int) -> Any:
    """Pass on one number, or one for each output."""
    if not isinstance(numbers, float) and numbers.shape != (outputs,):
        raise ValueError(
            f"{name} must be one number, or one for each of the {outputs} outputs, "
            f"but has shape {numbers.shape}"
        )
    return numbers


def by_output(settings: dict[str, Any], names: Names | None) -> dict[str, Any]:
    """Put settings that are labelled by output in the model's order, both ends of limits too."""
    matched = {name: match_columns(name, value, names) for name, value in settings.items()}
    if isinstance(limits := settings.get("limits"), tuple | list):
        matched["limits"] = tuple(match_columns("limits", end, names) for end in limits)
    return matched


def as_limits(limits: Any) -> tuple[Any, Any] | None:
    """Return a low and a high limit, each a float or an array."""
    if limits is None:
        return None
    try:
        low, high = limits
    except (TypeError, ValueError):
        raise ValueError(f"limits must be a pair (low, high), not {limits!r}") from None
    low = as_numbers("the low of limits", -math.inf if low is None else low, -math.inf, LARGEST)
    high = as_numbers("the high of limits", math.inf if high is None else high, -LARGEST, math.inf)
    if len({np.shape(low), np.shape(high)} - {()}) > 1 or np.any(low > high):
        raise ValueError(f"limits must be (low, high) with low <= high, not {limits!r}")
    return low, high


def as_domain(domain: Any, inputs: int, names: Names | None = None) -> Floats:
    """Return a box as (d, 2). A frame may name the inputs in its columns or in its rows."""
    if names and column_names(domain):
        across = set(names) <= set(domain.columns) and not set(names) <= set(domain.index)
        domain = match_columns("domain", domain if across else domain.T, names).T
    box = as_finite("domain", domain)
    box = box[np.newaxis] if inputs == 1 and box.shape == (2,) else box
    if box.shape != (inputs, 2):
        raise ValueError(
            f"domain must be a (low, high) pair for each of the {inputs} inputs, "
            f"but has shape {box.shape}"
        )
    for at, (low, high) in enumerate(box.tolist()):
        if not low < high:
            fault = "empty" if low == high else "reversed"
            raise ValueError(f"domain is {fault} in input {at}: ({low}, {high}); need low < high")
    return box


def as_norm(p: Any, exponent: Any) -> tuple[float, float]:
    """Return the order of the norm and the exponent of the distance."""
    exponent = as_number("exponent", exponent, 0, 1)
    if exponent == 0:
        raise ValueError("exponent must be above 0 and at most 1, not 0")
    return as_number("p", p, 1), exponent


def as_count(name: str, value: Any, low: int = 1, high: float = math.inf) -> int:
    """Return a whole number from low to high."""
    try:
        count = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be a whole number, not {reprlib.repr(value)}") from None
    if not low <= count <= high:
        allowed = f"at least {low}" if high == math.inf else f"between {low} and {high}"
        raise ValueError(f"{name} must be {allowed}, not {count}")
    return count


def as_choice(name: str, value: Any, choices: tuple[str, ...]) -> str:
    """Return one of a few words."""
    if not (isinstance(value, str) and value in choices):
        raise ValueError(f"{name} must be one of {choices}, not {value!r}")
    return value


def as_identifier(name: str, value: Any) -> str:
    """Return a word that can begin a name in C."""
    if not (isinstance(value, str) and re.fullmatch("[A-Za-z][A-Za-z0-9_]*", value)):
        raise ValueError(f"{name} must be a letter, then letters, digits or _, not {value!r}")
    return value
