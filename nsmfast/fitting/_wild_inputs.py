"""Finds gross errors in the inputs, such as the code -9999 for a missing value."""

import itertools

import numpy as np

from nsmfast._base.arrays import Floats, Mask

FEWEST_ROWS = 20
WILD = 10  # the gap to the other values, in their ranges
MOST_VALUES, LARGEST_SHARE = 3, 0.2  # beyond one end of a column; more is how the data are


def wild_rows(X: Floats, labels: Floats) -> Mask:
    """Return the rows with an input far from all others, whose labels show no sign of that."""
    wild = np.zeros(len(X), bool)
    if len(X) < FEWEST_ROWS:
        return wild
    for column in X.T:
        far = _far_out(column)
        if not far.any():
            continue
        low, high = labels[~far].min(axis=0), labels[~far].max(axis=0)
        ordinary = np.abs(labels - (low + high) / 2) <= high - low
        same_code = labels == column[:, np.newaxis]
        if (ordinary | same_code)[far].all():
            wild |= far
    return wild if wild.mean() <= 0.5 else np.zeros_like(wild)


def _far_out(column: Floats) -> Mask:
    """Return the rows of the few values that a wide gap divides from the others."""
    values, found = np.unique(column), np.zeros(len(column), bool)
    gaps = np.r_[np.inf, np.diff(values), np.inf]
    for below, above in itertools.product(range(MOST_VALUES + 1), repeat=2):
        rest = values[below : max(len(values) - above, 0)]
        if len(rest) > 1 and min(gaps[below], gaps[-1 - above]) > WILD * (rest[-1] - rest[0]):
            far = (column < rest[0]) | (column > rest[-1])
            if far.mean() <= LARGEST_SHARE:
                found |= far
    return found
