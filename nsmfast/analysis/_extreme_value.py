"""Wood and Zhang's estimate of a Lipschitz constant, from the tail of the slopes."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nsmfast._base.arrays import Floats
from nsmfast._model import NSM, Affine, PairSearch, parts_of, residual_model

FEWEST_SAMPLES = 20
HALF_CHI_SQUARED = 1.92  # a 95% profile interval


def estimate_lipschitz(
    X: ArrayLike,
    y: ArrayLike,
    *,
    interval: bool = False,
    noise: ArrayLike = 0,
    p: float = 2,
    exponent: float = 1,
    weights: ArrayLike | None = None,
    baseline: Affine | str | None = None,
    progress: bool | None = None,
) -> Any:
    """Estimate the function's Lipschitz constant, beyond the largest slope in the data.

    The steepest slopes of random groups of near pairs follow a reverse Weibull law, whose end
    point is the constant (Wood and Zhang, 1996). This is no guarantee. It needs independent
    samples, which a time series is not, and they must be dense enough to resolve the function.

    Parameters
    ----------
    interval : bool
        Also return an interval, from `smallest_lipschitz` to the upper end of a nominal 95%
        interval. That end is inf when the data do not bound it.
    X, y, noise, p, exponent, weights, baseline, progress
        As for `NSM`.

    Returns
    -------
    estimate : float, or ndarray with one for each output
        Never below `smallest_lipschitz`.
    (low, high)
        Only with ``interval=True``.
    """
    measure: dict[str, Any] = {"p": p, "exponent": exponent, "weights": weights}
    parts = parts_of(
        NSM(X, y, math.inf, noise=noise, baseline=baseline, progress=progress, **measure)
    )
    samples = parts.samples
    if samples.size < FEWEST_SAMPLES:
        raise ValueError(f"the estimate needs {FEWEST_SAMPLES} samples, but X has {samples.size}")
    fits = []
    for output in parts.outputs:
        least, _ = PairSearch(samples, output.number).steepest(output.rule.noise)
        maxima = _group_maxima(residual_model(output, math.inf), output.rule.noise, progress)
        fits.append(_end_point(maxima, least, samples.geometry.width))
    estimate, low, high = map(samples.per_output, np.transpose(fits))
    return (estimate, (low, high)) if interval else estimate


def _group_maxima(model: NSM, noise: float, progress: bool | None) -> Floats:
    size, inputs = model.X.shape
    distances, rows = model.neighbors(model.X, min(2 * inputs, size, 16), progress=progress)
    rises = np.abs(model.y[rows] - model.y[:, np.newaxis]) - 2 * noise
    rank = np.random.default_rng(0).permutation(size)
    owned = (distances > 0) & (rank[rows] > rank[:, np.newaxis])  # so that no pair counts twice
    slopes = np.divide(rises, distances, out=np.zeros(rises.shape), where=owned).max(axis=1)
    maxima = np.zeros(min(max(10, math.isqrt(size)), 100))
    np.maximum.at(maxima, rank % len(maxima), slopes)
    return np.unique(maxima)


def _end_point(maxima: Floats, least: float, inputs: int) -> tuple[float, float, float]:
    """Fit by maximum product of spacings, which unlike the likelihood is sound for any shape."""
    if len(maxima) < 5 or np.ptp(maxima) <= 1e-9 * least:  # the steepest slope is met everywhere
        return least, least, least
    spread = np.ptp(maxima)
    ends = least + spread * np.geomspace(1e-5, 30, 300)
    # A steepest point in a corner has the thinnest tail that a smooth function can show.
    shapes = np.geomspace(0.2, min(1.5 * inputs, 20), 60)[:, np.newaxis]
    powers = ((ends[:, np.newaxis, np.newaxis] - maxima) / spread) ** shapes
    below = np.exp(-powers / powers.mean(axis=-1, keepdims=True))
    spacings = np.maximum(np.diff(below, prepend=0, append=1), 1e-300)
    fit = np.log(spacings).sum(axis=-1).max(axis=1)
    plausible = ends[fit >= fit.max() - HALF_CHI_SQUARED]
    return ends[fit.argmax()], least, math.inf if plausible[-1] == ends[-1] else plausible[-1]
