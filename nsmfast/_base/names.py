"""The names of columns: what a model keeps of them, and how it finds them again."""

import math
import numbers
import re
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

Names = tuple[Hashable, ...]

# What pandas, polars and pyarrow call an index that was written to a file and read as a column.
_SAVED_INDEX = re.compile(r"Unnamed: 0(\.\d+)?|__index_level_\d+__|")


def plain_name(label: Any) -> Hashable:
    """Return a name that equals itself after a trip through JSON; anything else becomes text."""
    if isinstance(label, np.str_ | np.bool_):
        label = label.item()
    if label is None or type(label) in (str, int, bool):
        return label
    if isinstance(label, tuple):
        return tuple(map(plain_name, label))
    if isinstance(label, numbers.Integral) and not isinstance(label, np.timedelta64):
        return int(label)
    if isinstance(label, float | np.floating) and math.isfinite(label):
        return float(label)
    return str(label)


def plain_names(labels: Iterable[Any]) -> Names:
    """Return each label as `plain_name` does."""
    return tuple(map(plain_name, labels))


def are_numbered(names: Names) -> bool:
    """Whether these are just 0, 1, 2, ..., as pandas calls columns that nobody named."""
    return names == tuple(range(len(names)))


def check_names(name: str, names: Any, count: int) -> None:
    """Refuse saved names that are not one for each column."""
    if names is not None and not (isinstance(names, tuple) and len(names) == count):
        raise ValueError(f"{name} must be {count} names, not {names!r}")
    hash(names)


def repeated_names(name: str, names: Iterable[Any]) -> ValueError:
    """Return the error for columns that their names do not tell apart."""
    return ValueError(f"{name} has repeated column names, {list(names)}; rename them")


def check_new_names(name: str, names: Names) -> None:
    """Refuse names that a new model should not take."""
    if len(set(map(str, names))) < len(names):
        raise repeated_names(name, names)
    for column in names:
        if isinstance(column, str) and _SAVED_INDEX.fullmatch(column):
            raise ValueError(
                f"{name} has a column {column!r}, which looks like a saved index; read the file "
                "with index_col=0 or drop that column, or rename it if it is data"
            )


def positions(name: str, present: Names, wanted: Names) -> list[int]:
    """Return where each wanted column is. Names match by their text, which a CSV file keeps."""
    texts = list(map(str, present))
    places = {text: at for at, text in enumerate(texts)}
    if missing := [column for column in wanted if str(column) not in places]:
        raise ValueError(
            f"{name} lacks the columns {missing}; the model needs {list(wanted)}. "
            "Rename them, or pass .to_numpy() to go by position"
        )
    if len(places) < len(texts) and any(texts.count(str(column)) > 1 for column in wanted):
        raise repeated_names(name, present)
    return [places[str(column)] for column in wanted]
