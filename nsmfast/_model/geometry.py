"""How a model measures distances, and what it subtracts from the labels."""

from fractions import Fraction
from typing import Any

import numpy as np

from nsmfast._base.arguments import as_choice, as_norm, for_each_output
from nsmfast._base.arrays import LARGEST, Floats, as_finite
from nsmfast._engine import _core
from nsmfast._model.affine import Affine, least_squares


class Geometry:
    """The norm, the weights and the baseline. Derived models share it.

    Attributes
    ----------
    gains, at_origin, baseline_limits : (k, d), (k,) and (k, 2)
        The baseline of each output, about the origin. With none, they describe 0.
    planes : (k, d + 3)
        The same three, side by side.
    columns : list of slice
        The outputs that each metric serves.
    largest : float
        The largest coordinate that neither the weights nor the baseline can make overflow.
    """

    def __init__(
        self, X: Floats, y: Floats, p: Any, exponent: Any, weights: Any, baseline: Any, origin: Any
    ) -> None:
        self.inputs, self.outputs = X.shape[1], y[0].size
        self.p, self.exponent = as_norm(p, exponent)
        self.origin = np.atleast_1d(as_finite("origin", X[0] if origin is None else origin))
        if self.origin.shape != (self.inputs,):
            raise ValueError(f"origin must have shape ({self.inputs},), not {self.origin.shape}")
        self.weights = None if weights is None else self._checked_weights(weights)
        self.baseline = _as_baseline(baseline, X, y)
        self.planes = self._planes(self.baseline)
        self.gains, self.at_origin = self.planes[:, :-3], self.planes[:, -3]
        self.baseline_limits = self.planes[:, -2:]
        weights = self.weights
        if weights is not None and weights.ndim == 2:
            weights = weights[np.newaxis]
        self.transform = _core.Transform(
            self.origin, weights, self.planes if self.baseline else None
        )
        width = self.outputs // self.transform.metrics
        self.columns = [slice(at, at + width) for at in range(0, self.outputs, width)]
        factors = (self.weights, self.gains)
        self.largest = LARGEST / max(
            [1.0, *(float(np.abs(f).sum(axis=-1).max()) for f in factors if f is not None)]
        )

    def _checked_weights(self, weights: Any) -> Floats:
        array = np.atleast_1d(as_finite("weights", weights))
        d, k = self.inputs, self.outputs
        if array.shape[-1] != d or array.shape[:-2] not in ((), (k,)) or array.size == 0:
            raise ValueError(
                f"weights must be ({d},), (r, {d}) or ({k}, r, {d}), but have shape {array.shape}"
            )
        return array

    def _planes(self, baseline: Affine | None) -> Floats:
        d, k = self.inputs, self.outputs
        planes = np.zeros((k, d + 3))
        if baseline is None:
            planes[:, -2:] = -np.inf, np.inf
            return planes
        if baseline.gain.shape not in ((d,), (k, d)):
            raise ValueError(
                f"the baseline's gain must be ({d},) or ({k}, {d}), not {baseline.gain.shape}"
            )
        planes[:, :d] = baseline.gain
        for at, value in enumerate((baseline.offset, *(baseline.limits or (-np.inf, np.inf)))):
            name = "the baseline's limits" if at else "the baseline's offset"
            planes[:, d + at] = for_each_output(name, value, k)
        for plane in planes:  # in exact arithmetic, as gain·origin and the offset may cancel
            terms = (Fraction(g) * Fraction(x) for g, x in zip(plane[:d], self.origin, strict=True))
            at_origin = sum(terms, Fraction(plane[d]))
            if abs(at_origin) > 2 * LARGEST:
                raise ValueError(f"the baseline's values pass ±{LARGEST:g}; rescale the data")
            plane[d] = float(at_origin)
        return planes

    def matrix(self, metric: int) -> Floats:
        """Return one metric's weights as (r, d), whatever form they were given in."""
        if self.weights is None:
            return np.eye(self.inputs)
        if self.weights.ndim == 1:
            return np.diag(self.weights)
        return self.weights if self.weights.ndim == 2 else self.weights[metric]

    def metric_of(self, output: int) -> int:
        """Return the metric that serves an output."""
        return output if len(self.columns) > 1 else 0

    def coordinates(self, points: Floats, metric: int) -> Floats:
        """Return the points as one metric sees them."""
        return self.transform.coordinates(np.ascontiguousarray(points), metric)

    def baselines(self, points: Floats) -> Floats:
        """Return the baseline's values, (N, k)."""
        return self.transform.baselines(np.ascontiguousarray(points), self.outputs)

    def lengths(self, gaps: Floats) -> Floats:
        """Return the distance that each row of weighted differences stands for."""
        return _core.distances(np.ascontiguousarray(gaps), self.p, self.exponent)


def rise_over(lipschitz: Any, distances: Floats) -> Floats:
    """Return L·distance, with inf·0 = 0."""
    with np.errstate(over="ignore", invalid="ignore"):
        return np.where(distances == 0, 0, lipschitz * distances)


def _as_baseline(baseline: Any, X: Floats, y: Floats) -> Affine | None:
    if baseline is None or isinstance(baseline, Affine):
        return baseline
    if not isinstance(baseline, str):
        raise TypeError(f'baseline must be None, "affine" or an nsmfast.Affine, not {baseline!r}')
    as_choice("baseline", baseline, ("affine",))
    return least_squares(X, y)
