"""The part of the records on which lags are chosen: of bounded size, and rid of gross errors."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nsmfast._base.arrays import Floats, Rows
from nsmfast._model import standardised
from nsmfast.dynamics._records import Record

MOST_STEPS, LONGEST_PIECE = 8000, 2000  # of a long record, a few evenly spaced pieces are enough
RARE = 0.02  # the largest share of steps that can be gross errors
SPIKE = 4  # an output's jump there and back, in its largest ordinary steps
WILD = 10  # an input's, in its ordinary ranges: a real input may jump as it likes
SLOW_LAG, SLOW_CORRELATION = 4, 0.9  # an output is slow if it is still so like itself then


@dataclass(frozen=True)
class Excerpt:
    """Unbroken pieces of the records, end to end.

    Attributes
    ----------
    series : (T, k + m)
        The outputs, then the inputs, standardised. A signal that never varies is 0.
    ages : (T,)
        How many steps of its piece come before each step.
    outputs
        k.
    """

    series: Floats
    ages: Rows
    outputs: int

    @classmethod
    def of(cls, stretches: list[Floats], outputs: int) -> Self:
        """Take an excerpt of unbroken stretches."""
        pieces = stretches
        if (steps := sum(map(len, stretches))) > MOST_STEPS:
            pieces = [
                piece
                for stretch in stretches
                for piece in np.array_split(stretch, 1 + len(stretch) // LONGEST_PIECE)
            ]
            count = max(1, len(pieces) * MOST_STEPS // steps)
            pieces = [pieces[at] for at in np.linspace(0, len(pieces) - 1, count).astype(int)]
        series = standardised(_without_spikes(pieces, outputs))[0]
        return cls(series, np.concatenate([np.arange(len(piece)) for piece in pieces]), outputs)

    @property
    def is_slow(self) -> bool:
        """Whether an output hardly moves in a few steps, as when a plant is sampled quickly."""
        return any(
            np.mean(self.series[:, column] * self.lagged(column, SLOW_LAG)) > SLOW_CORRELATION
            for column in range(self.outputs)
        )

    def reach(self, share: float) -> int:
        """Return the longest lag that costs no more than a share of the steps."""
        return int(np.quantile(self.ages, share, method="lower"))

    def lagged(self, column: int, lag: int) -> Floats:
        """Return a signal's earlier value at each step, or its mean where there is none."""
        return np.where(self.ages >= lag, np.roll(self.series[:, column], lag), 0)


def unbroken_stretches(records: list[Record]) -> list[Floats]:
    """Return the series between the gaps and the missing values."""
    return [record.series[at] for record in records for at in record.stretches(1)]


def _without_spikes(pieces: list[Floats], outputs: int) -> Floats:
    """Join the pieces, with each value that leaps out and back replaced by a local median."""
    from scipy.ndimage import median_filter

    series = np.vstack(pieces)
    medians = np.vstack([median_filter(piece, (5, 1), mode="mirror") for piece in pieces])
    jumps = np.sort(np.abs(np.vstack([np.diff(piece, axis=0) for piece in pieces])), axis=0)
    ordinary_step = jumps[max(0, int((1 - RARE) * len(jumps)) - 2)]  # a spike makes two jumps
    low, high = np.quantile(series, [RARE, 1 - RARE], axis=0)
    allowed = np.r_[SPIKE * ordinary_step[:outputs], WILD * (high - low)[outputs:]]
    return np.where((allowed > 0) & (np.abs(series - medians) > allowed), medians, series)
