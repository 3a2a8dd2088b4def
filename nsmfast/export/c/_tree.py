"""Orders the samples as the runtime's complete binary tree. A scan is a tree of depth 0."""

import math
from typing import NamedTuple

import numpy as np

from nsmfast._base.arrays import Floats

LEAF = 12  # the most samples in a leaf


class Tree(NamedTuple):
    """One metric's samples and nodes, a row each."""

    samples: Floats  # the coordinates, then the labels
    nodes: Floats  # the low and high end of each label, then of each coordinate


def tree_depth(size: int) -> int:
    """Return how often the samples are halved."""
    return max(1, math.ceil(math.log2(size / LEAF))) if size > 1 else 0


def build_tree(points: Floats, labels: Floats, depth: int) -> Tree:
    """Halve the samples along their widest coordinate, a level at a time."""
    size, columns = labels.shape
    # Shuffled, a scan meets only about ln N new winners, where a sorted grid would bring hundreds.
    rows = np.random.default_rng(0).permutation(size)
    leaves = np.arange(2**depth + 1)
    per_leaf, longer_leaves = divmod(size, 2**depth)
    leaf_edges = leaves * per_leaf + np.minimum(leaves, longer_leaves)
    # A scan's one node needs no box.
    values = np.hstack([labels, points]) if depth else labels
    levels = []
    for level in range(depth + 1):
        edges = leaf_edges[:: 2 ** (depth - level)]
        low = np.minimum.reduceat(values[rows], edges[:-1])
        high = np.maximum.reduceat(values[rows], edges[:-1])
        levels.append(np.stack([low, high], axis=-1).reshape(len(low), -1))
        if level < depth:
            node = np.repeat(np.arange(len(low)), np.diff(edges))
            widest = (high - low)[:, columns:].argmax(axis=1)
            rows = rows[np.lexsort((points[rows, widest[node]], node))]
    return Tree(np.hstack([points, labels])[rows], np.vstack(levels))
