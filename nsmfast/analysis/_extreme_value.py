"""Wood and Zhang's estimate of a Lipschitz constant, from the tail of the slopes."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nsmfast._base.arrays import Floats
from nsmfast._model import NSM, Affine, PairSearch, Trend, parts_of, residual_model

FEWEST_SAMPLES = 20
HALF_CHI_SQUARED = 1.92  # a 95% profile interval
MOST_NEIGHBOURS = 16  # of a sample, itself included; two for each input, up to this
FEWEST_GROUPS, MOST_GROUPS = 10, 100  # between them, the root of the number of samples
FEWEST_MAXIMA = 5  # distinct ones; fewer cannot fit a law of three parameters
SAME_SLOPE = 1e-9  # relative; maxima this close differ only by rounding
TRIED_ENDS = np.geomspace(1e-5, 30, 300)  # above the least slope, in spreads of the maxima
LOWEST_SHAPE, HIGHEST_SHAPE, TRIED_SHAPES = 0.2, 20, 60  # of the Weibull law
# A steepest point in a corner has the thinnest tail that a smooth function can show.
SHAPE_PER_INPUT = 1.5
TINY = 1e-300  # keeps 0 out of a logarithm


def estimate_lipschitz(
    X: ArrayLike,
    y: ArrayLike,
    *,
    interval: bool = False,
    noise: ArrayLike = 0,
    p: float = 2,
    exponent: float = 1,
    weights: ArrayLike | None = None,
    baseline: Affine | Trend | str | None = None,
    progress: bool | None = None,
) -> Any:
    """Estimate the function's Lipschitz constant, beyond the largest slope in the data.

    The samples seldom meet the function's steepest place, so `smallest_lipschitz` is too low. This
    extrapolates: it takes the steepest slope in each of several random groups of close samples,
    fits a reverse Weibull distribution to those, and returns its upper end (Wood and Zhang, 1996).

    The result is no guarantee. The samples must be independent, which those of a time series are
    not, and dense enough to show the function's detail.

    Parameters
    ----------
    interval : bool
        Also return a plausible range. Its low end is `smallest_lipschitz`. Its high end is that of
        an approximate 95% confidence interval, and is inf if the data set no limit.
    X, y, noise, p, exponent, weights, baseline, progress
        As for `NSM`.

    Returns
    -------
    estimate : float, or ndarray with one for each output
        Never below `smallest_lipschitz`.
    (low, high)
        Only with ``interval=True``.

    Examples
    --------
    The true constant is 3:

    >>> import numpy as np
    >>> import nsmfast
    >>> x = np.random.default_rng(0).uniform(0, 3, 200)
    >>> print(f"{nsmfast.analysis.estimate_lipschitz(x, np.sin(3 * x)):.1f}")
    3.0
    """
    metric: dict[str, Any] = {"p": p, "exponent": exponent, "weights": weights}
    model = NSM(X, y, math.inf, noise=noise, baseline=baseline, progress=progress, **metric)
    parts = parts_of(model)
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
    count = min(2 * inputs, size, MOST_NEIGHBOURS)
    distances, rows = model.neighbors(model.X, count, progress=progress)
    rises = np.abs(model.y[rows] - model.y[:, np.newaxis]) - 2 * noise
    rank = np.random.default_rng(0).permutation(size)
    owned = (distances > 0) & (rank[rows] > rank[:, np.newaxis])  # so that no pair counts twice
    slopes = np.divide(rises, distances, out=np.zeros(rises.shape), where=owned).max(axis=1)
    maxima = np.zeros(min(max(FEWEST_GROUPS, math.isqrt(size)), MOST_GROUPS))
    np.maximum.at(maxima, rank % len(maxima), slopes)
    return np.unique(maxima)


def _end_point(maxima: Floats, least: float, inputs: int) -> tuple[float, float, float]:
    """Fit by maximum product of spacings, which unlike the likelihood is sound for any shape."""
    if len(maxima) < FEWEST_MAXIMA or np.ptp(maxima) <= SAME_SLOPE * least:
        return least, least, least  # the steepest slope is met everywhere
    spread = np.ptp(maxima)
    ends = least + spread * TRIED_ENDS
    thinnest = min(SHAPE_PER_INPUT * inputs, HIGHEST_SHAPE)
    shapes = np.geomspace(LOWEST_SHAPE, thinnest, TRIED_SHAPES)[:, np.newaxis]
    powers = ((ends[:, np.newaxis, np.newaxis] - maxima) / spread) ** shapes
    below = np.exp(-powers / powers.mean(axis=-1, keepdims=True))
    spacings = np.maximum(np.diff(below, prepend=0, append=1), TINY)
    fit = np.log(spacings).sum(axis=-1).max(axis=1)
    plausible = ends[fit >= fit.max() - HALF_CHI_SQUARED]
    return ends[fit.argmax()], least, math.inf if plausible[-1] == ends[-1] else plausible[-1]
