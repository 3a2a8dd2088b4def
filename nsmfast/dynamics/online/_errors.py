"""Judges each new row by the errors before it, and keeps a model's intervals true.

The fit's calibration says where errors are larger. How large they are now is told by the latest
scores: errors on rows that the model had not yet seen, in units of the expected ones.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from nsmfast._base.arrays import LARGEST, Floats
from nsmfast._model import NSM, Calibration, expected_error, parts_of

MOST_SCORES, FEWEST_SCORES = 1000, 100  # that are kept; between them, as many as there are samples
SURPRISE_RATE = 0.01  # among ordinary rows, for all outputs together
FEW_SCORES = 10  # n scores have not shown their worst: the limit is 1 + this / n times higher
GROSS = 1.25  # times the limit; a smaller error cannot widen the band by much
WILD = 10  # a distance, in radii of the fit's samples, at which an input may be a glitch
ROUNDING = 1e-12  # relative to the labels; no smaller error is a surprise
HIGH = 0.9  # the quantile of the scores by which their sizes are compared
LATEST, SHIFT = 100, 1.5  # a plant has changed if this many scores are this many times the usual


class Verdict(NamedTuple):
    """What was found of one row. The arrays have an entry for each output."""

    scores: Floats
    spreads: Floats
    is_surprise: bool
    is_suspect: bool


@dataclass(frozen=True)
class Errors:
    """What a learner knows of its errors.

    Attributes
    ----------
    fitted
        The calibration of the last fit.
    spreads
        A model with the learner's samples, whose labels are the errors to expect there.
    scores : (k, n)
        From the oldest.
    """

    fitted: Calibration
    spreads: NSM
    scores: Floats

    @classmethod
    def of(cls, model: NSM, fitted: Calibration) -> Self:
        """Start from a fit."""
        spreads = NSM(
            model.X, fitted.spreads.T, np.inf, weights=fitted.weights, check=False, progress=False
        )
        return cls(fitted, spreads, _some_scores(fitted, min(fitted.scores.shape[1], MOST_SCORES)))

    def verdict(self, model: NSM, x: Floats, y: Floats) -> Verdict:
        """Judge a row, (d,) and (k,), that the model has not seen."""
        fitted, nearest = self.fitted, self.spreads.evaluate(x[np.newaxis])
        spreads, distances = nearest.prediction[0], nearest.nearest_distance[0]
        expected = expected_error(spreads, distances, fitted.slope, fitted.reach, fitted.far_slope)
        errors = np.abs(model.predict(x[np.newaxis])[0] - y)
        rounding = ROUNDING * parts_of(model).samples.magnitudes
        allowed = np.maximum(self._limits() * expected, rounding)
        scores = np.minimum(errors, LARGEST * expected.clip(max=1)) / expected
        is_suspect = (errors > GROSS * allowed).any() or np.max(distances) > WILD
        return Verdict(scores, spreads, bool((errors > allowed).any()), bool(is_suspect))

    def _limits(self) -> Floats:
        outputs, count = self.scores.shape
        rank = min(math.ceil((count + 1) * (1 - SURPRISE_RATE / outputs)), count) - 1
        return np.partition(self.scores, rank)[:, rank] * (1 + FEW_SCORES / count)

    def with_scores(self, scores: Floats, is_learned: bool) -> Self:
        """Add those of one row, and forget the oldest."""
        if not is_learned:  # at its full size, a spike would hide the next
            scores = np.minimum(scores, self._limits())
        kept = min(max(parts_of(self.spreads).samples.size, FEWEST_SCORES), MOST_SCORES)
        latest = np.concatenate([self.scores[:, 1 - kept :], scores[:, np.newaxis]], axis=1)
        return type(self)(self.fitted, self.spreads, latest)

    def with_rows(self, X: Floats, spreads: Floats) -> Self:
        """Follow a model that gains samples."""
        return type(self)(self.fitted, self.spreads.with_samples(X, spreads), self.scores)

    def select(self, rows: slice) -> Self:
        """Follow a model that loses samples."""
        return replace(self, spreads=self.spreads.select(rows))

    @property
    def have_shifted(self) -> bool:
        """Whether the latest errors are far larger or smaller than those of the fit."""
        usual = self.fitted.scores[:, self.fitted.scores.shape[1] // 2]
        latest = np.median(self.scores[:, -LATEST:], axis=1)
        # The fit's scores err on the large side, so smaller ones must be more so.
        return bool(((latest > SHIFT * usual) | (latest < usual / SHIFT**2)).any())

    def settled(self) -> Self:
        """If the errors have fallen far, put the fit's, to that scale, in place of the old ones."""
        latest, count = self.scores[:, -FEWEST_SCORES:], self.scores.shape[1]
        now, then = _high(latest), _high(self.fitted.scores)
        have_fallen = (SHIFT * now < _high(self.scores)) & (then > 0)
        if not have_fallen.any():
            return self
        scales = np.divide(now, then, out=np.ones_like(now), where=have_fallen)
        older = _some_scores(self.fitted, count - FEWEST_SCORES) * scales[:, np.newaxis]
        scores = np.where(have_fallen[:, np.newaxis], np.c_[older, latest], self.scores)
        return replace(self, scores=scores)

    def calibration(self) -> Calibration:
        """Return that of the present model."""
        fitted, scores = self.fitted, np.sort(self.scores)
        widths = fitted.run_widths
        if widths.size:  # free runs are taken to get worse as single steps do
            now, then = _high(scores), _high(fitted.scores)
            growth = np.divide(now, then, out=np.ones_like(now), where=(now > then) & (then > 0))
            widths = widths * growth[:, np.newaxis, np.newaxis]
        return replace(fitted, spreads=self.spreads.y.T, scores=scores, run_widths=widths)


def _some_scores(fitted: Calibration, count: int) -> Floats:
    """Return scores that are spread as a fit's are. Shuffled, they will not leave by size."""
    ranks = np.linspace(fitted.scores.shape[1] - 1, 0, count).round().astype(int)
    return fitted.scores[:, np.random.default_rng(0).permutation(ranks)]


def _high(scores: Floats) -> Floats:
    rank = int(HIGH * scores.shape[1])
    return np.partition(scores, rank)[:, rank]
