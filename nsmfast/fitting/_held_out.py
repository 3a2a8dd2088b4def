"""Predicts every row with a model that has not seen its portion."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from nsmfast._base.arrays import Floats, Mask, Rows
from nsmfast._model import NSM, least_squares, parts_of, standardised
from nsmfast.fitting._data import Data

Builder = Callable[[Data], NSM]


@dataclass(frozen=True)
class HeldOut:
    """What became of each row while it was held out. Errors and `on_plateau` are (N, k).

    `inside` and `widths` describe the measurement band at each margin, and are (margins, N, k).
    """

    errors: Floats
    linear_errors: Floats
    nearest_errors: Floats
    on_plateau: Mask
    inside: Mask
    widths: Floats


def can_hold_out(portions: Rows, kept: Mask) -> bool:
    """Whether there are rows to learn from, whichever portion is held out."""
    return len(np.unique(portions[kept])) > 1


def hold_out(
    data: Data, portions: Rows, kept: Mask, build: Builder, margins: Sequence[ArrayLike]
) -> HeldOut:
    """Build a model of the kept rows outside each portion, and try it on that whole portion."""
    shape = data.labels.shape
    errors, linear, nearest = np.empty((3, *shape))
    floors, ceilings = np.empty((2, len(margins), *shape))
    on_plateau = np.empty(shape, bool)
    for train, test in _splits(data, portions, kept):
        model, Q, labels = build(train), data.X[test], data.labels[test]
        result = model.evaluate(Q, progress=False)
        errors[test] = result.prediction.reshape(labels.shape) - labels
        on_plateau[test] = result.plateau.reshape(labels.shape)
        linear[test], nearest[test] = _simpler_predictions(train, Q) - labels
        for at, margin in enumerate(margins):
            band = model.replace(margin=margin).bounds(Q, measurement=True, progress=False)
            floors[at, test], ceilings[at, test] = np.reshape(band, (2, *labels.shape))
    inside = (floors <= data.labels) & (data.labels <= ceilings)
    return HeldOut(errors, linear, nearest, on_plateau, inside, ceilings - floors)


def held_out_errors(data: Data, portions: Rows, kept: Mask, build: Builder) -> Floats:
    """Return only the errors of `hold_out`."""
    predictions = np.empty(data.y.shape)
    for train, test in _splits(data, portions, kept):
        predictions[test] = build(train).predict(data.X[test], progress=False)
    return predictions.reshape(data.labels.shape) - data.labels


def _splits(data: Data, portions: Rows, kept: Mask) -> Iterator[tuple[Data, Mask]]:
    for portion in np.unique(portions):
        yield data[kept & (portions != portion)], portions == portion


def _simpler_predictions(train: Data, Q: Floats) -> Floats:
    """Return what least squares predicts, and the nearest neighbour among standardised inputs."""
    peers = NSM(
        train.X,
        train.labels,
        np.inf,
        weights=standardised(train.X)[1],
        baseline=least_squares(train.X, train.labels),
        check=False,
        progress=False,
    )
    return np.array([parts_of(peers).geometry.baselines(Q), peers.predict_knn(Q, progress=False)])
