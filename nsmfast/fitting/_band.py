"""Chooses one output's measurement band: the narrowest that holds nearly all held-out rows.

The candidates form a ladder of ever steeper cones. On each rung the noise is the least that the
samples allow, plus the padding that the held-out rows ask for. Last, the margin grows by a caution,
where the rows are too few to have shown their worst.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nsmfast._base.arrays import Floats, Mask, root_mean_square
from nsmfast._model import PAIR_ROUNDING, Output, PairSearch, parts_of, residual_model
from nsmfast.fitting._data import Data, Pattern, shuffled
from nsmfast.fitting._folds import Plan
from nsmfast.fitting._held_out import Split
from nsmfast.fitting._options import WANTED_COVERAGE, FitOptions, of_output

LEAST_MARGIN = 1.1  # at 1, the bounds on f meet between the steepest pair
# The margin is at least 1 + this / their number. The best fit to a few settings is partly luck.
FEW_ROWS, FEW_SETTINGS = 25, 75
LOG_MARGIN = 5.0  # a few stretches cannot vouch for the next: one may be unlike all the others
MARGINS = LEAST_MARGIN * 2.0 ** np.arange(0, 3, 0.2)
# In mean held-out errors for each radius of the samples. The least still widens the band visibly.
SLOPES = 2.0 ** np.arange(-0.75, 9, 0.75)
PAST_THE_BEST = 1.1  # the climb ends at a band this much wider than the narrowest
HARMLESS = 0.05  # how far clipping into the bounds may move the prediction, relative to its error
MOST_PROBES = 2000
PADDINGS = 17  # that are tried, from what the coverage needs to what stops all clipping


class Constants(NamedTuple):
    """What shapes one output's band."""

    lipschitz: float
    noise: float
    margin: float


class Rung(NamedTuple):
    """A margin, and L as a rise over the samples' radius. With no rise, L is the prediction's."""

    margin: float
    rise: float | None = None


class Outcome(NamedTuple):
    """What became of each held-out row, (splits, N)."""

    errors: Floats
    inside: Mask
    widths: Floats


@dataclass(frozen=True)
class Trial:
    """A rung's bounds on f before any limits, and the noise in them, (splits, N)."""

    rung: Rung
    floors: Floats
    ceilings: Floats
    noises: Floats


class Band(NamedTuple):
    """A trial with its padding. The least band is the best, as the fields come by importance."""

    missed: int  # rows, beyond those that the coverage allows
    harms: bool
    width: float
    number: int  # of the trial
    padding: float  # added to margin * noise


class BandSearch:
    """Tries bands on the held-out rows of one output.

    Parameters
    ----------
    final
        That output of the model of all kept rows.
    splits
        A band must hold in each. If there are two, the last leaves each row its like.
    """

    def __init__(
        self,
        final: Output,
        data: Data,
        splits: list[Split],
        kept: Mask,
        options: FitOptions,
        plan: Plan,
    ) -> None:
        self._final, self._X = final, data.X
        self._labels, self._pads = data.labels[:, final.number], options.noise is None
        self._baselines, self._unclipped = np.empty((2, len(splits), len(data)))
        self._portions = []
        for at, split in enumerate(splits):
            for rows, model in split:
                output, Q = parts_of(model).output(final.number), data.X[rows]
                cones = residual_model(output, output.rule.lipschitz)
                self._baselines[at, rows] = output.of(parts_of(model).geometry.baselines(Q))
                self._unclipped[at, rows] = output.rule.shrink * cones.predict(Q, progress=False)
                self._portions.append((at, rows, output, cones))
        self._unclipped += self._baselines
        self._unclipped_errors = self._limited(self._unclipped) - self._labels
        self._error = float(np.abs(self._unclipped_errors[-1, kept]).mean())
        self._caution = least_margin(plan, kept) / LEAST_MARGIN if options.margin is None else 1

        self._trials: list[Trial] = []
        for rung in self._ladder(options):
            self._trials.append(self._tried(rung))
            best, last = self.best(kept), self._padded(len(self._trials) - 1, kept)
            if not (best.missed or best.harms) and last.width >= PAST_THE_BEST * best.width:
                break

    def best(self, rows: Mask) -> Band:
        """Return the band that these rows choose."""
        return min(self._padded(number, rows) for number in range(len(self._trials)))

    def constants(self, band: Band) -> Constants:
        """Return the final model's constants for a band."""
        lipschitz, noise, margin = self._unpadded(self._final, self._trials[band.number].rung)
        constants = Constants(lipschitz, noise + band.padding / margin, margin * self._caution)
        may_pad = self._pads and self._final.rule.shrink == 0
        return _sparing_the_baseline(self._final, constants) if may_pad else constants

    def outcome(self, band: Band) -> Outcome:
        """Return what a band does to every row."""
        trial = self._trials[band.number]
        if self._caution > 1:
            trial = self._tried(trial.rung._replace(margin=trial.rung.margin * self._caution))
        return self._outcome(trial, band.padding * self._caution)

    def _ladder(self, options: FitOptions) -> Iterator[Rung]:
        given = of_output(options.margin, self._final.number)
        if self._final.rule.shrink == 0 and options.lipschitz is None and self._pads:
            return (Rung(given or LEAST_MARGIN, slope * self._error) for slope in SLOPES)
        return map(Rung, [given] if given else MARGINS)

    def _unpadded(self, output: Output, rung: Rung) -> Constants:
        if rung.rise is None:
            return Constants(output.rule.lipschitz, output.rule.noise, rung.margin)
        points = output.points
        radius = output.samples.geometry.lengths(points - points.mean(axis=0)).mean()
        lipschitz = float(rung.rise / radius) if radius else output.rule.lipschitz
        least = PairSearch(output.samples, output.number).noise(lipschitz)
        # A steep L could explain any noise, yet neighbours did not predict each other's errors.
        noise = max(least, self._error, PAIR_ROUNDING * output.samples.magnitudes[output.number])
        return Constants(lipschitz, float(noise), rung.margin)

    def _tried(self, rung: Rung) -> Trial:
        floors, ceilings, noises = np.empty((3, *self._baselines.shape))
        for at, rows, output, cones in self._portions:
            lipschitz, noise, margin = self._unpadded(output, rung)
            model = cones.replace(lipschitz=margin * lipschitz)
            floors[at, rows], ceilings[at, rows] = model.bounds(self._X[rows], progress=False)
            noises[at, rows] = margin * noise
        floors += self._baselines - noises
        ceilings += self._baselines + noises
        return Trial(rung, floors, ceilings, noises)

    def _padded(self, number: int, rows: Mask) -> Band:
        """Pad a trial until it holds enough of the rows, and hardly moves their prediction."""
        trial, allowed = self._trials[number], _allowed_misses(int(rows.sum()))
        unclipped = self._unclipped_errors[:, rows].T
        harmless = HARMLESS * root_mean_square(unclipped)
        for padding in self._paddings(trial, rows, allowed):
            errors, inside, widths = self._outcome(trial, padding)
            harms = bool((root_mean_square(errors[:, rows].T - unclipped) > harmless).any())
            if not harms:
                break
        missed = 0 if self._pads else max(int((~inside & rows).sum(axis=1).max()) - allowed, 0)
        width = float(widths[:, rows].mean())
        return Band(missed, harms and not self._pads, width, number, padding)

    def _paddings(self, trial: Trial, rows: Mask, allowed: int) -> list[float]:
        if not self._pads:
            return [0.0]
        labels, rule = self._labels, self._final.rule
        # The padding counts twice, in the bounds and around them, but only once past a limit.
        beyond = np.maximum(trial.floors - labels, labels - trial.ceilings) - trial.noises
        past_limits = np.maximum(rule.low - labels, labels - rule.high) - trial.noises
        needed = np.sort(np.maximum(beyond / 2, past_limits)[:, rows])[:, -1 - allowed]
        clipped = np.maximum(trial.floors - self._unclipped, self._unclipped - trial.ceilings)
        least = max(needed.max(), 0)
        return np.linspace(least, max(least, clipped[:, rows].max()), PADDINGS).tolist()

    def _outcome(self, trial: Trial, padding: float) -> Outcome:
        floors, ceilings = trial.floors - padding, trial.ceilings + padding
        predictions = self._limited(np.clip(self._unclipped, floors, ceilings))
        noises = trial.noises + padding
        low, high = self._limited(floors) - noises, self._limited(ceilings) + noises
        inside = (low <= self._labels) & (self._labels <= high)
        return Outcome(predictions - self._labels, inside, high - low)

    def _limited(self, values: Floats) -> Floats:
        return np.clip(values, self._final.rule.low, self._final.rule.high)


def _sparing_the_baseline(final: Output, constants: Constants) -> Constants:
    """Raise the noise if the bounds would push the prediction off a baseline that does better.

    The final baseline may leave a more lopsided residual than those that the band was tried on.
    """
    lipschitz, noise, margin = constants
    rows = shuffled(len(final.residuals))[:MOST_PROBES]
    cones = parts_of(residual_model(final, margin * lipschitz)).engine
    others = cones.evaluate(final.samples.X[rows], held_out=np.c_[rows, rows])
    floors, ceilings = others.floor - margin * noise, others.ceiling + margin * noise
    pushes, residuals = np.clip(0, floors, ceilings), final.residuals[rows]
    error = root_mean_square(residuals)
    if not root_mean_square(residuals - pushes) > (1 + HARMLESS) * error:
        return constants
    return Constants(lipschitz, noise + float(np.abs(pushes).max()) / margin, margin)


def least_margin(plan: Plan, kept: Mask) -> float:
    """Return the margin that a band gets even if no held-out row asks for it."""
    if plan.pattern is Pattern.LOG:
        return LOG_MARGIN
    if plan.familiar_portions is None:
        allowance = FEW_ROWS / int(kept.sum())
    else:
        allowance = FEW_SETTINGS / len(np.unique(plan.folds[kept]))
    return min(max(LEAST_MARGIN, 1 + allowance), LOG_MARGIN)


def _allowed_misses(rows: int) -> int:
    """Return how many rows may be outside: a standard deviation fewer than the aim expects."""
    expected = (1 - WANTED_COVERAGE) * rows
    return max(math.floor(expected - math.sqrt(expected)), 0)
