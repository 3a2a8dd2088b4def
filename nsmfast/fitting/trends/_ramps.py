"""A few hinges, each along one coordinate: a quick sketch of saturation, dead zones or friction."""

import math
from dataclasses import replace

import numpy as np

from nsmfast._base.arrays import Floats
from nsmfast._model import Hinges
from nsmfast.fitting.trends._curve import Curve
from nsmfast.fitting.trends._sheet import Sheet, affine, affine_errors, greedy_columns

SHARES = np.linspace(0, 1, 13)[1:-1]  # of the rows, below each corner
MIDDLE = np.array([-0.1, -0.02, 0.02, 0.1])  # further corners, for a switch such as friction's
SHARPNESS = 100  # a corner is rounded over a standard deviation divided by this
MOST_TERMS, ROWS_PER_TERM, MOST_SEARCHED = 30, 10, 4000
PRICE = 2  # of a term, times the logarithm of the rows
RIDGE = 1e-4


def ramp_trend(X: Floats, y: Floats) -> Curve:
    """Return a sum of bent lines of one output, or an affine curve if no bend pays."""
    sheet = Sheet.of(X, y)
    if not sheet.axes.rank:
        return affine(sheet)
    searched, frame = sheet.at_most(MOST_SEARCHED), np.vstack(sheet.frames())
    corners = np.quantile(searched.placed(frame), SHARES, axis=0)
    corners = np.vstack([corners, np.median(corners, axis=0) + MIDDLE[:, np.newaxis]])
    pool = Hinges(
        centre=sheet.axes.centre,
        matrix=SHARPNESS * np.tile(frame, (len(corners), 1)),
        offsets=-SHARPNESS * corners.ravel(),
        coefficients=np.zeros(corners.size),
    )
    rows, (errors, _) = len(searched.X), affine_errors(searched)
    most, price = min(MOST_TERMS, rows // ROWS_PER_TERM), PRICE * math.log(rows) / rows
    chosen, _ = greedy_columns(pool.features(searched.X), searched.regressors, errors, most, price)
    if not chosen:
        return affine(sheet)
    matrix, offsets = pool.matrix[chosen], pool.offsets[chosen]
    return _fitted(sheet, replace(pool, matrix=matrix, offsets=offsets, coefficients=0 * offsets))


def _fitted(sheet: Sheet, terms: Hinges) -> Curve:
    features = terms.features(sheet.X)
    count = sheet.regressors.shape[1]
    ridges = np.r_[np.zeros(count), RIDGE * features.var(axis=0)]
    solution = sheet.solved(np.c_[sheet.regressors, features], ridges, 0)
    of_affine, coefficients = np.split(solution, [count])
    group = replace(terms, coefficients=coefficients)
    return sheet.curve(of_affine, [group], lambda other: _fitted(other, terms))
