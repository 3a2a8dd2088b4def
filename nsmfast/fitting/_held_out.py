"""Models that have each not seen one portion of the rows."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nsmfast._base.arrays import Floats, Mask, Rows
from nsmfast._model import NSM, least_squares, parts_of, standardised
from nsmfast.fitting._data import Data

Builder = Callable[[Data], NSM]


class Portion(NamedTuple):
    """Some rows, and a model of the kept rows among the others."""

    rows: Mask
    model: NSM


Split = list[Portion]  # each row is in one portion


def can_hold_out(portions: Rows, kept: Mask) -> bool:
    """Whether there are rows to learn from, whichever portion is held out."""
    return len(np.unique(portions[kept])) > 1


def hold_out(data: Data, portions: Rows, kept: Mask, build: Builder) -> Split:
    """Build a model without each portion."""
    masks = (portions == portion for portion in np.unique(portions))
    return [Portion(rows, build(data[kept & ~rows])) for rows in masks]


def plateaus(data: Data, split: Split) -> Mask:
    """Return whether each held-out prediction comes from one sample, (N, k)."""
    found = np.empty(data.y.shape, bool)
    for rows, model in split:
        found[rows] = model.evaluate(data.X[rows], progress=False).plateau
    return found.reshape(data.labels.shape)


def simpler_errors(data: Data, split: Split) -> tuple[Floats, Floats]:
    """Return the errors of least squares, and of the nearest neighbour in standardised inputs."""
    linear, nearest = np.empty((2, *data.labels.shape))
    for rows, model in split:
        X, labels = model.X, model.y.reshape(len(model.X), -1)
        peers = NSM(
            X,
            labels,
            np.inf,
            weights=standardised(X)[1],
            baseline=least_squares(X, labels),
            check=False,
            progress=False,
        )
        linear[rows] = parts_of(peers).geometry.baselines(data.X[rows])
        nearest[rows] = peers.predict_knn(data.X[rows], progress=False)
    return linear - data.labels, nearest - data.labels
