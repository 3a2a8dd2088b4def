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
    """The edge of the region of constants that the data allow; the paper's γ surface.

    Attributes
    ----------
    noise : ndarray, (n,) or (n, k)
    lipschitz : ndarray, (n,) or (n, k)
        The smallest constant for each noise.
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

    The function's true constant is at least this, and usually more: bounds built on this one
    are estimates.

    Parameters
    ----------
    X, y, noise, p, exponent, weights, baseline, progress
        As for `NSM`.

    Returns
    -------
    float, or ndarray with one for each output
        `NSM` accepts it. It is inf if repeated inputs have labels that the noise cannot explain.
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
    """Return the two rows that set `smallest_lipschitz`.

    Parameters
    ----------
    X, y, noise, p, exponent, weights, baseline, progress
        As for `NSM`.

    Returns
    -------
    (int, int), or ndarray (k, 2)
        The lower row first. Where the noise explains every difference, so that the constant
        is 0, these are the rows whose labels differ most.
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
    """Return the least noise bound with which the data allow a Lipschitz constant.

    Parameters
    ----------
    X, y, lipschitz, p, exponent, weights, baseline, progress
        As for `NSM`.

    Returns
    -------
    float, or ndarray with one for each output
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

    The curve is convex and falls to 0. Its knee is a good guess at the true constants.

    Parameters
    ----------
    noise : array_like, (n,), optional
        By default, values from the least noise that any constant allows to the one that explains
        all the data, closer together near the first.
    X, y, p, exponent, weights, baseline, progress
        As for `NSM`.

    Returns
    -------
    LipschitzCurve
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
