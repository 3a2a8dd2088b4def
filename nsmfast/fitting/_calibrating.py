"""Learns from held-out errors how large an error to expect where, for `NSM.interval`.

The expected error is a blend of the mean error and that of the nearby rows, plus a slope times the
distance to the nearest sample. A row's score is its error in units of what the other portions
expect of it.
"""

import itertools
import math
from typing import Any, NamedTuple

import numpy as np

from nsmfast._base.arrays import EPSILON, Floats, Mask, Rows, root_mean_square
from nsmfast._model import NSM, Calibration, Output, expected_error, parts_of, standardised
from nsmfast.fitting._data import Pattern, shuffled

MOST_NEIGHBOURS = 40  # whose errors are averaged; with few rows, the root of their number
MOST_VOTERS = 3000  # rows that choose the metric, the blend and the slope
JUDGED_COVERAGE = 0.93
BLENDS = (0.5, 0, 0.25, 0.75, 0.9, 0.97)  # the share of the nearby rows; the first is the default
SLOPES = (0, *2.0 ** np.arange(-3, 5, 0.5))  # in mean errors for each mean distance
PRICE = 10  # leaving the defaults must gain this share of the loss, divided by the rows
USUAL_REACH = 0.99  # the quantile of the held-out distances, past which the rows say nothing
LOG_CAUTION = 1.5  # on the slope: a log moves on, while its held-out stretches lie among the others
FAINT = 0.2  # the weight of what a metric mostly ignores, so that any far input counts as far
BINS = 6  # along an input, to see whether the errors depend on it
FEWEST_AT_A_LIMIT = 5
TINY = 1e-300  # keeps an expected error above 0 when all labels are 0


class Surroundings(NamedTuple):
    """For held-out rows, (splits, n): how far the nearest sample is, and the errors around it."""

    distances: Floats
    nearby: Floats


class Shape(NamedTuple):
    """How the expected error varies."""

    weights: Floats
    blend: float
    slope: float
    reach: float


def calibrate(
    model: NSM, portions: list[Rows], errors: Floats, linear: Floats, pattern: Pattern
) -> Calibration:
    """Return the calibration of a model.

    Parameters
    ----------
    model
    portions
        For each split, the portion of each sample.
    errors : (splits, N, k)
        Held out. If there are two splits, the last leaves each row its like.
    linear : (N, k)
        The held-out errors of least squares.
    pattern
    """
    by_output = [
        Calibrator(output, portions, errors[..., at], linear[:, at]).arrays(pattern)
        for at, output in enumerate(parts_of(model).outputs)
    ]
    return Calibration(**{name: np.array([of[name] for of in by_output]) for name in by_output[0]})


class Calibrator:
    """Calibrates one output."""

    def __init__(
        self, output: Output, portions: list[Rows], errors: Floats, linear: Floats
    ) -> None:
        self._output, self._portions, self._sizes = output, portions, np.abs(errors)
        X = output.samples.X
        self._points, self._labels = X - X[0], output.of(output.samples.y)
        rounding = EPSILON * output.samples.magnitudes[output.number]
        self._mean = max(float(self._sizes[-1].mean()), rounding, TINY)
        # A whole radius away from the samples, what they showed beyond a plane is of no use.
        unexplained = root_mean_square(np.c_[linear, self._labels - self._labels.mean()]).min()
        self._far_slope = max(float(unexplained), self._mean)
        self._neighbours = min(MOST_NEIGHBOURS, math.isqrt(len(X)))

    def arrays(self, pattern: Pattern) -> dict[str, Any]:
        """Return this output's part of each array of a `Calibration`."""
        shape, everyone = self._best_shape(), np.ones(len(self._points), bool)
        expected = self._expected(shape, self._surroundings(shape.weights, everyone))
        nearby = self._error_model(shape.weights, everyone).predict_knn(
            self._points, self._neighbours, progress=False
        )
        spreads = self._spreads(shape, nearby)
        return {
            "weights": shape.weights,
            "spreads": spreads,
            "slope": shape.slope * (LOG_CAUTION if pattern is Pattern.LOG else 1),
            "reach": shape.reach,
            "far_slope": self._far_slope,
            "scores": self._scores(self._sizes / expected, pattern),
            "ends": self._ends(spreads),
        }

    def _scores(self, scores: Floats, pattern: Pattern) -> Floats:
        """Return one sorted score for each row, from those of all the splits."""
        splits, rows = scores.shape
        pooled = np.sort(scores, axis=None)[splits - 1 :: splits]
        if pattern is not Pattern.LOG:
            return pooled
        # The next stretch may be as hard as the hardest so far.
        stretches, levels = self._portions[0], np.arange(1, rows + 1) / rows
        each = [np.quantile(scores[0, stretches == one], levels) for one in np.unique(stretches)]
        return np.max([pooled, *each], axis=0)

    def _best_shape(self) -> Shape:
        voters = shuffled(len(self._points)) < MOST_VOTERS
        sizes, shapes, losses = self._sizes[:, voters], [], []
        for weights in self._metrics():
            around = self._surroundings(weights, voters)
            reach = float(np.quantile(around.distances, USUAL_REACH, axis=1).max())
            usual = float(around.distances.mean())
            for blend, slope in itertools.product(BLENDS, SLOPES if usual else SLOPES[:1]):
                shapes.append(Shape(weights, blend, slope and slope * self._mean / usual, reach))
                losses.append(_loss(sizes, self._expected(shapes[-1], around)))
        losses[0] *= 1 - PRICE / voters.sum()
        return shapes[int(np.argmin(losses))]

    def _metrics(self) -> list[Floats]:
        """Return the model's weights, and weights that follow the errors, which may differ."""
        columns, factors, _ = standardised(self._output.samples.X)
        own, even = self._of_radius_1(self._output.matrix), self._of_radius_1(np.diag(factors))
        telling = self._of_radius_1(np.diag(factors * _influence(columns, self._sizes[-1])))
        stacks = [own, FAINT * even], [telling, FAINT * own, FAINT * even]
        squares: list[Any] = [np.linalg.qr(np.vstack(stack), "r") for stack in stacks]
        return list(map(self._of_radius_1, squares))

    def _of_radius_1(self, weights: Floats) -> Floats:
        coordinates = (self._points - self._points.mean(axis=0)) @ weights.T
        return weights / (np.hypot.reduce(root_mean_square(coordinates), initial=0) or 1)

    def _error_model(self, weights: Floats, rows: Mask) -> NSM:
        points, sizes = self._points[rows], self._sizes[-1, rows]
        return NSM(points, sizes, np.inf, weights=weights, check=False, progress=False)

    def _surroundings(self, weights: Floats, rows: Mask) -> Surroundings:
        distances, nearby = np.zeros((2, *self._sizes.shape))
        for at, portions in enumerate(self._portions):
            for portion in np.unique(portions[rows]):
                others = self._error_model(weights, portions != portion)
                asked, count = rows & (portions == portion), min(self._neighbours, len(others.X))
                lengths, nearest = others.neighbors(self._points[asked], progress=False)
                distances[at, asked] = lengths[:, 0]
                samples = others.X[nearest[:, 0]]
                nearby[at, asked] = others.predict_knn(samples, count, progress=False)
        return Surroundings(distances[:, rows], nearby[:, rows])

    def _spreads(self, shape: Shape, nearby: Floats) -> Floats:
        return (1 - shape.blend) * self._mean + shape.blend * nearby

    def _expected(self, shape: Shape, around: Surroundings) -> Floats:
        spreads = self._spreads(shape, around.nearby)
        return expected_error(spreads, around.distances, shape.slope, shape.reach, self._far_slope)

    def _ends(self, spreads: Floats) -> list[float]:
        """Return the limits that hold for measurements too: labels came close, and none passed."""
        rule, ends = self._output.rule, []
        for limit, outwards in ((rule.low, -1), (rule.high, 1)):
            room = outwards * (limit - self._labels)
            holds = room.min() >= 0 and np.count_nonzero(room <= spreads) >= FEWEST_AT_A_LIMIT
            ends.append(limit if holds else outwards * math.inf)
        return ends


def _loss(sizes: Floats, expected: Floats) -> float:
    """Return the quantile loss, as a geometric mean so that each split counts alike."""
    rank = int(JUDGED_COVERAGE * sizes.size)
    halves = expected * np.partition(sizes / expected, rank, axis=None)[rank]
    losses = np.mean(halves + np.maximum(sizes - halves, 0) / (1 - JUDGED_COVERAGE), axis=1)
    return float(np.prod(losses ** (1 / len(losses))))


def _influence(columns: Floats, sizes: Floats) -> Floats:
    """Return how much the errors' sizes vary along each input, beyond chance."""
    ranks = np.searchsorted(np.sort(sizes), sizes) / len(sizes)
    ranks -= ranks.mean()
    explained = []
    for column in columns.T:
        bins = np.searchsorted(np.quantile(column, np.arange(1, BINS) / BINS), column)
        explained.append(np.sum(np.bincount(bins, ranks) ** 2 / np.maximum(np.bincount(bins), 1)))
    return np.sqrt(np.maximum(np.array(explained) - 2 * BINS * ranks.var(), 0))
