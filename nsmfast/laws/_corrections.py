"""Picks the samples that mend the trend's worst errors, if any are worth their flash."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nsmfast._base.arrays import Floats

REACHES = 0.02, 0.05, 0.12, 0.3, 0.8  # of the worst error's cone, in the box's coordinates
SHRINKS = 0.0, 0.6, 1.0
POWER = 6  # of the errors' norm: near the largest error, but steadier
# Samples make a call slower and the band wider. So they must cut the error by this factor, and
# by a little more for each doubling.
FIRST_PRICE, DOUBLING_PRICE = 1.4, 1.02
MOST_ROWS = 4000  # of those to pick from, and of those that judge


class Corrections(NamedTuple):
    """Rows to keep as samples, with constants in the box's coordinates and the outputs' units."""

    rows: list[int]
    lipschitz: float
    shrink: float


def corrections(
    places: Floats, residuals: Floats, is_uniform: Floats, is_pinned: bool, most: int
) -> Corrections | None:
    """Tune L, the shrink and the number of samples on rows that none is picked from."""
    sizes = np.abs(residuals).max(axis=1)
    held = np.flatnonzero(is_uniform)[1::2][:MOST_ROWS]
    others = np.setdiff1d(np.arange(len(places)), held)
    worst = others[np.argsort(-sizes[others], kind="stable")[: MOST_ROWS // 2]]
    # Ordinary rows show where a sample does harm. An equilibrium stays the first.
    offered = np.union1d(worst, others[: MOST_ROWS // 2])
    if most < 2 or len(held) == 0 or sizes.max() == 0:
        return None
    rows = np.r_[offered, held]
    best, to_beat = None, _norm(residuals[held]) / FIRST_PRICE
    for reach, shrink in itertools.product(REACHES, SHRINKS):
        lipschitz, picked = float(sizes.max()) / reach, []
        picks = _picks(places[rows], residuals[rows], len(offered), is_pinned, lipschitz, shrink)
        for pick, errors in itertools.islice(picks, most):
            picked.append(int(rows[pick]))
            score = _norm(errors[len(offered) :]) * DOUBLING_PRICE ** math.log2(len(picked))
            if score < to_beat:
                best, to_beat = Corrections(picked.copy(), lipschitz, shrink), score
    return best


def _norm(errors: Floats) -> float:
    return float(np.mean((errors * errors) ** (POWER // 2)) ** (1 / POWER))


def _picks(
    places: Floats, residuals: Floats, offered: int, is_pinned: bool, slope: float, shrink: float
) -> Iterator[tuple[int, Floats]]:
    """Yield the worst offered row that the slope allows, and the errors once it is a sample."""
    columns = places.T.copy()
    floor, ceiling = np.full_like(residuals, -np.inf), np.full_like(residuals, np.inf)
    pick = 0 if is_pinned else int(np.abs(residuals[:offered]).max(axis=1).argmax())
    while True:
        rises = slope * np.sqrt(np.sum((columns - columns[:, [pick]]) ** 2, axis=0))[:, np.newaxis]
        floor = np.maximum(floor, residuals[pick] - rises)
        ceiling = np.minimum(ceiling, residuals[pick] + rises)
        errors = residuals - np.clip(shrink * (floor + ceiling) / 2, floor, ceiling)
        yield pick, errors
        is_allowed = np.all((floor < residuals) & (residuals < ceiling), axis=1)
        gains = np.where(is_allowed, np.abs(errors).max(axis=1), 0)[:offered]
        pick = int(gains.argmax())
        if gains[pick] == 0:
            return
