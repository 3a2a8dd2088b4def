"""Chooses the few samples that shape a model's band near a point."""

import numpy as np

from nsmfast._base.arrays import Floats, Rows
from nsmfast._engine import WINNER_FIELDS
from nsmfast._model import Output, Parts

NEIGHBOURS = 2  # are candidates, for each sample to choose
PROBES = 8  # the winners half way to this many neighbours are candidates too


def samples_near(parts: Parts, output: Output, points: Floats, count: int) -> tuple[Floats, Floats]:
    """Return coordinates, (n, count, r), and residuals, (n, count), for each of n points.

    The samples that set the prediction and the bounds at a point come first. The others are those
    whose cones come closest to the envelopes there. They repeat if there are too few.
    """
    samples, geometry = parts.samples, parts.geometry
    winners, others = _candidates(parts, output.metric, points, count)
    rows = np.sort(np.hstack([winners, others]), axis=1)
    places = geometry.coordinates(samples.X[rows.ravel()], output.metric)
    places, residuals = places.reshape(*rows.shape, -1), output.residuals[rows]
    gaps = places - geometry.coordinates(points, output.metric)[:, np.newaxis]
    distances = geometry.lengths(gaps.reshape(rows.size, -1)).reshape(rows.shape)
    slopes = np.reshape([output.rule.lipschitz, output.rule.bound_lipschitz], (2, 1, 1))
    keys = np.concatenate([slopes * distances + residuals, slopes * distances - residuals])
    behind = (keys - keys.min(axis=2, keepdims=True)).min(axis=0)
    behind[:, 1:][rows[:, 1:] == rows[:, :-1]] = np.inf
    distinct = np.isfinite(behind).sum(axis=1, keepdims=True)
    each = np.arange(len(points))[:, np.newaxis]
    chosen = np.argsort(behind, axis=1, kind="stable")[each, np.arange(count) % distinct]
    return places[each, chosen], residuals[each, chosen]


def _candidates(parts: Parts, metric: int, points: Floats, count: int) -> tuple[Rows, Rows]:
    """Return the winners at and around each point, which may lie far off, and its neighbours."""
    shape = len(points), min(NEIGHBOURS * count, parts.samples.size)
    distances, neighbours = np.empty(shape), np.empty(shape, np.int64)
    parts.engine.fill_neighbours(points, metric, distances, neighbours, 1, None)
    centres = points[:, np.newaxis]
    probes = np.hstack([centres, (centres + parts.samples.X[neighbours[:, :PROBES]]) / 2])
    table = parts.engine.winners(probes.reshape(-1, points.shape[1]), 1, None).table
    winners = table[:, metric, :, WINNER_FIELDS.index("row")].astype(np.int64)
    return winners.reshape(len(points), -1), neighbours
