"""Training records: their rows, their folds, and free runs over held-out stretches."""

import math
from collections.abc import Iterator

import numpy as np

from nsmfast._base.arrays import Floats, Mask, Rows, frozen
from nsmfast._model import NSM, parts_of
from nsmfast.dynamics._lags import Lags
from nsmfast.dynamics._records import Record
from nsmfast.fitting import Data, contiguous_folds

LONGEST_RUN, CHECKED_EVERY = 3000, 32  # steps
LOST = 10  # the error of a run that has diverged, in spreads of the labels
MOST_DESCRIBED = 12  # rows
TINY = 1e-300  # keeps 0 out of logarithms and denominators


class TrainingRows:
    """The lagged rows of several records, in contiguous folds. No row spans a gap."""

    def __init__(self, lags: Lags, records: list[Record], folds: int) -> None:
        self._lags, self._series = lags, [record.series for record in records]
        rows, labels = [], []
        places: list[Rows] = []  # the record, the stretch and the time of each row
        for number, record in enumerate(records):
            for stretch in record.stretches(lags.depth):
                series = record.series[stretch]
                times = np.arange(stretch.start + lags.depth, stretch.stop)
                rows.append(lags.rows(series))
                labels.append(series[lags.depth :, : lags.outputs.width])
                places.append(np.stack(np.broadcast_arrays(number, len(places), times)))
        if not rows:
            raise ValueError(
                f"a lag of {lags.depth} needs {lags.depth + 1} steps with no gap and no missing "
                "value, but there are none; interpolate over short gaps, or use shorter lags"
            )
        self.X, self.labels = frozen(np.vstack(rows)), frozen(np.vstack(labels))
        self._record, self._stretch, self._time = np.hstack(places)
        self.steps_left_out = sum(len(each) - lags.depth for each in self._series) - len(self.X)
        self.folds = contiguous_folds(len(self.X), folds)

    def spoiled(self, wrong: Mask) -> Mask:
        """Add the rows that have a wrong label among their inputs."""
        spoiled = wrong.copy()
        for lag in set().union(*self._lags.of_outputs):
            spoiled[lag:] |= wrong[:-lag] & (self._stretch[lag:] == self._stretch[:-lag])
        return spoiled

    def describe(self, rows: list[int]) -> str:
        """Say where in the records the first of some rows lie."""
        places = [str(self._time[row]) for row in rows[:MOST_DESCRIBED]]
        if len(self._series) > 1:
            places = [
                f"{time} of record {self._record[row]}"
                for time, row in zip(places, rows, strict=False)
            ]
        return f"Rows count the lagged steps; these are at t = {', '.join(places)}."

    def free_run_cost(self, model: NSM, data: Data) -> float:
        """Return the log of the squared error of free runs, each fold without its own rows.

        Runs that restart in each fold show the response, and runs that carry on show slow drift.
        """
        if data.folds[0] == data.folds[-1]:
            return 0
        costs = []
        for restart in (True, False):
            squares = np.array(list(self._fold_squares(model, data, restart)))
            cautious = squares.mean(axis=0) + squares.std(axis=0) / math.sqrt(len(squares))
            costs.append(np.log(cautious + TINY).sum())
        return sum(costs) / 2

    def _fold_squares(self, model: NSM, data: Data, restart: bool) -> Iterator[Floats]:
        lags, past = self._lags, self._series[0]
        last_row = -2  # no row follows it
        spread = np.ptp(data.labels, axis=0) + TINY
        for fold in np.unique(data.folds):
            held_out = np.flatnonzero(data.folds == fold)[[0, -1]]
            rows = data.rows[data.folds == fold][:LONGEST_RUN]
            # A run crosses neither a gap nor a dropped row, whose values are wrong.
            breaks = (np.diff(self._stretch[rows]) != 0) | (np.diff(rows) > 1)
            errors = []
            for stretch in np.split(rows, np.flatnonzero(breaks) + 1):
                record, times = self._record[stretch[0]], self._time[stretch]
                start = times[0] - lags.depth
                series = self._series[record][start : times[-1] + 1].copy()
                follows = stretch[0] == last_row + 1
                if not restart and follows and self._stretch[last_row] == self._stretch[stretch[0]]:
                    series[: lags.depth] = past[len(past) - lags.depth :]
                errors.append(self._free_run_errors(model, series, held_out, spread))
                past, last_row = series, stretch[-1]
            yield np.mean(np.vstack(errors) ** 2, axis=0)

    def _free_run_errors(
        self, model: NSM, series: Floats, held_out: Rows, spread: Floats
    ) -> Floats:
        """Run free in place, and return the errors in spreads, of at most LOST.

        A lost run is given up. Far away all samples tie, so each step would search every one.
        """
        lags, engine = self._lags, parts_of(model).engine
        predicted = series[:, : lags.outputs.width]
        measured = predicted.copy()
        for start in range(lags.depth, len(series), CHECKED_EVERY):
            end = min(start + CHECKED_EVERY, len(series))
            reached = engine.free_run(series[:end], lags.taps, start, held_out)
            drift = np.abs(predicted[end - 1] - measured[end - 1])
            if reached < end or (drift > LOST * spread.max()).any():
                series[reached:] = np.inf
                break
        errors = np.abs(predicted[lags.depth :] - measured[lags.depth :])
        return np.minimum(errors, LOST * spread) / spread
