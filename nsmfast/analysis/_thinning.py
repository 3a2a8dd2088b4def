"""Cuts a model down to the samples that matter most."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nsmfast._base.arguments import as_count
from nsmfast._base.arrays import LARGEST, Floats, Rows
from nsmfast._base.progress import Progress
from nsmfast._model import (
    NSM,
    Parts,
    Rounding,
    Wrapper,
    model_of,
    parts_of,
    plain_model,
    residual_model,
    rise_over,
)

POOL = 2048  # the worst-covered samples, among which picks are made between two full passes


def thin(
    model: NSM | Wrapper,
    samples: int | None = None,
    tolerance: ArrayLike | None = None,
    *,
    progress: bool | None = None,
) -> tuple[Any, Any]:
    """Return a model with fewer samples, and a proven limit on how much wider its bounds are.

    Use it to make a model small enough for a microcontroller or a solver. It picks samples one at
    a time, always the one that those already kept explain worst. The limit holds at every point,
    not only at the samples.

    Parameters
    ----------
    model : NSM or NARX
    samples : int, optional
        How many to keep at most.
    tolerance : float or array_like, (k,), optional
        How far the bounds may widen. Given both arguments, it stops at whichever is met first.
    progress : bool, optional
        As for `NSM`.

    Returns
    -------
    small : NSM or NARX
        It has the same settings, and its rows in their old order.
    widening : float or ndarray, (k,)
        No bound moves further than this anywhere, nor does the prediction. With ``shrink=1``,
        the prediction moves by at most half of it.

    Examples
    --------
    >>> import numpy as np
    >>> import nsmfast
    >>> x = np.linspace(0, 3, 1000)
    >>> model = nsmfast.NSM(x, np.sin(x), lipschitz=1)
    >>> small, widening = nsmfast.thin(model, samples=50)
    >>> print(len(small.X), f"{widening:.2f}")
    50 0.03
    """
    parts = parts_of(plain_model(model))
    size = parts.samples.size
    if samples is None and tolerance is None:
        raise ValueError("pass samples=, how many to keep, or tolerance=, how far bounds may widen")
    most = size if samples is None else min(as_count("samples", samples), size)
    allowed = None
    if tolerance is not None:
        allowed = parts.samples.for_outputs("tolerance", tolerance)
    cover = _Cover(parts, allowed)
    with Progress("thinning", progress) as on_progress, np.errstate(over="ignore"):
        while len(picks := cover.next_picks(most - int(cover.kept.sum()))):
            cover.keep(picks)
            on_progress(cover.kept.sum() / most)
    small = model_of(Parts.of(parts.samples.selected(cover.kept), parts.settings))
    widening = parts.samples.per_output(cover.widening())
    return model.with_model(small) if isinstance(model, Wrapper) else small, widening


class _Cover:
    """The kept samples, and how far each other sample lies outside their bounds."""

    def __init__(self, parts: Parts, allowed: Floats | None) -> None:
        self._parts, self._samples, self._allowed = parts, parts.samples, allowed
        self._slopes = parts.settings.bound_lipschitz
        self._spread = np.maximum(np.ptp(self._samples.residuals, axis=0), 1 / LARGEST)
        self._rounding = Rounding(self._samples.magnitudes)
        self.kept = np.zeros(self._samples.size, bool)
        # Of each sample and output: ceiling − label, and label − floor, under the kept samples.
        self._sides = np.full((2, *self._samples.residuals.shape), np.inf)
        self._nearest = np.full(self._samples.size, np.inf)

    def widening(self) -> Floats:
        """Return the largest gap of each output."""
        return self._gaps(self._sides[:, ~self.kept]).max(axis=0, initial=0)

    def _gaps(self, sides: Floats) -> Floats:
        return self._rounding.above(np.maximum(sides[0], sides[1]))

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
        points = [geometry.coordinates(X, metric) for metric in range(geometry.metrics)]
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
        method = self._parts.settings.method
        for output in self._parts.outputs:
            added = residual_model(output, output.rule.bound_lipschitz, method, rows)
            result = added.evaluate(self._samples.X, progress=False)
            sides, labels = self._sides[..., output.number], output.residuals
            np.minimum(sides, [result.ceiling - labels, labels - result.floor], out=sides)
        self._nearest = np.minimum(self._nearest, result.nearest_distance)
