"""The *lean* search, for a caller who wants no bounds: only what the prediction needs.

The prediction needs its own channel unless its shrink is 0. It needs the bounds' channel only to
hold a shrunk value back. That channel starts from a *seed*, a winner at no distance whose bound is
just too wide to hold anything back, so that the search passes over every sample that could not.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nsmfast._base.arrays import Floats
from nsmfast.export._description import Description
from nsmfast.export.c._reals import UNDERFLOW, Real

SLACK = 64  # roundings, by which a seed stays clear of any sample that matters


class Lean(NamedTuple):
    """What the runtime needs for a lean search."""

    tables: dict[str, Floats]
    constants: dict[str, bool | int | float | str]


def lay_out_lean(model: Description, cones: Floats, real: Real, capped: bool) -> Lean:
    """Return the seeds, and the range of channels that a lean search keeps."""
    metrics, shrink = len(model.matrices), model.rules.shrink
    channels, columns = len(cones) // metrics, model.outputs // metrics
    top = cones[:, -1].reshape(metrics, channels, 1)
    labels, distances = -top * np.ones(2), np.zeros((metrics, channels, 2))  # nothing beats these
    needed = np.zeros((metrics, channels), bool)

    def by_metric(values: NDArray[Any]) -> NDArray[Any]:
        return values.reshape(metrics, columns, *values.shape[1:])

    cutoffs, clips = _cutoffs(model, real)
    shrunk, last = by_metric(shrink < 1), np.s_[:, -columns:]
    labels[last][shrunk] = np.clip(by_metric(cutoffs), -top[last], top[last])[shrunk]
    needed[last] = shrunk & by_metric(clips)

    whole, first = by_metric(shrink > 0), np.s_[:, :columns]
    labels[first][whole], distances[first][whole] = top[first][whole], real.beyond
    needed[first] |= whole

    kept = np.flatnonzero(needed.any(axis=0))
    # Under a cap, a search that skipped anything would get further, and might predict otherwise.
    if (distances > 0).all() or (capped and kept.size):
        return Lean({}, {"LEAN": False, "LEAN_FIRST": 0, "LEAN_END": channels})
    start, end = (int(kept[0]), int(kept[-1]) + 1) if kept.size else (0, 0)
    seeds = np.column_stack([real.up(labels).ravel(), distances.ravel()])
    return Lean({"seeds": seeds}, {"LEAN": True, "LEAN_FIRST": start, "LEAN_END": end})


def _cutoffs(model: Description, real: Real) -> tuple[Floats, Floats]:
    """Return the labels of the ceiling's and the floor's seeds, (k, 2), and which outputs clip."""
    noise, shrink = real.finite(model.rules.bound_noise)[:, None], model.rules.shrink[:, None]
    highest = np.column_stack([model.residuals.max(axis=0), -model.residuals.min(axis=0)])
    held = shrink * np.maximum(highest, 0)  # the furthest that a shrunk value goes, either way
    if not model.checked:  # a floor may then raise it above a ceiling, which has the last word
        held[:, 0] = np.maximum(held[:, 0], highest[:, 0] - noise[:, 0])
    size = np.abs(highest).max(axis=1, keepdims=True) + noise
    slack = SLACK * float(np.finfo(real.dtype).eps) * size + UNDERFLOW * real.widened
    rounding = np.where(held > 0, slack, 0)
    clips = (held + rounding + highest[:, ::-1] > noise).any(axis=1)
    return held - noise + slack, clips
