"""Finds the lags at which a signal acts, by what each would add to a regression one step ahead."""

import math
from collections.abc import Iterable

import numpy as np

from nsmfast._base.arrays import Floats
from nsmfast.dynamics._excerpt import Excerpt

LONGEST_DELAY = 100  # steps
SHARE_FOR_DELAYS = 0.25  # of the steps, which a dead time may cost
OWN_PAST, RESPONSE = 4, 3  # the lags that stand for the outputs' past, and for an input's effect
NEARLY_AS_GOOD = 0.9  # of the best gain; a periodic input fits as well a period later
RIDGE = 1e-10  # relative; a term that the others already hold adds nothing
EXACT = 1e-14  # a mean square error that is only rounding, in variances
FEATURES = 4  # for each lag; see `_features`


class Regression:
    """Least squares of the outputs on some lagged signals, which tells what another would gain.

    A gain is the fall in the log of the squared error, summed over the outputs.
    """

    def __init__(self, excerpt: Excerpt, taps: Iterable[tuple[int, int]]) -> None:
        from scipy.linalg import orth

        self._excerpt = excerpt
        self._steps = excerpt.ages >= min(OWN_PAST, excerpt.reach(SHARE_FOR_DELAYS))
        labels = excerpt.series[self._steps, : excerpt.outputs]
        columns = [self._features(column, lag) for lag, column in taps]
        self._basis = orth(np.column_stack([np.ones(len(labels)), *columns]))
        self._errors = labels - self._basis @ (self._basis.T @ labels)
        self._squares = (self._errors**2).sum(axis=0) + EXACT * len(labels)

    @property
    def error(self) -> float:
        """The largest root mean square of an output's errors, in its standard deviations."""
        return math.sqrt(self._squares.max() / len(self._errors))

    @property
    def chance(self) -> float:
        """The gain that the best of many useless lags stays below."""
        spare = max(1, len(self._errors) - self._basis.shape[1])
        return (2 * FEATURES * self._excerpt.outputs + 3 * math.log(LONGEST_DELAY)) / spare

    def gain(self, column: int, lag: int) -> float:
        """Return what a signal at a lag would gain."""
        features = self._features(column, lag)
        shared, whole = self._basis.T @ features, features.T @ features
        gram = whole - shared.T @ shared + RIDGE * (np.trace(whole) + 1) * np.eye(FEATURES)
        moments = features.T @ self._errors
        explained = (moments * np.linalg.solve(gram, moments)).sum(axis=0)
        return float(-np.log(np.maximum(1 - explained / self._squares, EXACT)).sum())

    def best_lag(self, column: int, first: int) -> tuple[int, float]:
        """Return the earliest lag of a signal that gains about the most, and its gain."""
        last = max(first, min(LONGEST_DELAY, self._excerpt.reach(SHARE_FOR_DELAYS)))
        gains = np.array([self.gain(column, lag) for lag in range(first, last + 1)])
        at = int(np.argmax(gains >= min(gains.max(), NEARLY_AS_GOOD * gains.max())))
        while at + 1 < len(gains) and gains[at + 1] > gains[at]:
            at += 1
        return first + at, float(gains[at])

    def _features(self, column: int, lag: int) -> Floats:
        """Return powers and a product, so that a signal with no linear effect shows too."""
        values, level = (self._excerpt.lagged(*tap)[self._steps] for tap in ((column, lag), (0, 1)))
        squares = values * values
        return np.array([values, squares, squares * values, values * level]).T


def dead_times(excerpt: Excerpt, first: int) -> dict[int, int]:
    """Return the first lag at which each input acts, for the columns that show an effect.

    The strongest input is settled first, since its effect hides those of the others.
    """
    order = OWN_PAST if len(excerpt.ages) > 25 * OWN_PAST * FEATURES else 2
    taps = [(lag, column) for column in range(excerpt.outputs) for lag in range(1, order + 1)]
    waiting, found = list(range(excerpt.outputs, excerpt.series.shape[1])), {}
    while waiting:
        regression = Regression(excerpt, taps)
        peaks = {column: regression.best_lag(column, first) for column in waiting}
        column = max(waiting, key=lambda column: peaks[column][1])
        onset, gain = peaks[column]
        if gain < regression.chance:
            break
        taps += [(lag, column) for lag in range(onset, onset + RESPONSE)]
        while onset > first:
            regression = Regression(excerpt, taps)
            if regression.gain(column, onset - 1) < regression.chance:
                break
            onset -= 1
            taps.append((onset, column))
        found[column] = onset
        waiting.remove(column)
    return found
