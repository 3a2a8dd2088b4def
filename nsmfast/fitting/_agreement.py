"""Tells rare structure from mistakes: mistakes strike anywhere, and structure keeps to a region."""

import math
from collections.abc import Iterator

import numpy as np

from nsmfast._base.arrays import Floats, Mask
from nsmfast.fitting._data import nearest, shuffled

NEIGHBOURS, MOST_INPUTS = 2, 3
LIKE_SIZE = 0.2  # a neighbour backs a row if it deviates the same way, by at least this share
CHANCE = 0.01  # that mistakes at random rows are taken for structure, in one kind of view
LINKS_PER_ROW = 0.7 * NEIGHBOURS  # fewer than NEIGHBOURS, as over half of all links are mutual


def backed_rows(points: Floats, deviations: Floats, rare: Mask) -> Mask:
    """Return the rare rows that have another like them next door, if that cannot be chance.

    An end stop depends on one input, and its rows lie far apart in the others. So neighbours are
    sought among all coordinates, and also in views of a few.
    """
    backed = np.zeros(len(points), bool)
    if np.count_nonzero(rare) < 2:
        return backed
    order = shuffled(len(points))  # or ties would make neighbours of the first rows
    sizes = np.where(rare, deviations, 0)[order]
    pairs = math.comb(np.count_nonzero(rare), 2)
    expected = pairs * 2 * LINKS_PER_ROW / len(points)
    for links, rows, views in _views(points[order], sizes):
        # λⁿ/n! bounds the chance that a Poisson count reaches n.
        log_chance = links * math.log(expected) - math.lgamma(links + 1)
        if log_chance + math.log(views) < math.log(CHANCE):
            backed[order] |= rows
    return backed


def _views(points: Floats, sizes: Floats) -> Iterator[tuple[int, Mask, int]]:
    """Yield the links and backed rows of some views, and how many views each was the best of."""
    yield *_links(points, sizes), 1
    inputs = points.shape[1]
    chosen: list[int] = []
    while len(chosen) < min(MOST_INPUTS, inputs - 1):
        others = [column for column in range(inputs) if column not in chosen]
        found = {column: _links(points[:, [*chosen, column]], sizes) for column in others}
        counts = [links for links, _ in found.values()]
        chosen.append(others[int(np.argmax(counts))])
        yield *found[chosen[-1]], math.comb(inputs, len(chosen))


def _links(points: Floats, sizes: Floats) -> tuple[int, Mask]:
    """Return the number of neighbouring pairs in which one backs the other, and the backed rows."""
    rare = np.flatnonzero(sizes)
    neighbours = nearest(points, points[rare], NEIGHBOURS + 1)[1]
    own = np.broadcast_to(rare[:, np.newaxis], neighbours.shape)
    backs = sizes[neighbours] * np.sign(sizes[own]) >= LIKE_SIZE * np.abs(sizes[own])
    backs &= neighbours != own
    pairs = np.sort(np.c_[own[backs], neighbours[backs]], axis=1)
    return len(np.unique(pairs, axis=0)), np.isin(np.arange(len(points)), own[backs])
