"""Records of a dynamic system, and the lagged rows that they give."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nsmfast._base.arguments import as_count
from nsmfast._base.arrays import Floats, as_finite
from nsmfast._base.tables import Names, match_columns


def as_lags(name: str, lags: Any, least: int) -> tuple[int, ...]:
    """Return lags 1..n for a number n, or the listed ones."""
    if np.ndim(lags) == 0:
        return tuple(range(1, as_count(name, lags, 0, 10_000) + 1))
    listed = tuple(as_count(f"each of {name}", lag, least, 10**9) for lag in lags)
    if len(set(listed)) < len(listed):
        raise ValueError(f"{name} repeats a lag: {listed}")
    return listed


def is_list_of_records(signal: Any) -> bool:
    """Whether this is a list of arrays, or of lists too long to be the rows of one table."""
    if not isinstance(signal, list | tuple) or not signal:
        return False
    first = signal[0]
    if isinstance(first, list | tuple):
        return len(first) > max(len(signal), 8) or np.ndim(first) > 1
    return np.ndim(first) > 0


def as_records(u: Any, y: Any) -> tuple[list[tuple[Any, Any]], bool]:
    """Return pairs (u, y), and whether they came as a list."""
    if not (is_list_of_records(u) and is_list_of_records(y)):
        return [(u, y)], False
    if len(u) != len(y):
        raise ValueError(f"u has {len(u)} records, but y has {len(y)}")
    return list(zip(u, y, strict=True)), True


def as_signal(name: str, values: Any, width: int | None, names: Names | None) -> Floats:
    """Return a record as (T, width)."""
    array = as_finite(name, match_columns(name, values, names))
    table = array[:, np.newaxis] if array.ndim == 1 else array
    if table.ndim != 2 or table.shape[1] == 0 or table.shape[1] != (width or table.shape[1]):
        expected = "(T,) or (T, columns)" if width is None else f"(T, {width})"
        raise ValueError(f"{name} must have shape {expected}, not {array.shape}")
    return table


@dataclass(frozen=True)
class Lags:
    """Which past values make a row. A *series* is a table with the outputs, then the inputs."""

    output_lags: tuple[int, ...]
    input_lags: tuple[int, ...]
    outputs: int
    inputs: int
    output_names: Names | None
    input_names: Names | None

    @property
    def depth(self) -> int:
        """The steps that pass before the first row is complete."""
        return max(self.output_lags + self.input_lags)

    @property
    def taps(self) -> NDArray[np.int64]:
        """The lag and the series' column of each entry of a row."""
        of_outputs = [(lag, j) for lag in self.output_lags for j in range(self.outputs)]
        of_inputs = [(lag, self.outputs + j) for lag in self.input_lags for j in range(self.inputs)]
        return np.array(of_outputs + of_inputs, np.int64)

    def row_names(self) -> Names:
        """Return a name for each entry of a row."""
        signals = [
            *_names("y", self.output_names, self.outputs),
            *_names("u", self.input_names, self.inputs),
        ]
        if len(set(signals)) < len(signals):
            signals = [*_names("y", None, self.outputs), *_names("u", None, self.inputs)]
        return tuple(
            f"{signals[j]}(t-{lag})" if lag else f"{signals[j]}(t)" for lag, j in self.taps.tolist()
        )

    def signals(self, u: Any, y: Any, y_name: str = "y") -> tuple[Floats, Floats]:
        """Return checked inputs and outputs, each as a table."""
        return (
            as_signal("u", u, self.inputs, self.input_names),
            as_signal(y_name, y, self.outputs, self.output_names),
        )

    def series(self, u: Any, y: Any) -> Floats:
        """Return one record's series."""
        inputs, outputs = self.signals(u, y)
        if len(inputs) != len(outputs):
            raise ValueError(f"u has {len(inputs)} steps, but y has {len(outputs)}")
        return np.hstack([outputs, inputs])

    def rows(self, series: Floats) -> Floats:
        """Return a row for each step from `depth` on."""
        lags, columns = self.taps.T
        return series[np.arange(self.depth, len(series))[:, np.newaxis] - lags, columns]


def _names(symbol: str, names: Names | None, count: int) -> list[str]:
    if names and all(isinstance(name, str) for name in names):
        return list(map(str, names))
    return [symbol] if count == 1 else [f"{symbol}{j}" for j in range(count)]
