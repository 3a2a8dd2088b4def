"""Finds the few labels that are grossly wrong.

A label is a suspect if it stands out from its neighbours', no row like it backs it, and a lenient
model of the other rows cannot explain it.
"""

from collections.abc import Callable, Iterable

import numpy as np

from nsmfast._base.arrays import Floats, Mask
from nsmfast._model import parts_of, standardised
from nsmfast.fitting._agreement import backed_rows
from nsmfast.fitting._data import Data, nearest
from nsmfast.fitting._recipe import Recipe
from nsmfast.fitting._wild_inputs import MOST_VALUES

FEWEST_SAMPLES, NEIGHBOURS = 20, 8
GLARING, UNUSUAL = 20, 8  # deviations, in robust standard deviations
BULK, NORMAL_QUANTILE = 0.9, 1.645  # a normal law keeps that share within so many deviations
FLICKER = 2.5  # steps of a label's last digit; a deviation within them is never gross
LENIENT_MARGIN = 2
LARGEST_SHARE = 0.06  # more than this is how the data are, and not a few mistakes
MOST_REFITS = 5
ALWAYS_FEW = 3  # rows; so many may be mistakes, however short the table
EXACT, LABEL_ROUNDING = 1e-9, 1e-14  # of the labels' spread, and of a label: only rounding
USUAL_REACH, LONELY = 0.95, 2  # a quantile of the neighbours' distance, and a lone row's multiple


class Screening:
    """Judges the labels of some data. Its masks cover all rows, and include the wild ones.

    Parameters
    ----------
    data
    wild
        The rows with a wrong input, whose labels are not judged.
    spoiled
        Adds the rows that have a wrong label among their inputs.

    Attributes
    ----------
    glaring, stray : Mask
        Judged before anything is tuned: the rows that stand out most, and those among them that
        also lie well beyond the range of the other labels.
    """

    def __init__(self, data: Data, wild: Mask, spoiled: Callable[[Mask], Mask]) -> None:
        self._data, self._wild, self._spoil = data[~wild], wild, spoiled
        self._codes = _is_code(self._data.labels)
        self._backed = np.zeros(self._data.labels.shape, bool)
        glaring, stray = np.zeros((2, len(self._data)), bool)
        judged: Iterable[Floats] = self._data.labels.T if len(self._data) >= FEWEST_SAMPLES else []
        for output, labels in enumerate(judged):
            columns, residuals = self._robust_trend(labels)
            deviations = _deviations(columns, residuals)
            unusual = _stands_out(deviations, labels, UNUSUAL)
            if unusual.any():
                rare = unusual | _stands_out(residuals, labels, UNUSUAL)
                backed = self._backed_among(columns, residuals, rare)
                self._backed[:, output] = backed
                glaring |= _stands_out(deviations, labels, GLARING) & ~backed
                stray |= _beyond_the_others(labels, unusual & ~backed)
        if not self._is_minority(glaring | stray):
            glaring[:] = stray[:] = False
        self.glaring, self.stray = self._among_all(glaring | stray), self._among_all(stray)

    def suspects(self, recipe: Recipe) -> Mask:
        """Return the rows that stand out in a recipe's metric, and that it cannot explain."""
        data = self._data
        found = np.zeros(len(data), bool)
        if len(data) < FEWEST_SAMPLES:
            return self._among_all(found)
        samples = parts_of(recipe.draft(data)).samples
        for output, labels in enumerate(data.labels.T):
            points = samples.geometry.coordinates(data.X, samples.geometry.metric_of(output))
            deviations = _deviations(points, samples.residuals[:, output])
            unusual = _stands_out(deviations, labels, UNUSUAL)
            backed = self._backed[:, output] | self._backed_among(points, deviations, unusual)
            found |= unusual & ~backed
        if found.any():
            found &= _accompanied(data, ~self._spoiled(found)) | _far_out_of_range(data.labels)
        if found.any() and self._is_minority(found):
            found = _unexplained(data, found, recipe, ~self._spoiled(found))
            if found.sum() <= max(ALWAYS_FEW, LARGEST_SHARE * len(found)):
                return self._among_all(found)
        return self._among_all(np.zeros_like(found))

    def _backed_among(self, points: Floats, deviations: Floats, rare: Mask) -> Mask:
        return backed_rows(points, deviations, rare & ~self._codes)

    def _among_all(self, found: Mask) -> Mask:
        wrong = np.zeros_like(self._wild)
        wrong[~self._wild] = found
        return self._spoil(wrong) | self._wild

    def _spoiled(self, found: Mask) -> Mask:
        return self._among_all(found)[~self._wild]

    def _is_minority(self, found: Mask) -> bool:
        return bool(self._spoiled(found).mean() <= 0.5)

    def _robust_trend(self, labels: Floats) -> tuple[Floats, Floats]:
        """Return scaled inputs, and what is left of the labels by a trend through most rows."""
        X, centred = self._data.X, labels - np.median(labels)
        aside = np.zeros(len(X), bool)
        for _ in range(MOST_REFITS):  # a wrong label bends the trend, and can hide a smaller one
            _, factors, resolution = standardised(X[~aside])
            columns = np.c_[(X - np.median(X, axis=0)) * factors, np.ones(len(X))]
            trend = np.linalg.lstsq(columns[~aside], centred[~aside], rcond=resolution)[0]
            residuals = centred - columns @ trend
            before, aside = aside, self._spoiled(_stands_out(residuals, labels, UNUSUAL / 2))
            if (aside == before).all() or aside.mean() > 0.5:
                break
        # An input that moves only in the rare rows is constant in the others, yet explains them.
        factors = np.where(factors > 0, factors, standardised(X)[1])
        return (X - np.median(X, axis=0)) * factors, residuals


def _stands_out(deviations: Floats, labels: Floats, threshold: float) -> Mask:
    # Where a model is exact, the usual deviation is 0, and rounding must not stand out.
    rounding = EXACT * np.quantile(np.abs(labels - np.median(labels)), BULK)
    scale = max(np.quantile(np.abs(deviations), BULK) / NORMAL_QUANTILE, rounding)
    gross = max(threshold * scale, FLICKER * _last_digit(labels))
    return np.abs(deviations) > gross + LABEL_ROUNDING * np.abs(labels)


def _last_digit(labels: Floats) -> float:
    """Return the smallest step between labels, unless a single row makes the only step."""
    values, counts = np.unique(labels, return_counts=True)
    if len(values) == 1 or (len(values) == 2 and counts.min() == 1):
        return 0
    return float(np.diff(values).min())


def _deviations(points: Floats, residuals: Floats) -> Floats:
    """Return each residual less the median of its neighbourhood."""
    return residuals - np.median(residuals[nearest(points, points, NEIGHBOURS + 1)[1]], axis=1)


def _accompanied(data: Data, trusted: Mask) -> Mask:
    """Return the rows with others near them. A lone row may simply be the first to go there."""
    X = data.X[trusted] if trusted.sum() >= FEWEST_SAMPLES else data.X
    factors = standardised(X)[1]
    reach = nearest((X - X[0]) * factors, (data.X - X[0]) * factors, NEIGHBOURS)[0][:, -1]
    is_new = (X[0] != data.X)[:, np.ptp(X, axis=0) == 0].any(axis=1)
    return (reach <= LONELY * np.quantile(reach, USUAL_REACH)) & ~is_new


def _beyond_the_others(labels: Floats, rows: Mask) -> Mask:
    """Return those of some rows that pass the others' range by more than half of it."""
    if rows.all():
        return ~rows
    low, high = labels[~rows].min(), labels[~rows].max()
    return rows & (np.abs(labels - (low + high) / 2) > high - low)


def _far_out_of_range(labels: Floats) -> Mask:
    low, high = np.quantile(labels, [LARGEST_SHARE, 1 - LARGEST_SHARE], axis=0)
    far = np.abs(labels - (low + high) / 2) > GLARING * (high - low)
    return np.any(far & (high > low), axis=1)


def _is_code(labels: Floats) -> Mask:
    """Return the rows that share a far value, such as -9999. They agree, but not by physics."""
    codes = np.zeros(len(labels), bool)
    for column in labels.T:
        far = _far_out_of_range(column[:, np.newaxis])
        _, value, counts = np.unique(column[far], return_inverse=True, return_counts=True)
        if len(counts) <= MOST_VALUES:  # among many far values, equal ones are just rounded
            codes[far] |= counts[value] > 1
    return codes


def _unexplained(data: Data, found: Mask, recipe: Recipe, trusted: Mask) -> Mask:
    """Return the found rows that lie outside the band of a lenient model of the trusted ones."""
    found = found.copy()
    model = recipe.model(data[trusted]).replace(margin=LENIENT_MARGIN, limits=None)
    # A steep but smooth tail is accepted link by link; the constants stay as they are.
    while found.any():
        rows = data[found]
        floor, ceiling = model.bounds(rows.X, measurement=True, progress=False)
        explained = ((floor <= rows.y) & (rows.y <= ceiling)).reshape(len(rows), -1).all(axis=1)
        if not explained.any():
            break
        model = model.with_samples(rows.X[explained], rows.y[explained], progress=False)
        found[found] = ~explained
    return found
