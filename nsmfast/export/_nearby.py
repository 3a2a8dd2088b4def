"""Chooses the few samples that shape a model's band near a point."""

import numpy as np

from nsmfast._base.arrays import Floats, Rows
from nsmfast._engine import WINNER_FIELDS
from nsmfast._model import Output, Parts

NEIGHBOURS = 2  # are candidates, for each sample to choose
PROBES = 8  # the winners half way to this many neighbours are candidates too


def sides(count: int) -> tuple[slice, slice]:
    """Return which chosen samples serve the floor, and which the ceiling. One may do both."""
    return slice(0, (count + 1) // 2), slice(count // 2, count)


def samples_near(parts: Parts, output: Output, points: Floats, count: int) -> tuple[Floats, ...]:
    """Return coordinates, (n, count, r), residuals and distances, (n, count), for n points.

    Each side gets the samples whose cones come closest to its envelope at the point, so first of
    all those that set it. They repeat if there are too few.
    """
    samples, geometry = parts.samples, parts.geometry
    rows = np.sort(_candidates(parts, output.metric, points, count), axis=1)
    places = geometry.coordinates(samples.X[rows.ravel()], output.metric)
    places, residuals = places.reshape(*rows.shape, -1), output.residuals[rows]
    gaps = places - geometry.coordinates(points, output.metric)[:, np.newaxis]
    distances = geometry.lengths(gaps.reshape(rows.size, -1)).reshape(rows.shape)
    slopes = np.reshape([output.rule.lipschitz, output.rule.bound_lipschitz], (2, 1, 1))
    each, chosen = np.arange(len(points))[:, np.newaxis], np.empty((len(points), count), np.int64)
    is_repeat = np.diff(rows, axis=1, prepend=-1) == 0
    distinct = (~is_repeat).sum(axis=1, keepdims=True)
    for sign, side in zip((-1, 1), sides(count), strict=True):
        keys = slopes * distances + sign * residuals
        behind = (keys - keys.min(axis=2, keepdims=True)).min(axis=0)
        order = np.argsort(np.where(is_repeat, np.inf, behind), axis=1, kind="stable")
        chosen[:, side] = order[each, np.arange(len(range(count)[side])) % distinct]
    return places[each, chosen], residuals[each, chosen], distances[each, chosen]


def _candidates(parts: Parts, metric: int, points: Floats, count: int) -> Rows:
    """Return the winners at and around each point, which may lie far off, and its neighbours."""
    wanted = min(NEIGHBOURS * count, parts.samples.size)
    _, neighbours = parts.engine.neighbours(points, metric, wanted)
    centres = points[:, np.newaxis]
    probes = np.hstack([centres, (centres + parts.samples.X[neighbours[:, :PROBES]]) / 2])
    table = parts.engine.winners(probes.reshape(-1, points.shape[1]), 1, None).table
    winners = table[:, metric, :, WINNER_FIELDS.index("row")].astype(np.int64)
    return np.hstack([winners.reshape(len(points), -1), neighbours])
