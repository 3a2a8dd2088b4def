"""The rows that a fit works on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from nsmfast._base.arrays import Floats, Mask, Rows
from nsmfast._model import NSM


class Pattern(Enum):
    """How the rows cover the inputs."""

    SCATTERED = auto()  # new rows lie as far from the samples as held-out rows do
    LOG = auto()  # it keeps moving on, so new rows may lie further
    GRID = auto()  # evenly spaced, so new rows lie nearer


@dataclass(frozen=True)
class Data:
    """Samples, with three numbers for each.

    Attributes
    ----------
    folds
        The tuning predicts a row without the rows of its fold.
    measurements
        Differ within a fold only where the fold is one setting, measured several times.
    rows
        The place among all the rows that were passed.
    """

    X: Floats
    y: Floats
    folds: Rows
    measurements: Rows
    rows: Rows

    def __len__(self) -> int:
        return len(self.X)

    def __getitem__(self, rows: Any) -> "Data":
        return Data(
            self.X[rows], self.y[rows], self.folds[rows], self.measurements[rows], self.rows[rows]
        )

    @property
    def labels(self) -> Floats:
        """Always (N, k)."""
        return self.y.reshape(len(self.y), -1)


class StandIn(NamedTuple):
    """A model that does without a fold: it never saw those rows, or holds out this span of them."""

    model: NSM
    held_out: Rows | None


StandIns = Callable[[Mask], StandIn]  # gives one for the mask of each fold


class Judge(Protocol):
    """Tries models on more than single rows."""

    def cost(self, data: Data, stand_ins: StandIns) -> float:
        """Return a logarithm of squared errors."""

    def error(self, data: Data, stand_ins: StandIns) -> Floats:
        """Return the root mean square error of each output."""

    def run_widths(self, data: Data, portions: Rows, models: Sequence[NSM]) -> Floats:
        """Return that array of a `Calibration`, given a model without each portion."""


def without_own_portion(models: Sequence[NSM], portions: Rows) -> StandIns:
    """Return the stand-ins for a judge, given a model without each portion, in their order."""
    rank = np.unique(portions, return_inverse=True)[1]
    return lambda rows: StandIn(models[rank[rows][0]], None)


def nearest(points: Floats, queries: Floats, count: int) -> tuple[Floats, Rows]:
    """Return the distances and the rows of the points that are nearest to each query."""
    index = NSM(points, np.zeros(len(points)), np.inf, check=False, progress=False)
    return index.neighbors(queries, min(count, len(points)), progress=False)


def shuffled(count: int) -> Rows:
    """Return the rows in an order that is random, and the same every time."""
    return np.random.default_rng(0).permutation(count)


def first_equal_row(table: NDArray[Any]) -> Rows:
    """Return, for each row, the first that equals it."""
    _, first, group = np.unique(table, return_index=True, return_inverse=True, axis=0)
    return first[group.ravel()]
