"""Which past values make a row of a dynamic model, and what they are called."""

import itertools
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from nsmfast._base.arguments import as_count
from nsmfast._base.arrays import Floats, Mask, is_in_range
from nsmfast._base.names import Names, are_numbered, check_names
from nsmfast._model import NSM, SmoothNSM, parts_of
from nsmfast.dynamics._given import GivenLags, SignalLags
from nsmfast.dynamics._records import Record, Signals, naming_record

MOST_INPUTS = 10**6  # more come from a damaged file, and would exhaust the memory


@dataclass(frozen=True)
class Lags:
    """The layout of a row: each output's first lag, each one's second, ..., then the inputs'."""

    of_outputs: tuple[SignalLags, ...]
    of_inputs: tuple[SignalLags, ...]
    outputs: Signals
    inputs: Signals

    def __post_init__(self) -> None:
        if not any(self.of_outputs + self.of_inputs):
            raise ValueError("output_lags and input_lags are both empty; give at least one lag")

    @classmethod
    def of_columns(cls, lags: tuple[SignalLags, ...], outputs: Signals, inputs: Signals) -> Self:
        """Return the layout that has some lags for each column of a series."""
        return cls(lags[: outputs.width], lags[outputs.width :], outputs, inputs)

    @classmethod
    def of_model(cls, model: NSM, output_lags: Any, input_lags: Any) -> Self:
        """Return the layout of a model's rows, with the names that its columns still carry."""
        outputs = Signals(model.y[0].size, model.output_names)
        of_outputs = GivenLags.of_outputs(output_lags).fixed_for_each(outputs)
        given, columns = GivenLags.of_inputs(input_lags), model.input_names
        fed_back = sum(map(len, of_outputs))
        count = len(given.lags)
        if given.shared and given.lags[0]:
            count = max(1, (model.X.shape[1] - fed_back) // len(given.lags[0]))
        inputs = Signals(count, given.names)
        lags = cls(of_outputs, given.fixed_for_each(inputs), outputs, inputs)
        lags.require_rows_of(model)
        if columns is None or columns == lags.row_names():
            return lags
        # The first columns after the outputs' are each input at its first lag.
        found = [str(column).rpartition("(t")[0] for column in columns[fed_back:]]
        if given.names is not None:
            place = {name: at for at, name in enumerate(dict.fromkeys(found))}
            names = tuple(sorted(given.names, key=lambda name: place.get(str(name), count)))
        elif all(lags.of_inputs) and found[:count] != _symbols("u", inputs):
            names = tuple(found[:count])
        else:
            return lags
        inputs = Signals(count, names)
        named = replace(lags, of_inputs=given.fixed_for_each(inputs), inputs=inputs)
        if named.row_names() == columns:
            return named
        if given.names is not None:
            raise ValueError(f"these lags make the rows {named.row_names()}, not {columns}")
        return lags

    def require_rows_of(self, model: NSM | SmoothNSM[NSM]) -> None:
        """Refuse a model with another number of inputs or outputs."""
        geometry = parts_of(model).geometry
        width = geometry.inputs
        if sum(map(len, self.of_outputs + self.of_inputs)) != width:
            raise ValueError(f"these lags cannot make rows with the model's {width} inputs")
        if geometry.outputs != self.outputs.width:
            raise ValueError(
                f"these lags are for {self.outputs.width} outputs, but the model has "
                f"{geometry.outputs}"
            )

    def require_inputs(self, u: Any) -> None:
        """Refuse None for inputs that a row holds."""
        if u is None and self.is_driven:
            raise ValueError("this model has inputs, so u cannot be None")

    def read_records(self, pairs: list[tuple[Any, Any]], listed: bool) -> list[Record]:
        """Read pairs (u, y). If they came as a list, an error says which is wrong."""
        for u, _ in pairs:
            self.require_inputs(u)
        if not listed:  # the usual case in a loop, which naming the record would slow down
            return [Record.read(*pairs[0], self.inputs, self.outputs)]
        records = []
        for number, (u, y) in enumerate(pairs):
            with naming_record(number, listed):
                records.append(Record.read(u, y, self.inputs, self.outputs))
        return records

    def state(self) -> dict[str, Any]:
        """Return what a file keeps."""
        return {
            "output_lags": _compact(self.of_outputs),
            "input_lags": _compact(self.of_inputs),
            "outputs": self.outputs.width,
            "inputs": self.inputs.width,
            "output_names": self.outputs.names,
            "input_names": self.inputs.names,
        }

    @classmethod
    def from_state(cls, model: NSM, state: dict[str, Any]) -> Self:
        """Take lags from a file, which must fit the model."""
        outputs = Signals(model.y[0].size, state["output_names"])
        inputs = Signals(as_count("inputs", state["inputs"], 0, MOST_INPUTS), state["input_names"])
        check_names("input_names", inputs.names, inputs.width)
        check_names("output_names", outputs.names, outputs.width)
        of_outputs = GivenLags.of_outputs(state["output_lags"]).fixed_for_each(outputs)
        of_inputs = GivenLags.of_inputs(state["input_lags"]).fixed_for_each(inputs)
        lags = cls(of_outputs, of_inputs, outputs, inputs)
        lags.require_rows_of(model)
        return lags

    @property
    def output_lags(self) -> Any:
        """The outputs' lags, as a user would give them."""
        return _as_given(self.of_outputs, self.outputs)

    @property
    def input_lags(self) -> Any:
        """The inputs' lags, as a user would give them."""
        return _as_given(self.of_inputs, self.inputs)

    @cached_property
    def depth(self) -> int:
        """The steps that pass before the first row is complete."""
        return max(itertools.chain(*self.of_outputs, *self.of_inputs))

    @property
    def is_driven(self) -> bool:
        """Whether a row holds any input."""
        return any(self.of_inputs)

    @cached_property
    def taps(self) -> NDArray[np.int64]:
        """The lag and the series' column of each entry of a row."""
        taps = [
            (lag, column)
            for first, lags in ((0, self.of_outputs), (self.outputs.width, self.of_inputs))
            for turn in itertools.zip_longest(*lags)
            for column, lag in enumerate(turn, first)
            if lag is not None
        ]
        return np.array(taps, np.int64)

    @cached_property
    def _offsets(self) -> NDArray[np.int64]:
        """Where each entry of a row lies in the flattened series, from the start of its step."""
        lags, columns = self.taps.T
        return columns - lags * (self.outputs.width + self.inputs.width)

    def signal_names(self) -> list[str]:
        """Return a name for each column of a series."""
        signals = _titles("y", self.outputs) + _titles("u", self.inputs)
        if len(set(signals)) < len(signals):
            return _symbols("y", self.outputs) + _symbols("u", self.inputs)
        return signals

    def in_words(self) -> str:
        """Return each signal's lags, as in "level 1-2; valve 3, 5; fan none"."""
        signals = zip(self.signal_names(), self.of_outputs + self.of_inputs, strict=True)
        return "; ".join(f"{name} {_in_ranges(lags)}" for name, lags in signals)

    def row_names(self) -> Names:
        """Return a name for each entry of a row."""
        signals = self.signal_names()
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


def _compact(lags: tuple[SignalLags, ...]) -> SignalLags | tuple[SignalLags, ...]:
    """Return the lags that all signals share, or else those of each."""
    if len(set(lags)) > 1:
        return lags
    return lags[0] if lags else ()


def _as_given(lags: tuple[SignalLags, ...], signals: Signals) -> Any:
    if len(set(lags)) > 1 and signals.names is not None:
        return dict(zip(signals.names, lags, strict=True))
    return _compact(lags)


def _in_ranges(lags: SignalLags) -> str:
    runs = np.split(np.array(lags), np.flatnonzero(np.diff(lags) != 1) + 1) if lags else []
    words = [f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]
    return ", ".join(words) or "none"


def _titles(symbol: str, signals: Signals) -> list[str]:
    if signals.names is None or are_numbered(signals.names):
        return _symbols(symbol, signals)
    return list(map(str, signals.names))


def _symbols(symbol: str, signals: Signals) -> list[str]:
    return [symbol] if signals.width == 1 else [f"{symbol}{j}" for j in range(signals.width)]
