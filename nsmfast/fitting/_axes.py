"""The inputs without units, offsets, or directions that hold only rounding."""

import math

import numpy as np

from nsmfast._base.arrays import Floats, Rows
from nsmfast._model import standardised

FAINT, SIGNIFICANT = 1e-3, 4  # a share of the widest direction, and standard errors


class Axes:
    """Standardised inputs, for labels of about unit size.

    Attributes
    ----------
    columns : (N, d)
        ``(X - centre) * factors @ projection``.
    centre, factors : (d,)
    projection : (d, d)
        Removes the faint directions that the labels do not depend on.
    resolution : float
        The share of the spread below which a direction is only rounding.
    basis : (N, rank)
        Orthonormal, and spans the columns.
    """

    def __init__(self, X: Floats, labels: Floats) -> None:
        self.columns, self.factors, self.resolution = standardised(X)
        self.centre, self._labels = X.mean(axis=0), labels
        left, sizes, axes = np.linalg.svd(self.columns, full_matrices=False)
        rank = int(np.count_nonzero(sizes > self.resolution * sizes[0]))
        self.projection = np.eye(X.shape[1])
        if (useful := _useful_rank(left[:, :rank], sizes, labels)) < rank:
            rank, self.projection = useful, axes[:useful].T @ axes[:useful]
            self.columns, sizes[rank:] = self.columns @ self.projection, 0
        self.basis, self._sizes, self._axes = left[:, :rank], sizes / math.sqrt(len(X)), axes

    @property
    def rank(self) -> int:
        """How many directions are left."""
        return self.basis.shape[1]

    @property
    def correlation(self) -> float:
        """The widest direction's spread over the narrowest's."""
        return float(self._sizes[0] / self._sizes[self.rank - 1])

    @property
    def innovations(self) -> Floats:
        """Weights for the columns, whose row j is what input j adds to those before it."""
        return _innovations(self._sizes[:, np.newaxis] * self._axes, self.resolution)

    @property
    def principal(self) -> Floats:
        """Weights for the columns that give uncorrelated ones of unit variance, (rank, d)."""
        return self._axes[: self.rank] / self._sizes[: self.rank, np.newaxis]

    def most_telling(self, count: int) -> Rows:
        """Return the columns whose values or sizes go most with the labels' values or sizes."""
        centred = self._labels - self._labels.mean()
        of_labels, of_columns = (
            standardised(np.c_[values, np.abs(values)])[0] for values in (centred, self.columns)
        )
        strengths = np.abs(of_labels.T @ of_columns).reshape(4, -1).max(axis=0)
        return np.sort(np.argsort(-strengths, kind="stable")[:count])

    def for_inputs(self, weights: Floats) -> Floats:
        """Return weights for the columns as weights for the inputs themselves."""
        return weights @ self.projection * self.factors


def _useful_rank(basis: Floats, sizes: Floats, labels: Floats) -> int:
    """Return the rank without the faintest directions, unless the labels depend on them.

    A column that repeats others but for its logged digits leaves such a direction. A gain fitted to
    it would be huge, and would amplify any other rounding of the inputs.
    """
    rank, errors = basis.shape[1], labels - labels.mean() - basis @ (basis.T @ labels)
    least = SIGNIFICANT * np.linalg.norm(errors) / math.sqrt(max(len(labels) - rank - 1, 1))
    while rank and sizes[rank - 1] < FAINT * sizes[0]:
        direction = basis[:, rank - 1]
        folded = np.abs(direction) - np.abs(direction).mean()  # for an effect without a sign
        if abs(direction @ labels) > least or abs(folded @ errors) > least * np.linalg.norm(folded):
            break
        rank -= 1
    return rank


def _innovations(root: Floats, resolution: float) -> Floats:
    """Return weights whose row j is what input j adds to those before it, such as a velocity.

    `root.T @ root` is the covariance. The weighted inputs have a total variance of about 1.
    """
    inputs = root.shape[1]
    weights = np.linalg.inv(np.linalg.qr(np.vstack([root, resolution * np.eye(inputs)]), "r")).T
    new = np.linalg.norm(weights @ root.T, axis=1) > 0.9  # the others add only rounding
    return weights * new[:, np.newaxis] / math.sqrt(max(new.sum(), 1))
