"""A sparse polynomial of degree 3 at most. Of all trends it extrapolates best."""

import itertools
import math
from dataclasses import replace

import numpy as np

from nsmfast._base.arrays import Floats
from nsmfast._model import Monomials
from nsmfast.fitting.trends._curve import Curve
from nsmfast.fitting.trends._sheet import EXACT, Sheet, affine, affine_errors, greedy_columns

MOST_TERMS, ROWS_PER_TERM = 40, 5
LARGEST_POOL, POOL_VALUES = 1400, 6_000_000  # candidates, and the numbers that they may fill
FEWEST_SEARCHED = 3000  # rows
PRICE = 2  # of a term, times the logarithm of the rows: twice Schwarz's, as it is the best of many
# Terms level off at a multiple of the data's reach: a far one if they explain nearly all.
FAR_REACH, NEAR_REACH, NEARLY_ALL = 3.0, 1.4, 0.1
RIDGE = 1.0  # a term is expected to be about as large as what the affine part leaves over


def polynomial_trend(X: Floats, y: Floats) -> Curve:
    """Return a sparse polynomial of one output, or an affine curve if no term pays."""
    sheet = Sheet.of(X, y)
    return (monomials(sheet) if sheet.axes.rank else None) or affine(sheet)


def monomials(sheet: Sheet) -> Curve | None:
    """Choose terms in the frame that suits them best. Returns None if none pays."""
    searched = sheet.at_most(max(FEWEST_SEARCHED, POOL_VALUES // len(_pool(sheet.X.shape[1]))))
    errors, counted = affine_errors(searched)
    rows, before = int(counted.sum()), float(errors @ errors)
    price = PRICE * math.log(max(rows, 2)) / max(rows, 1)
    most = min(MOST_TERMS, (rows - sheet.X.shape[1] - 1) // ROWS_PER_TERM)
    if most <= 0 or before <= EXACT * rows:
        return None
    found = []
    for frame in sheet.frames():
        reach = np.abs(sheet.placed(frame)).max(axis=0)[:, np.newaxis]
        # Terms of degree 1 correct the affine part among the data, and level off like the others.
        straight, bent = np.array([(j, -1, -1) for j in range(len(frame))]), _pool(len(frame))
        pool = _terms(sheet, frame / (FAR_REACH * reach), np.vstack([straight, bent]))
        given, candidates = np.hsplit(pool.features(searched.X[counted]), [len(straight)])
        given = np.c_[given, searched.regressors[counted, -1]]
        chosen, left = greedy_columns(candidates, given, errors[counted], most, price)
        if chosen:
            terms = _terms(sheet, pool.matrix, np.vstack([straight, bent[chosen]]))
            found.append((math.log(left + EXACT) + price * len(chosen), left / before, terms))
    if not found:
        return None
    _, share, terms = min(found, key=lambda each: each[0])
    if share > NEARLY_ALL:
        terms = replace(terms, matrix=terms.matrix * (FAR_REACH / NEAR_REACH))
    return _fitted(sheet, terms, RIDGE * share)


def _terms(sheet: Sheet, matrix: Floats, factors: np.ndarray) -> Monomials:
    return Monomials(
        centre=sheet.axes.centre,
        matrix=matrix,
        factors=factors,
        coefficients=np.zeros(len(factors)),
    )


def _pool(width: int) -> np.ndarray:
    """Return the factors of all candidates, or with many inputs of the simpler ones."""
    inputs = range(width)
    powers = [(j, j, -1) for j in inputs] + [(j, j, j) for j in inputs]
    if math.comb(width + 1, 2) + width > LARGEST_POOL:
        return np.array(powers)
    pairs = [(i, j, -1) for i, j in itertools.combinations(inputs, 2)]
    if math.comb(width + 3, 3) > LARGEST_POOL:
        return np.array(powers + pairs)
    triples = itertools.combinations_with_replacement(inputs, 3)
    return np.array(powers + pairs + [each for each in triples if each[0] != each[2]])


def _fitted(sheet: Sheet, terms: Monomials, ridge: float) -> Curve:
    features = np.c_[terms.features(sheet.X), np.ones(len(sheet.X))]
    is_bent = np.r_[terms.factors[:, 1] >= 0, False]
    ridges = np.where(is_bent, ridge * features.var(axis=0), 0)
    *coefficients, level = sheet.solved(features, ridges, sheet.line_values)
    group, line = replace(terms, coefficients=np.array(coefficients)), sheet.line.copy()
    line[-1] += level
    return sheet.curve(line, [group], lambda other: _fitted(other, terms, ridge))
