"""One output's rows without units or offsets, and least squares on them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from nsmfast._base.arrays import Floats, Mask
from nsmfast.fitting._axes import Axes
from nsmfast.fitting._data import shuffled
from nsmfast.fitting.trends._curve import UNLIMITED, Curve

MOST_ROWS = 20_000  # more would add time, and hardly any accuracy
AT_A_LIMIT = 1e-4  # of the labels' spread; a solver may stop this short of its limit
MOSTLY_SATURATED = 0.7  # of the rows
CORRELATED = 8  # from this ratio of spreads, what each input adds is worth a frame of its own
MOST_COORDINATES = 64
MOST_ROUNDS, FEWEST_COUNTED = 30, 10  # of letting go of saturated rows; and the rows left
JITTER = 1e-13  # relative; keeps normal equations definite
EXACT = 1e-22  # a mean square error, in spreads, that is only rounding


@dataclass(frozen=True)
class Sheet:
    """Rows, and the scaling that was found on all of them. Labels at the limits are saturated."""

    X: Floats
    y: Floats
    limits: tuple[float, float]
    axes: Axes
    level: float
    unit: float
    sloped: bool  # whether the affine part may have slopes

    @classmethod
    def of(
        cls, X: Floats, y: Floats, limits: tuple[float, float] = UNLIMITED, sloped: bool = True
    ) -> Self:
        """Scale some rows. Limits that no label reaches play no part."""
        level = float(y.mean())
        unit = float(np.abs(y - level).max()) or 1.0
        sheet = cls(X, y, limits, Axes(X, (y - level) / unit), level, unit, sloped).with_rows(X, y)
        return sheet if sheet.is_saturated.any() else replace(sheet, limits=UNLIMITED)

    def with_rows(self, X: Floats, y: Floats, most: int = MOST_ROWS) -> Self:
        """Return other rows in the same scaling, or a random choice if there are too many."""
        rows = np.sort(shuffled(len(X))[:most]) if len(X) > most else slice(None)
        return replace(self, X=np.ascontiguousarray(X[rows]), y=y[rows])

    def at_most(self, rows: int) -> Self:
        """Return a random choice of the rows."""
        return self.with_rows(self.X, self.y, rows)

    @cached_property
    def labels(self) -> Floats:
        """The scaled labels."""
        return (self.y - self.level) / self.unit

    @cached_property
    def sides(self) -> Floats:
        """1 for a label at the high limit, −1 for one at the low, and 0 for the others."""
        (low, high), slack = self.limits, AT_A_LIMIT * self.unit
        return np.where(self.y >= high - slack, 1.0, np.where(self.y <= low + slack, -1.0, 0.0))

    @property
    def is_saturated(self) -> Mask:
        """Whether each label is at a limit."""
        return self.sides != 0

    @property
    def is_mostly_saturated(self) -> bool:
        """Whether this is a law that is flat, but for a steep band between its limits."""
        return bool(self.is_saturated.mean() >= MOSTLY_SATURATED)

    @property
    def _slopes(self) -> Floats:
        slopes = self.axes.for_inputs(self.axes.principal)
        return slopes if self.sloped else slopes[:0]

    @cached_property
    def line(self) -> Floats:
        """The coefficients of the affine part by itself, to which a trend returns far away."""
        return self.solved(self.regressors, 0, 0)

    @cached_property
    def line_values(self) -> Floats:
        """Its values."""
        return self.regressors @ self.line

    @cached_property
    def regressors(self) -> Floats:
        """Those of the affine part: uncorrelated inputs, and then ones."""
        return np.c_[self.placed(self._slopes), np.ones(len(self.X))]

    def frames(self) -> list[Floats]:
        """Return matrices that take centred inputs to coordinates of unit variance.

        The first keeps the inputs apart. If they move together, as lags do, a second has what each
        adds to those before it, such as a velocity. Of very many inputs, only some are kept.
        """
        weights = [np.eye(self.X.shape[1])]
        if self.X.shape[1] > MOST_COORDINATES:
            weights = [weights[0][self.axes.most_telling(MOST_COORDINATES)]]
        elif self.axes.correlation > CORRELATED:
            weights.append(self.axes.innovations)
        frames = []
        for each in weights:
            spreads = (self.axes.columns @ each.T).std(axis=0)
            used = spreads > self.axes.resolution
            frames.append(self.axes.for_inputs(each[used] / spreads[used, np.newaxis]))
        return frames

    def placed(self, matrix: Floats) -> Floats:
        """Return the rows in a frame."""
        return (self.X - self.axes.centre) @ matrix.T

    def counted(self, values: Floats) -> Mask:
        """Return the rows whose error counts: not those that are past their limit."""
        return ~(self.sides * (values - self.labels) > 0)

    def errors(self, values: Floats) -> Floats:
        """Return the scaled labels less some values, with 0 where both are saturated."""
        return np.where(self.counted(values), self.labels - values, 0)

    def solved(self, features: Floats, ridge: Floats | float, given: Floats | float) -> Floats:
        """Return the coefficients of features that are added to some given values.

        Rows that come out past their limit are let go, until no more do.
        """
        from scipy.linalg import cho_factor, cho_solve

        rows, wanted, counted = features, self.labels - given, np.ones(len(features), bool)
        for _ in range(MOST_ROUNDS):
            gram = rows.T @ rows
            gram.flat[:: len(gram) + 1] += ridge + JITTER * gram.diagonal() + math.sqrt(EXACT)
            coefficients = cho_solve(cho_factor(gram), wanted[counted] @ rows)
            before, counted = counted, self.counted(given + features @ coefficients)
            if (counted == before).all() or np.count_nonzero(counted) < FEWEST_COUNTED:
                break
            rows = features[counted]
        return coefficients

    def curve(
        self, affine: Floats, groups: Sequence[Any], again: Callable[[Self], Curve] | None
    ) -> Curve:
        """Return scaled coefficients as a curve in the user's units. `again` fits other rows."""
        gain = self.unit * affine[:-1] @ self._slopes
        return Curve(
            gain,
            float(self.level + self.unit * affine[-1] - gain @ self.axes.centre),
            tuple(replace(each, coefficients=self.unit * each.coefficients) for each in groups),
            self.limits,
            (lambda X, y: again(self.with_rows(X, y))) if again else None,
        )


def affine(sheet: Sheet) -> Curve:
    """Fit the affine part alone."""
    return sheet.curve(sheet.line, [], affine)


def affine_errors(sheet: Sheet) -> tuple[Floats, Mask]:
    """Return what the affine part leaves over, and the rows that count."""
    return sheet.errors(sheet.line_values), sheet.counted(sheet.line_values)


def greedy_columns(
    pool: Floats, given: Floats, errors: Floats, most: int, price: float
) -> tuple[list[int], float]:
    """Pick the columns that explain the errors best, one by one, beyond the given columns.

    Each must take `price` off the logarithm of the squared error. Returns them with that error.
    """
    from scipy.linalg import orth

    basis = orth(given)
    errors = errors - basis @ (basis.T @ errors)
    least = math.sqrt(EXACT) * np.einsum("ij,ij->j", pool, pool)
    pool = pool - basis @ (basis.T @ pool)
    sizes, overlaps = np.einsum("ij,ij->j", pool, pool), errors @ pool
    chosen: list[int] = []
    left, directions = float(errors @ errors), np.empty((0, len(errors)))
    while len(chosen) < most and left > EXACT * len(errors):
        gains = np.divide(overlaps**2, sizes, out=np.zeros_like(sizes), where=sizes > least)
        best = int(gains.argmax())
        if gains[best] <= left * -math.expm1(-price):
            break
        direction = pool[:, best] - (directions @ pool[:, best]) @ directions
        direction /= np.linalg.norm(direction)
        along, step = direction @ pool, direction @ errors
        errors, directions = errors - step * direction, np.vstack([directions, direction])
        sizes, overlaps, left = sizes - along**2, overlaps - step * along, float(errors @ errors)
        sizes[best] = 0
        chosen.append(best)
    return chosen, left
