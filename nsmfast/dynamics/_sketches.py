"""Scores lags by cheap sketches of the full fit: least squares, a polynomial, and bent lines."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from nsmfast._base.arrays import Floats, Rows
from nsmfast._model import NSM, Affine, Trend, least_squares, parts_of
from nsmfast.dynamics._excerpt import Excerpt
from nsmfast.dynamics._lags import Lags
from nsmfast.fitting import contiguous_folds
from nsmfast.fitting.trends import Curve, baseline_of, polynomial_trend, ramp_trend

FOLDS = 4
LOST = 10.0  # the error of a run that has diverged, in standard deviations
EXACT = 1e-12  # a mean square error below which nothing is gained, in variances
FREE_RUN_SHARE = 0.6  # of the cost; one step ahead alone rewards lags that only smooth the noise

Learner = Callable[[Floats, Floats], Affine | Trend]


class Cost(NamedTuple):
    """A logarithm of the held-out squared error, one step ahead and in free runs."""

    total: float
    by_fold: Floats

    def doubt(self, other: "Cost") -> float:
        """Return the standard error of the difference between two costs."""
        return float(np.std(self.by_fold - other.by_fold) / math.sqrt(FOLDS))


def held_out_cost(excerpt: Excerpt, lags: Lags, skipped: int) -> Cost:
    """Return the cost of the best sketch.

    The first `skipped` steps of each piece are not scored, so that different lags can be compared.
    """
    steps = np.flatnonzero(excerpt.ages >= skipped)
    X = lags.rows(excerpt.series)[steps - lags.depth]
    labels = excerpt.series[steps, : excerpt.outputs]
    costs = []
    for learn in (polynomial_trend, ramp_trend):
        curves = [learn(X, y) for y in labels.T]
        if any(curve.groups for curve in curves):
            costs.append(_cost(excerpt, lags, steps, X, partial(_refitted, curves)))
    costs.append(_cost(excerpt, lags, steps, X, least_squares))
    return min(costs, key=lambda cost: cost.total)


def _refitted(curves: list[Curve], X: Floats, labels: Floats) -> Affine | Trend:
    refitted = [curve.refitted(X, y) for curve, y in zip(curves, labels.T, strict=True)]
    return baseline_of(refitted, labels.shape[1:])


def _cost(excerpt: Excerpt, lags: Lags, steps: Rows, X: Floats, learn: Learner) -> Cost:
    labels = excerpt.series[steps, : excerpt.outputs]
    folds = contiguous_folds(len(steps), FOLDS)
    one_step, free_run = [], []
    for fold in np.unique(folds):
        held_out = folds == fold
        baseline = learn(X[~held_out], labels[~held_out])
        model = NSM(X[:1], baseline(X[:1]), 0, shrink=0, baseline=baseline)  # the baseline alone
        one_step.append(_mean_square(model.predict(X[held_out]) - labels[held_out]))
        runs = _free_runs(model, excerpt, lags, steps[held_out])
        free_run.append(_mean_square(runs - labels[held_out]))
    squares = np.array([one_step, free_run]) + EXACT  # (2, folds, outputs)
    shares = np.array([1 - FREE_RUN_SHARE, FREE_RUN_SHARE])
    total = shares @ np.log(squares.mean(axis=1)).mean(axis=1)
    return Cost(float(total), shares @ np.log(squares).mean(axis=2))


def _free_runs(model: NSM, excerpt: Excerpt, lags: Lags, steps: Rows) -> Floats:
    """Return the outputs at some steps, from a run through each unbroken series of them."""
    engine, runs = parts_of(model).engine, []
    for run in np.split(steps, np.flatnonzero(np.diff(steps) > 1) + 1):
        series = excerpt.series[run[0] - lags.depth : run[-1] + 1].copy()
        series[engine.free_run(series, lags.taps, lags.depth) :] = np.inf
        runs.append(series[lags.depth :, : excerpt.outputs])
    return np.vstack(runs)


def _mean_square(errors: Floats) -> Floats:
    return np.mean(np.minimum(np.abs(errors), LOST) ** 2, axis=0)
