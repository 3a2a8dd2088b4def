"""Measures a fit on rows that its models have not seen, and sets the margin by that."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nsmfast._base.arrays import Floats
from nsmfast._model import NSM, least_squares, parts_of, standardised
from nsmfast.fitting._choices import USUAL_MARGIN, Choice, Chooser, Data, Rows

PARTS = 5
RETUNED_UP_TO = 4000  # rows; with more, a few dozen tuned numbers cannot flatter the error
MOST_JUDGED = 10_000  # rows of each part
MARGINS = (USUAL_MARGIN, 2.0, 3.0, 5.0)
WANTED_COVERAGE = 0.99
MEASURES = ("error", "linear_error", "nearest_error", "plateau_share", "coverage", "width")


@dataclass(frozen=True)
class Assessment:
    """The margin, and each of MEASURES, for every output."""

    margin: Floats
    measures: dict[str, Floats]


def split(folds: Rows, shuffle: bool) -> Rows:
    """Return a part for each row. A fold is never split."""
    names, rank = np.unique(folds, return_inverse=True)
    if shuffle:
        rank = np.random.default_rng(0).permutation(len(names))[rank]
    return rank * min(PARTS, len(names)) // len(names)


def assess(data: Data, parts: Rows, chooser: Chooser, choices: list[Choice]) -> Assessment:
    """Fit without each part in turn, and measure on that part."""
    given, outputs = chooser.given, len(choices)
    margins = [np.full(outputs, margin) for margin in MARGINS]
    if "margin" not in chooser.free:
        margins = [parts_of(given).settings.margin]
    if parts.max() == 0:
        return Assessment(margins[0], dict.fromkeys(MEASURES, np.full(outputs, np.nan)))
    errors, flat, bands = [], [], []
    for part in range(parts.max() + 1):
        train, test = data[parts != part], data[parts == part]
        test = test[:: -(-len(test.X) // MOST_JUDGED)]
        model = chooser.model(
            train, chooser.choose(train) if len(data.X) <= RETUNED_UP_TO else choices
        )
        result = model.evaluate(test.X, progress=False)
        guesses = [result.prediction, *_simpler_predictions(train, test.X)]
        errors.append([np.reshape(guess - test.y, test.labels.shape) for guess in guesses])
        flat.append(result.plateau.reshape(test.labels.shape))
        bands.append([_band(model.replace(margin=margin), test) for margin in margins])
        chooser.tick()
    coverage, width = np.concatenate(bands, axis=2).mean(axis=2).swapaxes(0, 1)
    enough = coverage >= np.minimum(WANTED_COVERAGE, coverage[-1])
    chosen = enough.argmax(axis=0), np.arange(outputs)
    joined: Floats = np.concatenate(errors, axis=1)
    root_mean_squares = np.hypot.reduce(joined, axis=1) / np.sqrt(joined.shape[1])
    values = (
        *root_mean_squares,
        np.concatenate(flat).mean(axis=0),
        coverage[chosen],
        width[chosen],
    )
    return Assessment(np.array(margins)[chosen], dict(zip(MEASURES, values, strict=True)))


def _band(model: NSM, test: Data) -> list[Any]:
    floor, ceiling = np.reshape(
        model.bounds(test.X, measurement=True, progress=False), (2, *test.labels.shape)
    )
    return [(floor <= test.labels) & (test.labels <= ceiling), ceiling - floor]


def _simpler_predictions(train: Data, Q: Floats) -> list[Floats]:
    """Return what least squares predicts, and the nearest neighbour among standardised inputs."""
    peers = NSM(
        train.X,
        train.y,
        np.inf,
        weights=standardised(train.X)[1],
        baseline=least_squares(train.X, train.y),
        check=False,
        progress=False,
    )
    linear = parts_of(peers).geometry.baselines(Q).reshape(len(Q), *train.y.shape[1:])
    return [linear, peers.predict_knn(Q, progress=False)]
