"""Training records: their rows and their folds."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from nsmfast._base.arrays import Floats, Mask, Rows, frozen
from nsmfast.dynamics._lags import Lags
from nsmfast.dynamics._records import Record
from nsmfast.fitting import contiguous_folds


class Piece(NamedTuple):
    """A copy of the steps that some consecutive rows need, and where those rows lie."""

    series: Floats
    stretch: int
    first_row: int
    last_row: int

    def follows(self, other: "Piece") -> bool:
        """Whether a run can carry on from the other piece into this one."""
        return self.stretch == other.stretch and self.first_row == other.last_row + 1


class TrainingRows:
    """The lagged rows of several records, in contiguous folds. No row spans a gap."""

    def __init__(self, lags: Lags, records: list[Record], folds: int) -> None:
        self.lags, self._series = lags, [record.series for record in records]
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
        without_gaps = sum(max(0, len(each) - lags.depth) for each in self._series)
        self.steps_left_out = without_gaps - len(self.X)
        self.folds = contiguous_folds(len(self.X), folds)

    def spoiled(self, wrong: Mask) -> Mask:
        """Add the rows that have a wrong label among their inputs."""
        spoiled = wrong.copy()
        for lag in set().union(*self.lags.of_outputs):
            spoiled[lag:] |= wrong[:-lag] & (self._stretch[lag:] == self._stretch[:-lag])
        return spoiled

    def describe(self, rows: Sequence[int]) -> str:
        """Say where in the records some rows lie."""
        form = "{} of record {}" if len(self._series) > 1 else "{}"
        places = (form.format(self._time[row], self._record[row]) for row in rows)
        return f"In your data, they are the steps at t = {', '.join(places)}."

    def pieces(self, rows: Rows) -> Iterator[Piece]:
        """Cut rows where a free run must stop: at a gap, and at a row that was dropped."""
        breaks = (np.diff(self._stretch[rows]) != 0) | (np.diff(rows) > 1)
        for piece in np.split(rows, np.flatnonzero(breaks) + 1):
            first, last = piece[[0, -1]].tolist()
            steps = slice(self._time[first] - self.lags.depth, self._time[last] + 1)
            series = self._series[self._record[first]][steps].copy()
            yield Piece(series, int(self._stretch[first]), first, last)
