"""Settings: numbers, counts, words, limits and domains."""

import math
import operator
import re
import reprlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from nsmfast._base.arrays import LARGEST, Floats, Rows, as_finite, as_real, frozen, shown
from nsmfast._base.frames import Frame, unpack
from nsmfast._base.names import Names, plain_names, positions
from nsmfast._base.tables import match_columns, read_table


def as_numbers(name: str, value: Any, low: float, high: float) -> Any:
    """Return a float, or a read-only array, from low to high."""
    if type(value) in (float, int) and low <= value <= min(high, LARGEST):
        return float(value)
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


def _ends_by_input(domain: Any, names: Names | None) -> Any:
    """Return a labelled domain with a row for each input, in the model's order."""
    labelled = unpack("domain", domain)
    if not isinstance(labelled, Frame):
        return domain
    if names is None:
        ends = read_table("domain", domain).values
        return ends.T if isinstance(domain, Mapping) else ends
    rows = () if labelled.row_labels is None else plain_names(labelled.row_labels)
    if set(map(str, names)) <= set(map(str, rows)):
        return read_table("domain", domain).values[positions("domain", rows, names)]
    return read_table("domain", domain, names).values.T


def as_domain(
    domain: Any, inputs: int, names: Names | None = None, any_size: bool = False
) -> Floats:
    """Return a box as (d, 2). A frame may name the inputs in its columns or in its rows.

    With `any_size`, its ends may be infinite or equal.
    """
    ends = _ends_by_input(domain, names)
    box = frozen(as_real("domain", ends)) if any_size else as_finite("domain", ends)
    box = box[np.newaxis] if inputs == 1 and box.shape == (2,) else box
    if box.shape != (inputs, 2):
        raise ValueError(
            f"domain must be a (low, high) pair for each of the {inputs} inputs, "
            f"but has shape {box.shape}"
        )
    for at, (low, high) in enumerate(box.tolist()):
        if not (low < high or (any_size and low == high)):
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


def as_selection(name: str, rows: Any, size: int) -> Rows:
    """Return the rows that indices, a slice or a mask choose among so many: at least one."""
    chosen = np.arange(size)[rows] if isinstance(rows, slice) else np.atleast_1d(rows)
    if chosen.size and (chosen.ndim > 1 or chosen.dtype.kind not in "biu"):
        raise TypeError(f"{name} must be a list of whole numbers, a slice or a mask of booleans")
    if chosen.dtype.kind == "b":
        if len(chosen) != size:
            raise ValueError(f"{name} is a mask of {len(chosen)}, but there are {size} samples")
        chosen = np.flatnonzero(chosen)
    if chosen.size == 0:
        raise ValueError(f"{name} chooses no sample, and a model needs one")
    for row in (int(chosen.min()), int(chosen.max())):
        if not -size <= row < size:
            raise ValueError(f"{name} has {row}, but there are {size} samples")
    return chosen.astype(np.intp)
