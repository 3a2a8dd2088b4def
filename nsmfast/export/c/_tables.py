"""A model as the tables that runtime/nsm.c reads, still in float64."""

import math
from dataclasses import dataclass

import numpy as np

from nsmfast._base.arrays import Floats
from nsmfast._model import NSM, parts_of

LEAF = 12  # the most samples in a leaf


@dataclass(frozen=True)
class Frame:
    """Where the exported model measures: ``matrices @ (x - origin)``, scaled to about ±1.

    Squares then stay in range, whatever the units. The scale is a power of two, so it is exact.
    """

    matrices: Floats  # (metrics, width, d)
    points: Floats  # (metrics, N, width)
    slopes: Floats  # (2, k): of the prediction and of the bounds, in this frame
    centred: bool  # whether distances are taken about the origin
    mixed: bool  # whether the matrices are more than diagonal

    @classmethod
    def of(cls, model: NSM, always_centred: bool) -> "Frame":
        """Return the frame of a model. Python centres only what it weights, and ties show that."""
        geometry, settings = parts_of(model).geometry, parts_of(model).settings
        metrics = range(len(geometry.columns))
        points = np.array([geometry.coordinates(model.X, metric) for metric in metrics])
        if geometry.weights is None and always_centred:
            points = points - geometry.origin
        sizes = np.ldexp(1.0, np.frexp(np.abs(points).max(axis=(1, 2)))[1]).clip(1e-280)
        stretch = np.resize(sizes, geometry.outputs) ** geometry.exponent
        with np.errstate(over="ignore"):
            slopes = stretch * [settings.lipschitz, settings.bound_lipschitz]
        sizes = sizes.reshape(-1, 1, 1)
        matrices = np.array([geometry.matrix(metric) for metric in metrics]) / sizes
        centred = always_centred or geometry.weights is not None
        return cls(matrices, points / sizes, slopes, centred, np.ndim(model.weights) > 1)


def tree_depth(size: int) -> int:
    """Return how often the samples are halved."""
    return max(1, math.ceil(math.log2(size / LEAF))) if size > 1 else 0


def arranged(points: Floats, labels: Floats, depth: int) -> tuple[Floats, Floats]:
    """Return one metric's samples, (N, width + columns), and its nodes, a row each."""
    # Shuffled, a scan meets only about ln N new winners, where a sorted grid would bring hundreds.
    rows = np.random.default_rng(0).permutation(len(points))
    leaves = np.arange(2**depth + 1)
    edges = leaves * (len(rows) >> depth) + np.minimum(leaves, len(rows) % 2**depth)
    levels = []
    for level in range(depth + 1):
        starts = edges[:: 2 ** (depth - level)]
        values = np.c_[labels, points][rows]
        low, high = (end.reduceat(values, starts[:-1]) for end in (np.minimum, np.maximum))
        levels.append(np.stack([low, high], axis=-1).reshape(len(low), -1))
        if level < depth:
            node = np.repeat(np.arange(len(low)), np.diff(starts))
            widest = (high - low)[:, labels.shape[1] :].argmax(axis=1)
            rows = rows[np.lexsort((points[rows, widest[node]], node))]
    nodes = np.vstack(levels)
    return np.c_[points, labels][rows], nodes if depth else nodes[:, : 2 * labels.shape[1]]
