"""Constants from data."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nsmfast._base.arguments import as_numbers, as_sequence
from nsmfast._base.arrays import LARGEST, Floats
from nsmfast._base.progress import Progress, stage_of
from nsmfast._model.affine import Affine
from nsmfast._model.pairs import PairSearch, pair_searches
from nsmfast._model.samples import Samples
from nsmfast._model.trend import Trend

CURVE_POINTS = 33
CROWDING = 3  # a power; it puts most points at low noise, where the curve bends


@dataclass(frozen=True, eq=False)
class LipschitzCurve:
    """What `lipschitz_curve` returns: the smallest Lipschitz constant for each noise bound.

    The data allow every pair of constants on or above this curve, and contradict those below it.

    Attributes
    ----------
    noise : ndarray, (n,) or (n, k)
    lipschitz : ndarray, (n,) or (n, k)
        The smallest constant for each noise.

    Examples
    --------
    >>> import nsmfast
    >>> curve = nsmfast.lipschitz_curve([0, 1, 2], [0, 1, 4])
    >>> print(curve.noise[0], curve.lipschitz[0])  # exact data need this slope
    0.0 3.0
    >>> print(curve.noise[-1], curve.lipschitz[-1])  # this much noise explains everything
    2.0 0.0
    """

    noise: Floats
    lipschitz: Floats


def smallest_lipschitz(
    X: ArrayLike,
    y: ArrayLike,
    noise: ArrayLike = 0,
    *,
    p: float = 2,
    exponent: float = 1,
    weights: ArrayLike | None = None,
    baseline: Affine | Trend | str | None = None,
    progress: bool | None = None,
) -> Any:
    """Return the least Lipschitz constant that the data allow.

    That is the steepest slope between two samples, after allowing for the noise. The function's
    true constant is at least this, and usually more, so bounds built on this one are estimates.

    Parameters
    ----------
    X, y, noise, p, exponent, weights, baseline, progress
        As for `NSM`.

    Returns
    -------
    float, or ndarray with one for each output
        Ready to pass to `NSM`. It is inf if the same input has outputs that differ by more than
        the noise can explain.

    Examples
    --------
    >>> import nsmfast
    >>> X, y = [0, 1, 2], [0, 1, 4]
    >>> nsmfast.smallest_lipschitz(X, y)
    3.0
    >>> nsmfast.smallest_lipschitz(X, y, noise=0.25)
    2.5
    """
    samples = Samples.from_arguments(X, y, p, exponent, weights, baseline, progress=progress)
    return samples.per_output([slope for slope, _ in _steepest(samples, noise, progress)])


def steepest_pair(
    X: ArrayLike,
    y: ArrayLike,
    noise: ArrayLike = 0,
    *,
    p: float = 2,
    exponent: float = 1,
    weights: ArrayLike | None = None,
    baseline: Affine | Trend | str | None = None,
    progress: bool | None = None,
) -> Any:
    """Return the two rows with the steepest slope between them, which set `smallest_lipschitz`.

    If that constant seems too large, one of these rows may be a faulty measurement.

    Parameters
    ----------
    X, y, noise, p, exponent, weights, baseline, progress
        As for `NSM`.

    Returns
    -------
    (int, int), or ndarray (k, 2)
        The lower row first. Where the noise explains every difference, so that the constant
        is 0, these are the rows whose outputs differ most.

    Examples
    --------
    >>> import nsmfast
    >>> nsmfast.steepest_pair([0, 1, 2, 3], [0, 1, 9, 3])
    (1, 2)
    """
    samples = Samples.from_arguments(X, y, p, exponent, weights, baseline, progress=progress)
    if samples.size < 2:
        raise ValueError("a pair needs two samples, but X has one row")
    pairs = [rows for _, rows in _steepest(samples, noise, progress)]
    for output, rows in enumerate(pairs):
        if rows is None:
            low, high = np.argsort(samples.residuals[:, output], kind="stable")[[0, -1]].tolist()
            pairs[output] = min(low, high), max(low, high)
    return np.array(pairs, np.int64) if samples.output_shape else pairs[0]


def _steepest(
    samples: Samples, noise: ArrayLike, progress: bool | None
) -> list[tuple[float, tuple[int, int] | None]]:
    levels = samples.for_outputs("noise", noise, LARGEST)
    return _for_each_output(PairSearch.steepest, samples, levels, progress)


def _for_each_output(
    search: Callable[[PairSearch, float], Any],
    samples: Samples,
    constants: Floats,
    progress: bool | None,
) -> list[Any]:
    """Search each output's pairs with its own constant, under one progress bar."""
    with Progress("comparing pairs", progress) as on_progress:
        return list(map(search, pair_searches(samples, on_progress), constants))


def smallest_noise(
    X: ArrayLike,
    y: ArrayLike,
    lipschitz: ArrayLike,
    *,
    p: float = 2,
    exponent: float = 1,
    weights: ArrayLike | None = None,
    baseline: Affine | Trend | str | None = None,
    progress: bool | None = None,
) -> Any:
    """Return the least noise bound that the data allow, given a Lipschitz constant.

    Parameters
    ----------
    X, y, lipschitz, p, exponent, weights, baseline, progress
        As for `NSM`.

    Returns
    -------
    float, or ndarray with one for each output

    Examples
    --------
    A slope of 2 explains 2 of the last rise of 3, which leaves 0.5 for each of its ends:

    >>> import nsmfast
    >>> nsmfast.smallest_noise([0, 1, 2], [0, 1, 4], lipschitz=2)
    0.5
    """
    samples = Samples.from_arguments(X, y, p, exponent, weights, baseline, progress=progress)
    slopes = samples.for_outputs("lipschitz", lipschitz)
    return samples.per_output(_for_each_output(PairSearch.noise, samples, slopes, progress))


def lipschitz_curve(
    X: ArrayLike,
    y: ArrayLike,
    noise: ArrayLike | None = None,
    *,
    p: float = 2,
    exponent: float = 1,
    weights: ArrayLike | None = None,
    baseline: Affine | Trend | str | None = None,
    progress: bool | None = None,
) -> LipschitzCurve:
    """Return the smallest Lipschitz constant for each of several noise bounds.

    The more noise you allow, the less slope the data need. The curve falls steeply until the noise
    bound reaches the true noise, and then slowly, so its knee is a good guess at both constants.
    `nsmfast.plot.lipschitz_curve` draws it.

    Parameters
    ----------
    noise : array_like, (n,), optional
        The bounds to try. By default, 33 of them: from the least that the data allow at all, to
        the one with which a constant of 0 will do.
    X, y, p, exponent, weights, baseline, progress
        As for `NSM`.

    Returns
    -------
    LipschitzCurve

    Examples
    --------
    >>> import nsmfast
    >>> curve = nsmfast.lipschitz_curve([0, 1, 2], [0, 1, 4], noise=[0, 0.5, 1])
    >>> print(curve.lipschitz)
    [3. 2. 1.]
    """
    given = None if noise is None else as_sequence("noise", as_numbers("noise", noise, 0, LARGEST))
    samples = Samples.from_arguments(X, y, p, exponent, weights, baseline, progress=progress)
    outputs = range(samples.geometry.outputs)
    if given is None:
        least = [PairSearch(samples, output).noise(math.inf) for output in outputs]
        share = np.linspace(0, 1, CURVE_POINTS)[:, np.newaxis] ** CROWDING
        most = np.ptp(samples.residuals, axis=0) / 2
        levels = np.maximum(most - (1 - share) * (most - least), least)
        levels[0] = least
    else:
        levels = np.repeat(given[:, np.newaxis], len(outputs), axis=1)
    slopes = np.empty(levels.shape)
    with Progress("comparing pairs", progress) as on_progress:
        for done, (at, output) in enumerate(itertools.product(range(len(levels)), outputs)):
            search = PairSearch(samples, output, stage_of(on_progress, done, 1, levels.size))
            slopes[at, output] = search.steepest(levels[at, output])[0]
    shape = (len(levels), *samples.output_shape)
    return LipschitzCurve(levels.reshape(shape) if given is None else given, slopes.reshape(shape))
