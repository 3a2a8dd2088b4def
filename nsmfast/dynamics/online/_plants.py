"""What differs between a static model and a NARX: how a sample is read, and how rows are fitted."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nsmfast._base.arrays import LARGEST, Floats, check_range
from nsmfast._base.tables import read_table
from nsmfast._engine import read_row
from nsmfast._model import NSM, parts_of
from nsmfast.dynamics._fitting import FOLDS, fit_training_rows
from nsmfast.dynamics._lags import Lags
from nsmfast.dynamics._records import Record, Signals
from nsmfast.dynamics._training_rows import TrainingRows
from nsmfast.fitting import FitOptions, Source, fit_rows

Past = tuple[Floats, ...]  # the latest steps, from the oldest
Reading = tuple[tuple[Floats, Floats] | None, Past]  # a row and its labels if any; the new past


@dataclass(frozen=True)
class StaticPlant:
    """Each sample is a row."""

    echo = 0

    def read(self, model: NSM, past: Past, x: Any, y: Any) -> Reading:
        """Check a sample."""
        geometry = parts_of(model).geometry
        point = _one("x", x, Signals(geometry.inputs, model.input_names), geometry.largest)
        return (point, _one("y", y, Signals(geometry.outputs, model.output_names), LARGEST)), past

    def fit(self, like: NSM, X: Floats, labels: Floats, options: FitOptions) -> NSM:
        """Fit rows, for a model with the names and the shapes of another."""
        y = labels.reshape(-1, *like.y.shape[1:])
        return fit_rows(X, y, options, Source(like.input_names, like.output_names))


@dataclass(frozen=True)
class DynamicPlant:
    """Each step makes a row, with those before it."""

    lags: Lags

    @property
    def echo(self) -> int:
        """For how many steps an output comes back in the rows."""
        return max(max(each, default=0) for each in self.lags.of_outputs)

    def read(self, model: NSM, past: Past, u: Any, y: Any) -> Reading:
        """Check a step. It has no row until the lags are filled."""
        lags, largest = self.lags, parts_of(model).geometry.largest
        lags.require_inputs(u)
        if u is not None and not lags.inputs.width and np.size(u):
            raise ValueError("this model has no input: pass None for u")
        is_unused = u is None or not lags.inputs.width
        inputs = np.zeros(lags.inputs.width) if is_unused else _one("u", u, lags.inputs, largest)
        outputs = _one("y", y, lags.outputs, largest)
        steps = (*past, np.concatenate([outputs, inputs]))
        if len(steps) <= lags.depth:
            return None, steps
        return (lags.rows(np.array(steps))[0], outputs), steps[1:]

    def fit(self, like: NSM, X: Floats, labels: Floats, options: FitOptions) -> NSM:
        """Fit rows, as the records that they came from."""
        rows = TrainingRows(self.lags, records_of(self.lags, X, labels), FOLDS)
        return fit_training_rows(rows, self.lags.in_words(), like.y.ndim == 2, options)


Plant = StaticPlant | DynamicPlant


def records_of(lags: Lags, X: Floats, labels: Floats) -> list[Record]:
    """Return records that have just these rows. A row follows on if it agrees with those before."""
    depth, outputs = lags.depth, np.arange(lags.outputs.width)
    ago, columns = np.r_[lags.taps, np.c_[np.zeros_like(outputs), outputs]].T
    series = np.full((len(X) * (depth + 1), len(outputs) + lags.inputs.width), np.nan)
    starts, now = [0], depth
    for values in np.c_[X, labels]:
        known = series[now - ago, columns]
        if (np.abs(known - values) > 0).any():
            starts.append(now)
            now += depth
        series[now - ago, columns] = values
        now += 1
    filled = np.nan_to_num(series[:now])  # with values that no row holds
    return [Record(each, np.zeros(len(each), bool)) for each in np.split(filled, starts[1:])]


def _one(name: str, given: Any, signals: Signals, largest: float) -> Floats:
    """Return a checked copy of one sample's values, (width,)."""
    row = read_row(given, signals.names, signals.width, largest)
    if row is not None:
        return row[0]
    values, width = read_table(name, given, signals.names).finite(name), signals.width
    if values.size != width or values.shape not in ((), (width,), (1, width)):
        raise ValueError(
            f"update takes one sample, so {name} must have shape ({width},), not {values.shape}"
        )
    check_range(name, values, largest=largest)
    return values.reshape(width)
