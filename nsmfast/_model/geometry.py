"""How a model measures distances, and what it subtracts from the labels."""

import math
from typing import Any

import numpy as np

from nsmfast._base.arguments import as_choice, as_norm
from nsmfast._base.arrays import Floats, as_finite
from nsmfast._engine import Space
from nsmfast._model.affine import Affine, about_origin
from nsmfast._model.affine_fit import least_squares
from nsmfast._model.baseline import Baseline
from nsmfast._model.trend import Trend


class Geometry(Space):
    """The engine's space, with the checked arguments that it was made of. Derived models share it.

    Attributes
    ----------
    origin, weights, baseline
        As `NSM` shows them.
    output_baselines : tuple of Baseline
    """

    def __init__(
        self, X: Floats, y: Floats, p: Any, exponent: Any, weights: Any, baseline: Any, origin: Any
    ) -> None:
        inputs, outputs = X.shape[1], y[0].size
        p, exponent = as_norm(p, exponent)
        self.origin = np.atleast_1d(as_finite("origin", X[0] if origin is None else origin))
        if self.origin.shape != (inputs,):
            raise ValueError(f"origin must have shape ({inputs},), not {self.origin.shape}")
        self.weights = None if weights is None else _as_weights(weights, inputs, outputs)
        self.baseline = _as_baseline(baseline, X, y)
        self.output_baselines = _for_each_output(self.baseline, self.origin, outputs)
        terms = None if self.baseline is None else [each.packed for each in self.output_baselines]
        super().__init__(self.origin, self.weights, p, exponent, outputs, terms)

    def matrix(self, metric: int) -> Floats:
        """Return one metric's weights as (r, d), whatever form they were given in."""
        if self.weights is None:
            return np.eye(self.inputs)
        if self.weights.ndim == 1:
            return np.diag(self.weights)
        return self.weights if self.weights.ndim == 2 else self.weights[metric]


def _as_baseline(baseline: Any, X: Floats, y: Floats) -> Affine | Trend | None:
    """Check a user's argument, and fit the baseline if it asks for that."""
    if baseline is None or isinstance(baseline, Affine | Trend):
        return baseline
    if not isinstance(baseline, str):
        raise TypeError(
            f'baseline must be None, "affine", an nsmfast.Affine or a Trend, not {baseline!r}'
        )
    as_choice("baseline", baseline, ("affine",))
    return least_squares(X, y)


def _for_each_output(
    baseline: Affine | Trend | None, origin: Floats, outputs: int
) -> tuple[Baseline, ...]:
    if baseline is None:
        return (Baseline(origin, np.zeros(len(origin)), 0.0, -math.inf, math.inf),) * outputs
    if isinstance(baseline, Affine):
        return about_origin(baseline, [()] * outputs, origin)
    if len(baseline.terms) != outputs:
        raise ValueError(f"the trend has {len(baseline.terms)} outputs, but y has {outputs}")
    return about_origin(baseline.affine, baseline.terms, origin)


def _as_weights(weights: Any, d: int, k: int) -> Floats:
    array = np.atleast_1d(as_finite("weights", weights))
    if array.shape[-1] != d or array.shape[:-2] not in ((), (k,)) or array.size == 0:
        raise ValueError(
            f"weights must be ({d},), (r, {d}) or ({k}, r, {d}), but have shape {array.shape}"
        )
    return array
