"""The inputs on which an export is tried."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from nsmfast._base.arrays import Floats
from nsmfast._base.points import as_queries
from nsmfast.dynamics import Lags
from nsmfast.export._description import Description
from nsmfast.export.c._program import Call, Kind
from nsmfast.export.c._reals import Real

EACH = 200  # points of each sort
STEPS = 50  # predictions of a NARX, after its lags are filled
BAD = (np.nan, np.inf, -np.inf)


def usual_points(model: Description) -> Floats:
    """Return samples, points beside and between them, corners, and points outside their box."""
    random = np.random.default_rng(0)
    low, high = model.X.min(axis=0), model.X.max(axis=0)
    shape, span = (EACH, model.inputs), high - low
    samples = random.permutation(model.X)[:EACH]
    boxes = [(low, high)] if model.domain is None else [(low, high), tuple(model.domain.T)]
    corners = [np.where(random.random(shape) < 0.5, *ends) for ends in boxes]
    return np.vstack(
        [
            samples,
            samples + 1e-4 * span * random.normal(size=samples.shape),
            random.uniform(low, high, (2 * EACH, model.inputs)),
            random.uniform(low - 2 * span, high + 2 * span, shape),
            *(np.unique(np.where(np.isfinite(each), each, low), axis=0) for each in corners),
        ]
    )


def given_points(points: ArrayLike, model: Description, largest_input: float) -> Floats:
    """Return a checked copy of a user's own points."""
    Q, _ = as_queries(points, model.inputs, model.input_names, largest_input, "points")
    if not len(Q):
        raise ValueError("points is empty; give at least one, or leave it out")
    return Q.astype(np.float64, "C")


def bad_points(model: Description, largest_input: float) -> Floats:
    """Return a sample with each sort of bad number in each place."""
    places = np.eye(model.inputs, dtype=bool)
    return np.vstack([np.where(places, bad, model.X[0]) for bad in (*BAD, 2 * largest_input)])


@dataclass(frozen=True)
class Walk:
    """Calls that take a NARX along a record, and what they must give."""

    calls: list[Call]
    statuses: list[int]
    rows: Floats  # of the predictions that succeed, in order


def walk(model: Description, lags: Lags, real: Real) -> Walk:
    """Return two passes over a random record, with a reset before each and bad steps within."""
    random, signals = np.random.default_rng(0), lags.taps[:, 1]
    series = np.zeros((lags.depth + STEPS, lags.outputs.width + lags.inputs.width))
    series[:, signals] = real.nearest(random.choice(model.X, len(series)))
    expected: list[tuple[Kind, Floats, int]] = [(Kind.RESET, series[0], 0)]
    for time, step in enumerate(series):
        if time >= lags.depth:
            lag, signal = lags.taps[time % len(signals)]
            spoiled = step.copy()
            spoiled[signal] = random.choice(BAD)
            expected.append((Kind.PUSH, spoiled, 1))
            if lag == 0:
                expected.append((Kind.PREDICT, spoiled, 1))
        expected += [(Kind.PREDICT, step, 2 if time < lags.depth else 0), (Kind.PUSH, step, 0)]
    calls = [(kind, numbers) for kind, numbers, _ in expected]
    statuses = [status for *_, status in expected]
    return Walk(2 * calls, 2 * statuses, np.tile(lags.rows(series), (2, 1)))
