"""Intervals for each step of a free run, from the errors of runs over steps that a model never saw.

All that a forecast needs is one plain array, the `run_widths` of the model's `Calibration`. It
does not refer to the samples, so a later model of the same plant may take it over as it is.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from nsmfast._base.arrays import Floats, Rows
from nsmfast._model import NSM, calibration_of, parts_of
from nsmfast.dynamics._lags import Lags

# The table has half-widths at these steps ahead, and at these coverages. The coverages are spaced
# as the deviations of a normal error that hold them, along which a width is nearly straight.
EVERY_STEP_UP_TO = 32
STEPS = np.r_[1 : EVERY_STEP_UP_TO + 1, 40:65:8, 80:129:16, 160:257:32]
SPACING = 0.125
DEVIATIONS = np.arange(0, 4 + SPACING, SPACING)
NORMAL = NormalDist()
COVERAGES = np.array([2 * NORMAL.cdf(deviation) - 1 for deviation in DEVIATIONS])

MOST_RUNS = 4000
FEWEST_LONG_RUNS = 150  # of one trial, where it has them; with fewer, chance looks like growth
LOST = 100  # the error at which a run is given up, in spreads of the outputs
RANDOM_WALK = 0.5  # the power of the step with which independent errors add up
FASTEST_POWER = 0.6  # errors that grow faster than this may be those of an unstable plant

UNCALIBRATED = (
    "this model has no forecast, whose widths NARX.fit measures on held-out free runs. They are "
    "missing if the model was built directly or saved by nsmfast 0.1, if its fit had too few "
    "steps, or if its samples or its prediction have changed since. Fit again, or use simulate"
)


@dataclass(frozen=True, eq=False)
class Forecast:
    """What `NARX.forecast` returns: a simulation, and an interval at each step.

    Attributes
    ----------
    prediction, low, high : ndarray, (T,) or (T, k)
        The simulated outputs, and the ends of the intervals. Each starts with ``y_initial``.
    horizon : int
        For how many steps after ``y_initial`` the fit could measure the widths. Beyond that they
        are extrapolated, so trust them less.

    Examples
    --------
    >>> import numpy as np, nsmfast
    >>> from scipy.signal import lfilter
    >>> u = np.random.default_rng(0).uniform(-1, 1, 200)
    >>> y = lfilter([0, 0.5], [1, -0.8], u)  # y(t) = 0.8 y(t-1) + 0.5 u(t-1)
    >>> y += np.random.default_rng(1).normal(0, 0.01, 200)
    >>> narx = nsmfast.NARX.fit(u, y, output_lags=1, input_lags=1)
    >>> ahead = narx.forecast(u[:10], y_initial=y[:1])
    >>> ahead.prediction.shape, ahead.horizon
    ((10,), 20)
    >>> print((ahead.low[1:] < ahead.high[1:]).all())
    True
    """

    prediction: Floats
    low: Floats
    high: Floats
    horizon: int


class Forecaster:
    """Puts intervals of one coverage around a model's free runs."""

    def __init__(self, model: NSM, lags: Lags, coverage: float) -> None:
        calibration = calibration_of(model)
        if calibration is None or not calibration.run_widths.size:
            raise ValueError(UNCALIBRATED)
        calibration.rank(coverage)  # refuses one that the rows cannot support
        self._parts, self._lags, self._coverage = parts_of(model), lags, float(coverage)
        self._table, self._ends = calibration.run_widths, calibration.ends
        self.horizon = int(STEPS[self._table.shape[1] - 1])

    def around(self, series: Floats, known: int) -> tuple[Floats, Floats, Floats]:
        """Return a run's outputs and their low and high ends. The first `known` were given."""
        parts, lags = self._parts, self._lags
        half = _half_widths(self._table, self._coverage, len(series) - known)
        if parts.settings.domain is not None:
            inside = parts.engine.are_in_domain(lags.rows(series[known - lags.depth :]))
            half = np.where(np.logical_and.accumulate(inside)[:, np.newaxis], half, np.inf)
        prediction = series[:, : lags.outputs.width].copy()
        low, high = prediction.copy(), prediction.copy()
        np.maximum(prediction[known:] - half, self._ends[:, 0], out=low[known:])
        np.minimum(prediction[known:] + half, self._ends[:, 1], out=high[known:])
        return prediction, low, high


def run_widths(lags: Lags, trials: Sequence[tuple[NSM, Sequence[Floats]]]) -> Floats:
    """Return half-widths for each output, each of the first STEPS, and each of the COVERAGES.

    A trial is a model, and some unbroken series (T, k + m) that it has not seen.
    """
    every = [series for _, pieces in trials for series in pieces]
    lengths = np.array([len(series) - lags.depth for series in every])
    # A step is calibrated if at least half of the starts have that many steps after them.
    starts = np.maximum(lengths - STEPS[:, np.newaxis] + 1, 0).sum(axis=1)
    steps = STEPS[2 * starts >= starts[0]]
    spreads = np.ptp(np.vstack(every)[:, : lags.outputs.width], axis=0)
    stride = math.ceil(starts[0] / MOST_RUNS)
    sizes = np.concatenate(
        [_errors(model, lags, pieces, steps, stride, LOST * spreads) for model, pieces in trials]
    )
    return np.array([[_widths(of[~np.isnan(of)]) for of in output] for output in sizes.T])


def _errors(
    model: NSM, lags: Lags, pieces: Sequence[Floats], steps: Rows, stride: int, lost: Floats
) -> Floats:
    """Return the errors' sizes, (runs, steps, k), in order of time. NaN is a step not taken."""
    depth, outputs, engine = lags.depth, lags.outputs.width, parts_of(model).engine
    lengths = np.array([len(series) for series in pieces])
    joined, ends = np.vstack(pieces), np.repeat(np.cumsum(lengths), lengths)
    firsts = np.flatnonzero(np.arange(len(joined)) + depth < ends)[::stride]
    room = ends[firsts] - firsts - depth
    sizes = np.full((len(firsts), len(steps), outputs), np.nan)
    pasts = joined[firsts[:, np.newaxis] + np.arange(depth), :outputs]
    is_lost, done = np.zeros(len(firsts), bool), 0
    most_halvings = int(math.log2(len(firsts) / FEWEST_LONG_RUNS))
    for at, step in enumerate(steps):
        # Long runs from neighbouring starts are nearly the same, so only some go on.
        halvings = min(math.ceil(math.log2(step / EVERY_STEP_UP_TO)), most_halvings)
        thinning = 2 ** max(0, halvings)
        going = (room >= step) & (np.arange(len(firsts)) % thinning == 0)
        sizes[going & is_lost, at] = np.inf
        runs = np.flatnonzero(going & ~is_lost)
        series = joined[firsts[runs, np.newaxis] + np.arange(done, depth + step)]
        measured = series[:, -1, :outputs].copy()
        series[:, :depth, :outputs] = pasts[runs]
        engine.free_runs(series, lags.taps, depth)
        sizes[runs, at] = np.abs(series[:, -1, :outputs] - measured)
        pasts[runs], done = series[:, series.shape[1] - depth :, :outputs], step
        is_lost[runs] = (sizes[runs, at] > lost.max()).any(axis=1) & lost.any()
    return sizes


def _widths(sizes: Floats) -> Floats:
    """Return the half-width for each of the COVERAGES, from one step's errors in order of time."""
    count = len(sizes)
    ranks = np.ceil((count + 1) * COVERAGES).astype(int).clip(1, count)
    # Past the largest error, the tail is taken to be a normal one.
    tail = np.maximum(DEVIATIONS / NORMAL.inv_cdf(1 - 0.5 / (count + 1)), 1)
    standard_error = 1 / math.sqrt(_independent(sizes))  # of a high quantile, as a share of it
    return np.sort(sizes)[ranks - 1] * tail * (1 + standard_error)


def _independent(sizes: Floats) -> float:
    """Return how many independent runs these are worth, as neighbouring ones err alike."""
    ranks = np.searchsorted(np.sort(sizes), sizes).astype(float)
    ranks -= ranks.mean()
    if not ranks.any():
        return len(sizes)
    covariances = np.fft.irfft(np.abs(np.fft.rfft(ranks, 2 * len(ranks))) ** 2)[: len(ranks)]
    alike = covariances[: np.argmax(covariances <= 0)].sum() / covariances[0]
    return len(sizes) / (2 * alike - 1)


def _half_widths(table: Floats, coverage: float, count: int) -> Floats:
    """Return the half-width at each of the first steps ahead, (count, k)."""
    place = -NORMAL.inv_cdf((1 - coverage) / 2) / SPACING
    below = int(place)
    if below + 1 >= len(DEVIATIONS):
        known = table[..., -1].T * (place * SPACING / DEVIATIONS[-1])
    elif share := place - below:
        known = (1 - share) * table[..., below].T + share * table[..., below + 1].T
    else:
        known = table[..., below].T
    if count <= min(len(known), EVERY_STEP_UP_TO):
        return known[:count]
    steps, ahead = STEPS[: len(known)], np.arange(1, count + 1)
    within, beyond = ahead[: steps[-1]], ahead[steps[-1] :]
    before, after = np.searchsorted(steps, within, "right") - 1, np.searchsorted(steps, within)
    return np.vstack([np.maximum(known[before], known[after]), _extrapolated(table, known, beyond)])


def _extrapolated(table: Floats, known: Floats, ahead: Rows) -> Floats:
    """Return half-widths past the horizon, going by how the errors grew over its second half."""
    steps = STEPS[: len(known)]
    horizon, middle = steps[-1], np.searchsorted(steps, steps[-1] // 2)
    if steps[middle] == horizon:  # one step says nothing of growth
        return np.full((len(ahead), len(table)), np.inf)
    usual = table[..., DEVIATIONS <= 2].mean(axis=-1)  # steadier than any one coverage
    ahead = ahead[:, np.newaxis]
    with np.errstate(all="ignore"):  # widths may be 0, and may be or become infinite
        rise = np.fmax(np.log(usual[:, -1] / usual[:, middle]), 0)
        power = rise / math.log(horizon / steps[middle])
        growth = np.where(
            power > FASTEST_POWER,
            np.exp(rise * (ahead - horizon) / (horizon - steps[middle])),
            0,
        )
        # A drift outgrows the noise that hides it, so the power may still rise.
        growth = np.maximum(growth, (ahead / horizon) ** (power + np.minimum(power, RANDOM_WALK)))
        return np.fmax(known[middle:].max(axis=0) * growth, 0)
