"""Lets trends challenge a recipe that has an affine baseline."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from nsmfast._base.arrays import Floats, Mask, Rows
from nsmfast._model import NSM, parts_of
from nsmfast.fitting._data import Data, Judge, Pattern, shuffled, without_own_portion
from nsmfast.fitting._folds import contiguous_folds
from nsmfast.fitting._judging import Candidate, picked
from nsmfast.fitting._learners import Learner, blend, learners
from nsmfast.fitting._options import of_output
from nsmfast.fitting._recipe import Choice, Recipe
from nsmfast.fitting.trends import EXACT, Sheet

FEWEST_ROWS, FEW_ROWS = 20, 400
MOST_PROBES = 2000  # of each portion
TINY = 1e-30  # a mean square error, in spreads of the labels, that counts as none
OPTIMISM = 2  # of a parameter that was tuned on these very rows (Akaike)
# A challenger's cost, a logarithm of squared errors, must be this much lower.
HEAD_START = 0.02
HEAD_START_ON_A_LOG = 0.7  # a handful of stretches is all that vouches for a trend there
PRICE_OF_HELP = 0.1  # with the NSM in the prediction, L is no longer free to narrow the band
PRICE_OF_HELP_NEAR_LIMITS = 0.7  # it would spread a steep band's errors to where a law is flat
# Factors on the L that suited the affine residual, in proportion to the new residual's spread.
STEEPENINGS, FIRST_STEEPENINGS = (0.5, 1, 2, 4), (4, 16, 64)
EXTREME_SHARE, WILDNESS = 0.1, 0.5  # of the rows; and the weight of the error there


class _Portion(NamedTuple):
    """Rows to learn from, and rows to try that on."""

    train: Data
    test: Data


@dataclass(frozen=True)
class _Entry:
    """A choice, with its scaled errors on each portion of each split."""

    choice: Choice
    errors: list[list[Floats]]
    surcharge: float = 0

    @property
    def squares(self) -> list[Floats]:
        """For each split, the mean square of each portion."""
        return [np.array([np.mean(each**2) + TINY for each in split]) for split in self.errors]

    def cost(self, champion: "_Entry") -> float:
        """Return the logarithm of the error, plus the doubt about its lead over the champion."""
        costs = []
        for own, other in zip(self.squares, champion.squares, strict=True):
            leads = (own - other) / (own + other).mean() * 2
            costs.append(math.log(own.mean()) + leads.std() / math.sqrt(len(leads)))
        return float(np.mean(costs)) + self.surcharge


def with_trends(
    recipe: Recipe,
    data: Data,
    splits: list[Rows],
    pattern: Pattern,
    judge: Judge | None,
    tick: Callable[[], None],
) -> Recipe:
    """Return the recipe with a trend for each output that one clearly serves better.

    Each split gives every row a portion. The first is the one that the report goes by.
    """
    if pattern is Pattern.LOG:  # familiar rows say nothing of where it goes next; its halves do
        splits = [splits[0], contiguous_folds(len(data), 2)]
    splits = [split for split in splits if len(np.unique(split)) > 1]
    if not (recipe.options.chooses_baseline and splits and len(data) >= FEWEST_ROWS):
        return recipe
    portions = [[_portion(data, split == at) for at in np.unique(split)] for split in splits]
    is_log = pattern is Pattern.LOG
    candidates = [
        _Contest(recipe, output, data, portions, tick).candidates(is_log, judge is not None)
        for output in range(len(recipe.choices))
    ]

    def judged(trial: Recipe) -> float:
        assert judge is not None
        tick()
        models = [trial.predictor(portion.train) for portion in portions[0]]
        return judge.cost(data, without_own_portion(models, splits[0]))

    return picked(recipe.options, candidates, judged if judge else None)


class _Contest:
    """Tries every choice for one output on the same portions."""

    def __init__(
        self,
        recipe: Recipe,
        output: int,
        data: Data,
        splits: list[list[_Portion]],
        tick: Callable[[], None],
    ) -> None:
        self._recipe, self._output, self._data, self._tick = recipe, output, data, tick
        self._labels = data.labels[:, output]
        self._limits = recipe.options.limits_of(output)
        self._given_shrink = of_output(recipe.options.shrink, output)
        sloped = bool(recipe.choices[output].curve(data).gain.any())
        self._sheet = Sheet.of(data.X, self._labels, self._limits, sloped)
        self._splits = splits

    def candidates(self, is_log: bool, runs_free: bool) -> list[Candidate]:
        """Return the recipe's own choice, which is the champion, and then its challengers."""
        champion = self._champion()
        squares = [each.mean() for each in champion.squares]
        head_start = HEAD_START_ON_A_LOG if is_log else HEAD_START
        candidates = [Candidate(champion.cost(champion) - head_start, champion.choice)]
        if self._sheet.axes.rank and max(squares) > EXACT:
            is_serial = is_log or runs_free
            is_small = not runs_free and len(np.unique(self._data.folds)) <= FEW_ROWS
            found = learners(
                self._sheet, self._data, self._output, min(squares), is_log or is_small, is_serial
            )
            challengers = self._challengers(champion, found, is_serial, is_log)
            candidates += [Candidate(entry.cost(champion), entry.choice) for entry in challengers]
        return candidates

    def _champion(self) -> _Entry:
        choice = self._recipe.choices[self._output]
        errors = self._each(
            lambda portion: self._predictions(self._model(choice, portion.train), portion.test)
        )
        surcharge = OPTIMISM * choice.parameters / len(self._data)
        return _Entry(choice, errors, surcharge + (PRICE_OF_HELP if choice.shrink else 0))

    def _challengers(
        self, champion: _Entry, found: Iterator[Learner], is_serial: bool, is_log: bool
    ) -> Iterator[_Entry]:
        """Yield each trend alone, their blend, and the best of those with the NSM's help.

        Serial rows move on, so that new ones may lie beyond these.
        """
        straight, alone = next(found), []
        for learner in found:
            alone.append(self._alone(learner))
            self._tick()
        if self._sheet.is_saturated.any():
            alone.append(self._alone(straight))
        if not alone:
            return
        if is_serial:
            alone = self._charged_for_extremes(alone, straight)
        # On a log, a share of the line or a blunt NSM may pay on new stretches, yet spoil the rest.
        if mixed := self._mixed(alone if is_log else [*alone, self._alone(straight)]):
            alone.append(mixed)
        if not self._given_shrink:
            yield from alone
            if is_log:
                return
        best = min(alone, key=lambda entry: entry.cost(champion))
        yield from self._helped(best, best.choice.curve)
        if champion.choice.shrink > 0:  # nearly the mean of the champion and this trend
            yield from self._helped(best, blend([best.choice.curve, straight], [0.5, 0.5]))

    def _each(self, predict: Callable[[_Portion], Floats]) -> list[list[Floats]]:
        """Return the scaled errors of some predictions, on each portion of each split."""
        return [
            [self._scaled_errors(predict(portion), portion.test) for portion in split]
            for split in self._splits
        ]

    def _scaled_errors(self, predictions: Floats, test: Data) -> Floats:
        errors = test.labels[:, self._output] - np.clip(predictions, *self._limits)
        return errors / self._sheet.unit

    def _choice(self, curve: Learner, shrink: float, steepening: float = 1) -> Choice:
        """Keep the champion's metric, and its L in proportion to what is left of the labels."""
        old = self._recipe.choices[self._output]
        spreads = [
            np.std((self._labels - each(self._data)(self._data.X)) / self._sheet.unit) + TINY
            for each in (curve, old.curve)
        ]
        share = float(spreads[0] / spreads[1])
        return replace(
            old,
            curve=curve,
            lipschitz=old.lipschitz * share * steepening,
            shrink=shrink,
            least_noise=old.least_noise * min(share, 1),
            parameters=0,
            is_trend=True,
        )

    def _alone(self, curve: Learner) -> _Entry:
        errors = self._each(lambda portion: curve(portion.train)(portion.test.X))
        return _Entry(self._choice(curve, shrink=0), errors)

    def _charged_for_extremes(self, entries: list[_Entry], straight: Learner) -> list[_Entry]:
        """Add a cost to each that, without the outermost rows, predicts them worse than another."""
        frames = np.vstack(self._sheet.frames())
        reach = np.abs((self._data.X - self._sheet.axes.centre) @ frames.T).max(axis=1)
        outermost = reach > np.quantile(reach, 1 - EXTREME_SHARE)
        if not outermost.any():
            return entries
        train, test = _portion(self._data, outermost)
        costs = [
            math.log(np.mean(self._scaled_errors(curve(train)(test.X), test) ** 2) + TINY)
            for curve in (*(entry.choice.curve for entry in entries), straight)
        ]
        return [
            replace(entry, surcharge=WILDNESS * (cost - min(costs)))
            for entry, cost in zip(entries, costs, strict=False)
        ]

    def _mixed(self, entries: list[_Entry]) -> _Entry | None:
        """Return the best weighted mean of trends, if it is more than one of them."""
        weights = _convex_weights(_stacked(entries))
        used = [entry for entry, weight in zip(entries, weights, strict=True) if weight]
        if len(used) < 2:
            return None
        curve = blend([entry.choice.curve for entry in used], weights[weights > 0].tolist())
        surcharge = float(weights @ [entry.surcharge for entry in entries]) + HEAD_START
        return replace(self._alone(curve), surcharge=surcharge)

    def _helped(self, like: _Entry, curve: Learner) -> Iterator[_Entry]:
        """Yield a trend with the L and the shrink that serve its residual best, if any helps."""
        given = self._given_shrink
        if given == 0:
            return
        tuned = self._recipe.choices[self._output].shrink > 0
        factors = STEEPENINGS if tuned else FIRST_STEEPENINGS
        unshrunk = self._choice(curve, shrink=1, steepening=factors[0])
        # For each portion: what the trend leaves over, and the NSM's guess of it at each L.
        tables = [
            [self._guesses(unshrunk, each, factors) for each in split] for split in self._splits
        ]
        scales = [math.sqrt(np.mean(np.hstack(split)[0] ** 2) + TINY) for split in tables]
        left, *guesses = np.hstack(
            [np.hstack(s) / by for s, by in zip(tables, scales, strict=True)]
        )
        price = PRICE_OF_HELP_NEAR_LIMITS if self._sheet.is_mostly_saturated else PRICE_OF_HELP
        entries = []
        for at, (factor, guess) in enumerate(zip(factors, guesses, strict=True), 1):
            shrink = given or float(np.clip(left @ guess / (guess @ guess + TINY), 0, 1))
            errors = [[table[0] - shrink * table[at] for table in split] for split in tables]
            surcharge = like.surcharge + price
            entries.append(_Entry(self._choice(curve, shrink, factor), errors, surcharge))
        best = min(entries, key=lambda entry: entry.cost(entry))
        if best.choice.shrink > 0:
            yield best

    def _guesses(self, choice: Choice, portion: _Portion, factors: tuple[float, ...]) -> Floats:
        model, test = self._model(choice, portion.train), portion.test
        trend = np.clip(choice.curve(portion.train)(test.X), *self._limits)
        rows = [test.labels[:, self._output]]
        for factor in factors:
            steeper = model.replace(lipschitz=model.lipschitz * (factor / factors[0]), shrink=1)
            rows.append(self._predictions(steeper, test))
        return (np.array(rows) - trend) / self._sheet.unit

    def _model(self, choice: Choice, train: Data) -> NSM:
        self._tick()
        return self._recipe.with_choice(self._output, choice).predictor(train)

    def _predictions(self, model: NSM, test: Data) -> Floats:
        return parts_of(model).output(self._output).of(model.predict(test.X, progress=False))


def _portion(data: Data, held_out: Mask) -> _Portion:
    rows = np.flatnonzero(held_out)
    return _Portion(data[~held_out], data[np.sort(rows[shuffled(len(rows))[:MOST_PROBES]])])


def _stacked(entries: list[_Entry]) -> Floats:
    """Return a column of errors for each entry, in which every split counts alike."""
    blocks = []
    for split in zip(*(entry.errors for entry in entries), strict=True):
        block = np.column_stack([np.concatenate(errors) for errors in split])
        blocks.append(block / (np.linalg.norm(block, axis=0).min() + TINY))
    return np.vstack(blocks)


def _convex_weights(errors: Floats) -> Floats:
    """Return the weights, of sum 1, with the least squared error. None is under a tenth."""
    from scipy.optimize import nnls

    # Whatever sum the last row asks for, the best weights are in the same proportion.
    system = np.vstack([np.linalg.qr(errors, "r"), np.ones(errors.shape[1])])
    weights, _ = nnls(system, np.r_[np.zeros(len(system) - 1), 1])
    weights[weights < 0.1 * weights.sum()] = 0
    return weights / weights.sum()
