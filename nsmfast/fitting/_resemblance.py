"""Notices rows that resemble each other: repeated settings, slow logs, and inputs with levels."""

import math

import numpy as np

from nsmfast._base.arrays import Floats, Mask, Rows
from nsmfast.fitting._data import first_equal_row, nearest, shuffled

FEWEST_ROWS, MOST_VOTERS = 20, 500
NEIGHBOURS, THINNING, FEWEST_CLUSTERS = 32, 8, 5
# A row is in a cluster if its neighbours' distances jump by a ratio. Each ratio goes with the share
# of rows that must show it. Chance gives 44% and 3% along a line, and less with more inputs.
CLEAR_JUMP, STARK_JUMP = (3, 0.7), (30, 0.25)
REPEATED_SHARE = 0.25  # of the distinct rows
# In a log, the nearest row is often among the closest 2% in time. Chance gives 4%.
CLOSE_IN_TIME, SERIAL_SHARE = 0.02, 0.35
EVEN = 3  # the largest ratio of one step to the next
FEW_LEVELS, FEWEST_SWEEPS = 16, 5


def repeated_settings(points: Floats) -> Rows | None:
    """Return each row's first repeat, exact or nearly so, if repeats are common."""
    first = first_equal_row(points)
    distinct, rank, counts = np.unique(first, return_inverse=True, return_counts=True)
    clusters = _clusters(points[distinct])
    if clusters is not None:
        return distinct[first_equal_row(clusters[:, np.newaxis])][rank]
    return first if np.mean(counts > 1) >= REPEATED_SHARE else None


def _clusters(points: Floats) -> Rows | None:
    """Label tight clusters of distinct points. Thinning reveals those of more than NEIGHBOURS."""
    sample, jumps = points[shuffled(len(points))], [CLEAR_JUMP, STARK_JUMP]
    while len(sample) >= FEWEST_ROWS:
        voters = nearest(sample, sample[:MOST_VOTERS], NEIGHBOURS)[0]
        for ratio, share in jumps:
            if np.mean(_cluster_sizes(voters, ratio) > 1) < share:
                continue
            labels = _cluster_labels(sample, ratio)
            if np.count_nonzero(np.bincount(labels) > 1) >= FEWEST_CLUSTERS:
                return labels[nearest(sample, points, 1)[1][:, 0]]
        # Large clusters that are not very tight are regions of operation, and not repeats.
        sample, jumps = sample[: len(sample) // THINNING], [STARK_JUMP]
    return None


def _cluster_sizes(distances: Floats, ratio: float) -> Rows:
    """Count each row's neighbours up to their last jump in distance. It is its own first."""
    jumps = distances[:, 2:] > ratio * distances[:, 1:-1]
    return np.where(jumps, np.arange(2, distances.shape[1]), 1).max(axis=1)


def _cluster_labels(points: Floats, ratio: float) -> Rows:
    distances, rows = nearest(points, points, NEIGHBOURS)
    inside = np.arange(rows.shape[1]) < _cluster_sizes(distances, ratio)[:, np.newaxis]
    labels = np.arange(len(points))
    lowest = np.where(inside, rows, len(points)).min(axis=1)
    np.minimum.at(labels, rows[inside], np.repeat(lowest, inside.sum(axis=1)))
    return labels


def is_serial(points: Floats, labels: Floats) -> bool:
    """Whether rows resemble those just before and after them, and not merely through sorting."""
    if len(points) < 2 * FEWEST_ROWS or _is_factorial(points) or any(map(_is_sorted, labels.T)):
        return False
    # From one independent row to the next, the mean square step is twice the variance.
    drifts = np.mean(np.diff(points, axis=0) ** 2, axis=0) < points.var(axis=0)
    if all(map(_is_sorted, points.T[drifts])):
        return False
    voters = shuffled(len(points))[:MOST_VOTERS]
    neighbours = nearest(points, points[voters], 2)[1]
    apart = np.abs(neighbours - voters[:, np.newaxis]).max(axis=1)  # one is the voter itself
    return bool(np.mean(apart <= max(2, CLOSE_IN_TIME * len(points))) >= SERIAL_SHARE)


def is_sorted_table(X: Floats) -> bool:
    """Whether serial rows come from nested sweeps: most inputs have levels, and one starts over."""
    restarts = np.abs(np.diff(X, axis=0)) > np.ptp(X, axis=0) / 2
    sweeps = np.count_nonzero(restarts, axis=0).max()
    return bool(are_stepped(X).mean() > 0.5 and sweeps >= FEWEST_SWEEPS)


def _is_sorted(column: Floats) -> bool:
    steps = np.diff(column)
    return bool(steps.any() and ((steps >= 0).all() or (steps <= 0).all()))


def _is_factorial(X: Floats) -> bool:
    """Whether the rows hold at least half of all combinations of the inputs' levels."""
    combinations = math.prod(len(np.unique(column)) for column in X.T)
    return combinations <= 2 * len(X) and combinations <= 2 * len(np.unique(X, axis=0))


def is_even_grid(X: Floats) -> bool:
    """Whether the rows are a factorial, in which each step of an input is much like the next."""
    if len(X) < FEWEST_ROWS or not _is_factorial(X):
        return False
    steps = (np.diff(np.unique(column)) for column in X.T)
    return all((np.abs(np.diff(np.log(each))) < math.log(EVEN)).all() for each in steps)


def are_codes(X: Floats) -> bool:
    """Whether all inputs are switches or counts, such as a gear, with no settings in between."""
    for levels in map(np.unique, X.T):
        if len(levels) > FEW_LEVELS or (len(levels) > 2 and (np.diff(levels) != 1).any()):
            return False
    return _is_factorial(X) or len(np.unique(X, axis=0)) <= FEW_LEVELS


def are_stepped(X: Floats) -> Mask:
    """Return whether each input keeps to a few levels, as on a factorial grid."""
    levels = np.array([len(np.unique(column)) for column in X.T])
    return levels <= min(len(X) / 2, 2 * math.sqrt(len(X)))
