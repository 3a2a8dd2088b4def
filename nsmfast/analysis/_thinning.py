"""Cuts a model down to the samples that matter most."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nsmfast._base.arguments import as_count
from nsmfast._base.arrays import EPSILON, LARGEST, Floats
from nsmfast._base.progress import Progress
from nsmfast._model.geometry import rise_over
from nsmfast._model.nsm import NSM
from nsmfast._model.residual import residual_model
from nsmfast._model.unwrapping import plain_model
from nsmfast.dynamics._narx import NARX

Rows = NDArray[np.intp]
POOL = 2048  # the worst-covered samples, among which picks are made between two full passes


def thin(
    model: NSM | NARX,
    samples: int | None = None,
    tolerance: ArrayLike | None = None,
    *,
    progress: bool | None = None,
) -> tuple[Any, Any]:
    """Return a model with fewer samples, and a proven bound on how far its bounds widen.

    It keeps the sample that the kept ones explain worst, again and again. If every dropped sample
    lies within δ of the kept ones' bounds, the triangle inequality carries that δ to every point.

    Parameters
    ----------
    model : NSM or NARX
    samples : int, optional
        How many to keep at most.
    tolerance : float or array_like, (k,), optional
        The widening to stop at. Given both, it stops at whichever comes first.
    progress : bool, optional
        As for `NSM`.

    Returns
    -------
    small : NSM or NARX
        It has the same settings, and its rows in their old order.
    widening : float or ndarray, (k,)
        No bound moves further than this anywhere, nor does the prediction. With ``shrink=1``,
        the prediction moves by at most half of it.
    """
    whole = plain_model(model)
    size = whole._samples.size
    if samples is None and tolerance is None:
        raise ValueError("pass samples=, how many to keep, or tolerance=, how far bounds may widen")
    most = size if samples is None else min(as_count("samples", samples), size)
    allowed = None
    if tolerance is not None:
        allowed = whole._samples.for_outputs("tolerance", tolerance, math.inf)
    cover = _Cover(whole, allowed)
    with Progress("thinning", progress) as report, np.errstate(over="ignore"):
        while len(picks := cover.next_picks(most - int(cover.kept.sum()))):
            cover.keep(picks)
            report(cover.kept.sum() / most)
    kept = {"X": whole.X[cover.kept], "y": whole.y[cover.kept], "report": None}
    small = NSM._restored(whole.__getstate__() | kept)
    widening = whole._samples.per_output(cover.widening())
    return NARX._of(small, model._lags) if isinstance(model, NARX) else small, widening


class _Cover:
    """The kept samples, and how far each other sample lies outside their bounds."""

    def __init__(self, model: NSM, allowed: Floats | None) -> None:
        self._model, self._samples, self._allowed = model, model._samples, allowed
        self._slopes = model._settings.bound_lipschitz
        self._spread = np.maximum(np.ptp(self._samples.residuals, axis=0), 1 / LARGEST)
        self._rounding = 16 * EPSILON * self._samples.magnitudes.sum(axis=0)
        self.kept = np.zeros(self._samples.size, bool)
        # Of each sample and output: ceiling − label, and label − floor, under the kept samples.
        self._sides = np.full((2, *self._samples.residuals.shape), np.inf)
        self._nearest = np.full(self._samples.size, np.inf)

    def widening(self) -> Floats:
        """Return the largest gap of each output."""
        return self._gaps(self._sides[:, ~self.kept]).max(axis=0, initial=0)

    def _gaps(self, sides: Floats) -> Floats:
        return np.maximum(sides[0], sides[1]) * (1 + 1e-12) + self._rounding

    def _scores(self, sides: Floats, nearest: Floats) -> Floats:
        """Rank samples by their excess over the tolerance, or by distance where L is infinite."""
        allowed = 0 if self._allowed is None else np.minimum(self._allowed, LARGEST)
        scores = ((self._gaps(sides) - allowed) / self._spread).max(axis=1)
        return np.where(scores < np.inf, scores, LARGEST * (1 + nearest))

    def next_picks(self, most: int) -> Rows:
        """Return the next samples of the greedy order, as far as one pool can tell it."""
        geometry, residuals = self._samples.geometry, self._samples.residuals
        if not self.kept.any():
            return np.array([np.argmax(residuals[:, 0])])
        rows = np.flatnonzero(~self.kept)
        scores = self._scores(self._sides[:, rows], self._nearest[rows])
        order = np.argpartition(-scores, POOL) if len(rows) > POOL else np.arange(len(rows))
        pool, outside = np.sort(rows[order[:POOL]]), scores[order[POOL:]].max(initial=-np.inf)
        X, labels = self._samples.X[pool], residuals[pool]
        sides, nearest = self._sides[:, pool], self._nearest[pool]
        points = [geometry.coordinates(X, metric) for metric in range(len(geometry.columns))]
        picks: list[int] = []
        while len(picks) < min(most, len(pool)):
            scores = self._scores(sides, nearest)
            best = int(scores.argmax())
            if scores[best] < outside or (self._allowed is not None and scores[best] <= 0):
                break
            picks.append(best)
            distances = np.column_stack([geometry.lengths(p - p[best]) for p in points])
            rises, steps = rise_over(self._slopes, distances), labels[best] - labels
            sides = np.minimum(sides, [rises + steps, rises - steps])
            nearest = np.minimum(nearest, distances[:, -1])
            sides[:, best] = -np.inf
        return pool[picks]

    def keep(self, rows: Rows) -> None:
        """Add samples, and measure all the others against them."""
        self.kept[rows] = True
        for output, labels in enumerate(self._samples.residuals.T):
            added = residual_model(self._model, output, self._slopes[output], rows)
            result = added.evaluate(self._samples.X, progress=False)
            sides = self._sides[..., output]
            np.minimum(sides, [result.ceiling - labels, labels - result.floor], out=sides)
        self._nearest = np.minimum(self._nearest, result.nearest_distance)
