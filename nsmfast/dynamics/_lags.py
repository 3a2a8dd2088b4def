"""Which past values make a row of a dynamic model, and what they are called."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from nsmfast._base.arguments import as_count
from nsmfast._base.arrays import Floats, Mask, is_in_range
from nsmfast._base.names import Names, are_numbered, check_names
from nsmfast._model import NSM
from nsmfast.dynamics._records import Record, Signals

# Larger numbers are slips, or come from a damaged file, and would exhaust the memory.
MOST_LAGS, LONGEST_LAG, MOST_INPUTS = 10_000, 10**9, 10**6


def as_lags(output_lags: Any, input_lags: Any) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """Return the lags of the outputs and of the inputs. A number n means 1 to n."""
    lags = _listed("output_lags", output_lags, 1), _listed("input_lags", input_lags, 0)
    if not any(lags):
        raise ValueError("output_lags and input_lags are both empty; give at least one lag")
    return lags


def _listed(name: str, lags: Any, least: int) -> tuple[int, ...]:
    if np.ndim(lags) == 0:
        return tuple(range(1, as_count(name, lags, 0, MOST_LAGS) + 1))
    listed = tuple(as_count(f"each of {name}", lag, least, LONGEST_LAG) for lag in lags)
    if len(set(listed)) < len(listed):
        raise ValueError(f"{name} repeats a lag: {listed}")
    return listed


@dataclass(frozen=True)
class Lags:
    """The layout of a row: all outputs at each output lag, then all inputs at each input lag."""

    output_lags: tuple[int, ...]
    input_lags: tuple[int, ...]
    outputs: Signals
    inputs: Signals

    @classmethod
    def of_model(cls, model: NSM, output_lags: Any, input_lags: Any) -> Self:
        """Return the layout of a model's rows, with the names that its columns still carry."""
        of_outputs, of_inputs = as_lags(output_lags, input_lags)
        width, outputs = model.X.shape[1], model.y[0].size
        for_inputs = width - outputs * len(of_outputs)
        inputs = max(1, for_inputs // len(of_inputs)) if of_inputs else 1
        if inputs * len(of_inputs) != for_inputs:
            raise ValueError(f"these lags cannot make rows with the model's {width} inputs")
        unnamed = cls(of_outputs, of_inputs, Signals(outputs, None), Signals(inputs, None))
        columns = model.input_names
        if columns is None or columns == unnamed.row_names():
            return replace(unnamed, outputs=Signals(outputs, model.output_names))
        # The last columns are each input at the last lag.
        names = tuple(str(column).rpartition("(t")[0] for column in columns[-inputs:])
        were_named = bool(of_inputs) and list(names) != _symbols("u", unnamed.inputs)
        named = replace(
            unnamed,
            outputs=Signals(outputs, model.output_names),
            inputs=Signals(inputs, names if were_named else None),
        )
        return named if named.row_names() == columns else unnamed

    def state(self) -> dict[str, Any]:
        """Return what a file keeps."""
        return {
            "output_lags": self.output_lags,
            "input_lags": self.input_lags,
            "outputs": self.outputs.width,
            "inputs": self.inputs.width,
            "output_names": self.outputs.names,
            "input_names": self.inputs.names,
        }

    @classmethod
    def from_state(cls, model: NSM, state: dict[str, Any]) -> Self:
        """Take lags from a file, which must fit the model."""
        lags = cls.of_model(model, state["output_lags"], state["input_lags"])
        outputs, inputs = lags.outputs.width, lags.inputs.width
        if not lags.input_lags:  # then the rows do not show how many there are
            inputs = as_count("inputs", state["inputs"], 1, MOST_INPUTS)
        check_names("input_names", state["input_names"], inputs)
        check_names("output_names", state["output_names"], outputs)
        return replace(
            lags,
            outputs=Signals(outputs, state["output_names"]),
            inputs=Signals(inputs, state["input_names"]),
        )

    @cached_property
    def depth(self) -> int:
        """The steps that pass before the first row is complete."""
        return max(self.output_lags + self.input_lags)

    @cached_property
    def taps(self) -> NDArray[np.int64]:
        """The lag and the series' column of each entry of a row."""
        columns = range(self.outputs.width + self.inputs.width)
        of_outputs = [(lag, j) for lag in self.output_lags for j in columns[: self.outputs.width]]
        of_inputs = [(lag, j) for lag in self.input_lags for j in columns[self.outputs.width :]]
        return np.array(of_outputs + of_inputs, np.int64)

    @cached_property
    def _offsets(self) -> NDArray[np.int64]:
        """Where each entry of a row lies in the flattened series, from the start of its step."""
        lags, columns = self.taps.T
        return columns - lags * (self.outputs.width + self.inputs.width)

    def row_names(self) -> Names:
        """Return a name for each entry of a row."""
        signals = _titles("y", self.outputs) + _titles("u", self.inputs)
        if len(set(signals)) < len(signals):
            signals = _symbols("y", self.outputs) + _symbols("u", self.inputs)
        return tuple(
            f"{signals[j]}(t-{lag})" if lag else f"{signals[j]}(t)" for lag, j in self.taps.tolist()
        )

    def rows(self, series: Floats) -> Floats:
        """Return a row for each step from `depth` on."""
        width = series.shape[1]
        starts = np.arange(self.depth * width, series.size, width)
        return series.take(starts[:, np.newaxis] + self._offsets)

    def known_rows(self, record: Record) -> tuple[Floats, Mask]:
        """Return the rows that lack no value and span no gap, and which steps have one."""
        rows, known = self.rows(record.series), np.zeros(len(record.series), bool)
        if not np.count_nonzero(record.gaps) and is_in_range(rows):
            known[self.depth :] = True
            return rows, known
        gaps_so_far = np.cumsum(record.gaps)
        unbroken = gaps_so_far[self.depth :] == gaps_so_far[: len(rows)]
        known[self.depth :] = unbroken & ~np.isnan(rows).any(axis=1)
        return rows[known[self.depth :]], known


def _titles(symbol: str, signals: Signals) -> list[str]:
    if signals.names is None or are_numbered(signals.names):
        return _symbols(symbol, signals)
    return list(map(str, signals.names))


def _symbols(symbol: str, signals: Signals) -> list[str]:
    return [symbol] if signals.width == 1 else [f"{symbol}{j}" for j in range(signals.width)]
