"""Decides which rows are held out together, so that none is vouched for by its like."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nsmfast._base.arguments import as_count
from nsmfast._base.arrays import Floats, Mask, Rows
from nsmfast._model import standardised
from nsmfast.fitting._data import Pattern, first_equal_row, shuffled
from nsmfast.fitting._resemblance import (
    FEW_LEVELS,
    are_codes,
    is_even_grid,
    is_serial,
    is_sorted_table,
    repeated_settings,
)

PORTIONS = 5
MANY_COPIES = 4  # fewer equal rows may be one measurement, entered again


@dataclass(frozen=True)
class Plan:
    """How rows are held out: by fold in the tuning, and by portion in the assessment.

    Attributes
    ----------
    folds, measurements
        As in `Data`.
    portions
        For each row, one of at most PORTIONS.
    description
        Of the portions, for the report.
    familiar_portions
        If rows resemble each other: random portions, which leave each row its like.
    pattern
    """

    folds: Rows
    measurements: Rows
    portions: Rows
    description: str
    familiar_portions: Rows | None = None
    pattern: Pattern = Pattern.SCATTERED


def plan_folds(X: Floats, y: Floats, given: Any, ordinary: Mask) -> Plan:
    """Follow the folds that were given, or else the data, whose scale the `ordinary` rows set."""
    if given is not None:
        folds = _as_folds(given, len(X))
        return Plan(folds, folds, _portions_in_order(folds), "groups of folds")

    low, high = X[ordinary].min(axis=0), X[ordinary].max(axis=0)
    points = (np.clip(X, low, high) - low) * standardised(X[ordinary])[1]
    settings, measurements = repeated_settings(points), _measurements(X, y)
    folds = measurements if settings is None else settings
    random_portions = _random_portions(measurements)
    if settings is not None and are_codes(X[ordinary]):
        return Plan(folds, measurements, random_portions, "random parts")
    firsts = np.unique(folds)
    if is_serial(points[firsts], y[firsts].reshape(len(firsts), -1)):
        # The tuning still goes by fold: a handful of stretches is too little to tune on.
        stretches = _portions_in_order(folds)
        pattern = Pattern.SCATTERED if is_sorted_table(X[firsts]) else Pattern.LOG
        return Plan(folds, measurements, stretches, "stretches of rows", random_portions, pattern)
    if settings is not None:
        by_setting = _random_portions(settings)
        return Plan(folds, measurements, by_setting, "groups of operating points", random_portions)
    pattern = Pattern.GRID if is_even_grid(X[ordinary]) else Pattern.SCATTERED
    return Plan(folds, measurements, random_portions, "random parts", pattern=pattern)


def _measurements(X: Floats, y: Floats) -> Rows:
    """Give copies of a row one number, unless they show that its setting gives just that label."""
    first, own = first_equal_row(np.c_[X, y]), np.arange(len(X))
    if np.count_nonzero(first == own) <= FEW_LEVELS:
        return own
    return np.where(np.bincount(first)[first] >= MANY_COPIES, own, first)


def contiguous_folds(size: int, count: int) -> Rows:
    """Return each row's fold, for at most `count` stretches of nearly equal length."""
    return np.arange(size, dtype=np.intp) * min(count, size) // size


def _as_folds(folds: Any, size: int) -> Rows:
    if np.ndim(folds) == 0:
        return contiguous_folds(size, as_count("folds", folds, 2))
    if np.shape(folds) != (size,):
        raise ValueError(
            f"folds must be a count, or a label for each of the {size} rows. Inside a "
            "cross-validation, which fits to some of the rows, pass a count"
        )
    try:
        return np.unique(folds, return_inverse=True)[1]
    except TypeError:
        raise TypeError("folds has a missing label, or mixes text and numbers") from None


def _portions_in_order(groups: Rows) -> Rows:
    names, rank = np.unique(groups, return_inverse=True)
    return contiguous_folds(len(names), PORTIONS)[rank]


def _random_portions(groups: Rows) -> Rows:
    names, rank = np.unique(groups, return_inverse=True)
    return _portions_in_order(shuffled(len(names))[rank])
