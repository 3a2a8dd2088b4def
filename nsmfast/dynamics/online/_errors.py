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
    reserve : (k, m)
        The most scores that any earlier model had, from the least. They serve the coverages that
        the latest are too few for, so that none which a loop has used is ever refused.
    """

    fitted: Calibration
    spreads: NSM
    scores: Floats
    reserve: Floats

    @classmethod
    def of(cls, model: NSM, fitted: Calibration) -> Self:
        """Start from a fit."""
        spreads = NSM(
            model.X, fitted.spreads.T, np.inf, weights=fitted.weights, check=False, progress=False
        )
        scores = _some_scores(fitted, min(fitted.scores.shape[1], MOST_SCORES))
        return cls(fitted, spreads, scores, fitted.scores)

    def following(self, earlier: Self) -> Self:
        """Take over from the errors of the last fit, if those support a higher coverage."""
        return replace(self, reserve=max(self.reserve, earlier.most_scores(), key=np.size))

    def most_scores(self) -> Floats:
        """Return the reserve, or the present scores from the least if they are more."""
        return np.sort(self.scores) if self.scores.size > self.reserve.size else self.reserve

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
        reserve = self.most_scores() if latest.size < self.scores.size else self.reserve
        return type(self)(self.fitted, self.spreads, latest, reserve)

    def with_rows(self, X: Floats, spreads: Floats) -> Self:
        """Follow a model that gains samples."""
        grown = self.spreads.with_samples(X, spreads)
        return type(self)(self.fitted, grown, self.scores, self.reserve)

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
        if scores.size < self.reserve.size:
            scores = _extended(scores, self.reserve)
        return replace(fitted, spreads=self.spreads.y.T, scores=scores, run_widths=widths)


def _extended(scores: Floats, reserve: Floats) -> Floats:
    """Stretch sorted scores to the reserve's number, and end them with its tail, to their scale."""
    few, many = scores.shape[1], reserve.shape[1]
    # Rank r of n scores serves coverages up to r / (n + 1), and must serve no higher ones here.
    ends = np.arange(few + 1) * (many + 1) // (few + 1)
    now, then = _high(scores), reserve[:, int(HIGH * many)]
    scales = np.divide(now, then, out=np.ones_like(now), where=then > 0)
    tail = np.maximum(reserve[:, ends[-1] :] * scales[:, np.newaxis], scores[:, -1:])
    return np.hstack([np.repeat(scores, np.diff(ends), axis=1), tail])


def _some_scores(fitted: Calibration, count: int) -> Floats:
    """Return scores that are spread as a fit's are. Shuffled, they will not leave by size."""
    ranks = np.linspace(fitted.scores.shape[1] - 1, 0, count).round().astype(int)
    return fitted.scores[:, np.random.default_rng(0).permutation(ranks)]


def _high(scores: Floats) -> Floats:
    rank = int(HIGH * scores.shape[1])
    return np.partition(scores, rank)[:, rank]
