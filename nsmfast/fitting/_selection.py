"""Lets trends challenge a recipe that has an affine baseline, one output after another."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from nsmfast._base.arrays import Floats, Mask
from nsmfast._model import NSM, parts_of
from nsmfast.fitting._data import Data, Judge, StandIn, shuffled
from nsmfast.fitting._learners import Learner, blend, learners
from nsmfast.fitting._recipe import Choice, Recipe
from nsmfast.fitting.trends import Sheet

FEWEST_ROWS = 20
MOST_PROBES = 2000  # of each portion
TINY = 1e-30  # a mean square error, in spreads of the labels, that counts as none
OPTIMISM = 2  # of a parameter that was tuned on these very rows (Akaike)
# A challenger's cost, a logarithm of squared errors, must be this much lower: one step, free runs.
HEAD_START, HEAD_START_IN_FREE_RUNS = 0.02, 0.1
# Factors on the L that suited the affine residual, in proportion to the new residual's spread.
STEEPENINGS, FIRST_STEEPENINGS = (0.5, 1, 2, 4), (4, 16, 64)
EXTREME_SHARE, WILDNESS = 0.1, 0.5  # of the rows; and the weight of losing to a straight line there


@dataclass(frozen=True)
class _Portion:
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
    splits: list[np.ndarray],
    judge: Judge | None,
    moves_on: bool,
    tick: Callable[[], None],
) -> Recipe:
    """Return the recipe with a trend for each output that one clearly serves better.

    Each split gives every row a portion. `moves_on` says that new rows may lie beyond these.
    """
    splits = [split for split in splits if len(np.unique(split)) > 1]
    if not (recipe.options.chooses_baseline and splits and len(data) >= FEWEST_ROWS):
        return recipe
    for output in range(len(recipe.choices)):
        contest = _Contest(recipe, output, data, splits, tick)
        recipe = recipe.with_choice(output, contest.winner(judge, moves_on))
    return recipe


class _Contest:
    """Tries every choice for one output on the same portions."""

    def __init__(
        self,
        recipe: Recipe,
        output: int,
        data: Data,
        splits: list[np.ndarray],
        tick: Callable[[], None],
    ) -> None:
        self._recipe, self._output, self._data, self._tick = recipe, output, data, tick
        self._labels, self._portion_of = data.labels[:, output], splits[0]
        self._limits = recipe.options.limits_of(output)
        sloped = bool(recipe.choices[output].curve(data).gain.any())
        self._sheet = Sheet.of(data.X, self._labels, self._limits, sloped)
        self._splits = [
            [_portion(data, split == at) for at in np.unique(split)] for split in splits
        ]

    def winner(self, judge: Judge | None, moves_on: bool) -> Choice:
        """Return the champion's choice, unless a challenger beats it."""
        champion = self._champion()
        least = min(squares.mean() for squares in champion.squares)
        if self._sheet.axes.rank == 0 or max(map(np.mean, champion.squares)) < 1e6 * TINY:
            return champion.choice
        entries = [champion, *self._challengers(champion, least, moves_on)]
        costs = np.array([entry.cost(champion) for entry in entries])
        costs[0] -= HEAD_START
        if judge is not None and len(entries) > 1:
            costs += [judge.cost(self._data, self._stand_ins(entry.choice)) for entry in entries]
            costs[0] -= HEAD_START_IN_FREE_RUNS
        return entries[int(np.argmin(costs))].choice

    def _champion(self) -> _Entry:
        choice = self._recipe.choices[self._output]
        errors = self._each(
            lambda portion: self._predictions(self._model(choice, portion.train), portion.test)
        )
        return _Entry(choice, errors, OPTIMISM * choice.parameters / len(self._data))

    def _challengers(self, champion: _Entry, least: float, moves_on: bool) -> Iterator[_Entry]:
        """Yield each trend alone, their blend, and the best of those with the NSM's help."""
        found = learners(self._sheet, self._data, self._output, least)
        straight, alone = next(found), []
        for learner in found:
            alone.append(self._alone(learner))
            self._tick()
        if self._sheet.is_saturated.any():
            alone.append(self._alone(straight))
        if not alone:
            return
        if moves_on:
            alone = [self._charged_for_extremes(entry, straight) for entry in alone]
        if (mixed := self._mixed([*alone, self._alone(straight)])) is not None:
            alone.append(mixed)
        if not self._recipe.options.shrink_of(self._output):
            yield from alone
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

    def _charged_for_extremes(self, entry: _Entry, straight: Learner) -> _Entry:
        """Add a cost if, without the outermost rows, a straight line predicts them better."""
        frames = np.vstack(self._sheet.frames())
        reach = np.abs((self._data.X - self._sheet.axes.centre) @ frames.T).max(axis=1)
        outermost = reach > np.quantile(reach, 1 - EXTREME_SHARE)
        if not outermost.any():
            return entry
        portion = _portion(self._data, outermost)
        own, line = (
            np.mean(self._scaled_errors(curve(portion.train)(portion.test.X), portion.test) ** 2)
            for curve in (entry.choice.curve, straight)
        )
        return replace(entry, surcharge=WILDNESS * max(0, math.log((own + TINY) / (line + TINY))))

    def _mixed(self, entries: list[_Entry]) -> _Entry | None:
        """Return the best weighted mean of trends, if it is more than one of them."""
        weights = _convex_weights(_stacked(entries))
        used = [entry for entry, weight in zip(entries, weights, strict=True) if weight]
        if len(used) < 2:
            return None
        curve = blend([entry.choice.curve for entry in used], weights[weights > 0].tolist())
        surcharge = weights @ [entry.surcharge for entry in entries] + HEAD_START
        return replace(self._alone(curve), surcharge=surcharge)

    def _helped(self, like: _Entry, curve: Learner) -> Iterator[_Entry]:
        """Yield a trend with the L and the shrink that serve its residual best, if any helps."""
        given = self._recipe.options.shrink_of(self._output)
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
        entries = []
        for at, (factor, guess) in enumerate(zip(factors, guesses, strict=True), 1):
            shrink = given or float(np.clip(left @ guess / (guess @ guess + TINY), 0, 1))
            errors = [[table[0] - shrink * table[at] for table in split] for split in tables]
            surcharge = like.surcharge + HEAD_START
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

    def _stand_ins(self, choice: Choice) -> Callable[[Mask], StandIn]:
        """Return what gives the judge, for the rows of a fold, a model that has not seen them."""
        models = [self._model(choice, portion.train) for portion in self._splits[0]]
        rank = np.unique(self._portion_of, return_inverse=True)[1]
        return lambda rows: StandIn(models[rank[rows][0]], None)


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
