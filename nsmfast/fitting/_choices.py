"""Picks one of the tuner's designs for each output."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from nsmfast._base.arrays import Mask
from nsmfast._model import NSM
from nsmfast.fitting._data import Data, Judge, Pattern, StandIn
from nsmfast.fitting._judging import Candidate, picked
from nsmfast.fitting._options import FitOptions
from nsmfast.fitting._recipe import Recipe
from nsmfast.fitting._scaling import Scaling
from nsmfast.fitting._tuning import Design, Problem, Tuner

# At repeated settings, the mean square error may be this many times the least, or count as none.
FAITHFUL, EXACT = 1.2, 1e-9
MOST_JUDGED = 3
# The index helps little among many lags, so each trial costs the square of the rows.
FEW_LAGS, MOST_WIDE_ROWS = 8, 8000
STEEPENINGS = 2.0 ** np.arange(0, 12)


@dataclass(frozen=True)
class Chooser:
    """Fills in the settings that the options leave free, and calls `tick` for each trial."""

    options: FitOptions
    pattern: Pattern
    judge: Judge | None
    tick: Callable[[], None]

    def choose(self, data: Data, rough: bool = False) -> Recipe:
        """Return the best settings. Rough ones only have their L tuned."""
        data = data[np.lexsort((data.measurements, data.folds))]
        if self.judge is not None and data.X.shape[1] > FEW_LAGS:
            data = _start_of_each_fold(data, MOST_WIDE_ROWS)
        outputs = range(data.labels.shape[1])
        candidates = [self._candidates(data, output, rough) for output in outputs]
        judge = self.judge

        def judged(recipe: Recipe) -> float:
            assert judge is not None
            self.tick()
            return judge.cost(data, partial(_holding_out, recipe.predictor(data)))

        asked = judged if judge and not rough else None
        return picked(self.options, candidates, asked)

    def again(self, recipe: Recipe, train: Data) -> Recipe:
        """Return the same kind of recipe, with nothing in it that was tuned on other rows."""
        is_tuned = [choice.shrink > 0 and not choice.is_trend for choice in recipe.choices]
        fresh = self.choose(train) if any(is_tuned) else recipe
        for output, choice in enumerate(recipe.choices):
            if is_tuned[output]:
                recipe = recipe.with_choice(output, fresh.choices[output])
            elif not choice.is_trend:
                scaling = Scaling(self.options, train, output, self.pattern)
                line = scaling.choice(Design(scaling.problem.metrics[0], scaling.problem.affine, 0))
                recipe = recipe.with_choice(output, replace(choice, curve=line.curve))
        return recipe

    def _candidates(self, data: Data, output: int, rough: bool) -> list[Candidate]:
        """Return the baseline alone, and then the designs that beat it."""
        scaling = Scaling(self.options, data, output, self.pattern)
        tuner = Tuner(scaling.problem, self.tick)
        designs = tuner.designs(rough)
        cost, best = min(designs, key=lambda candidate: candidate[0])
        if scaling.familiar_problem is not None and not tuner.is_idle:
            faithful = self._faithful(best, designs[0][1], tuner, scaling.familiar_problem)
            return [Candidate(cost, scaling.choice(faithful))]
        if self.judge is not None:  # which is slow: the simplest, and those best one step ahead
            designs = designs[:2] + sorted(designs[2:], key=lambda each: each[0])[:MOST_JUDGED]
        if self.judge is not None and self.options.shrink is None and len(designs) > 1:
            # The error is a parabola in the shrink, so half of it keeps 3/4 of the gain.
            halved = math.log(0.75 * math.exp(cost) + 0.25 * math.exp(designs[0][0]))
            designs.append((halved, replace(best, shrink=best.shrink / 2)))
        return [Candidate(cost, scaling.choice(design)) for cost, design in designs]

    def _faithful(self, best: Design, plain: Design, tuner: Tuner, familiar: Problem) -> Design:
        """Return the best design for new settings, among those that are right at repeated ones.

        Six gears say nothing of a seventh, so new settings alone would favour a straight line.
        """
        factors = STEEPENINGS if familiar.lipschitz is None else STEEPENINGS[:1]
        shrink = 1.0 if familiar.shrink is None else familiar.shrink
        steeper = [
            replace(design, weights=design.weights * factor, shrink=shrink)
            for design in (best, plain)  # the best may have tuned an input away
            for factor in factors
        ]
        measured = list(map(Tuner(familiar, self.tick).measured, [best, *steeper]))
        allowed = FAITHFUL * min(design.error for design in measured) + EXACT
        if measured[0].error <= allowed:
            return best
        faithful = (tuner.measured(design) for design in measured if design.error <= allowed)
        return min(faithful, key=lambda design: design.error)


def _start_of_each_fold(data: Data, most: int) -> Data:
    """Return at most so many rows, in unbroken stretches. The data are sorted by fold."""
    if len(data) <= most:
        return data
    place = np.arange(len(data)) - np.searchsorted(data.folds, data.folds)
    return data[place < most // len(np.unique(data.folds))]


def _holding_out(model: NSM, rows: Mask) -> StandIn:
    return StandIn(model, np.flatnonzero(rows)[[0, -1]] if len(model.X) == len(rows) else None)
