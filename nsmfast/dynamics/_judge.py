"""Judges the models of a fit by free runs over held-out stretches."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from nsmfast._base.arrays import Floats, Rows
from nsmfast._model import NSM, parts_of
from nsmfast.dynamics._forecast import run_widths
from nsmfast.dynamics._training_rows import Piece, TrainingRows
from nsmfast.fitting import Data, StandIn, StandIns

LONGEST_RUN, CHECKED_EVERY = 3000, 16  # steps
LOST = 10  # the error of a run that has diverged, in spreads of the labels
TINY = 1e-300  # keeps 0 out of logarithms and denominators


@dataclass(frozen=True)
class FreeRunJudge:
    """Runs each fold of some training rows free, with a model that does without that fold."""

    rows: TrainingRows

    def cost(self, data: Data, stand_ins: StandIns) -> float:
        """Return the logarithm of the squared error, with a standard error on top.

        Runs that restart in each fold show the response, and runs that carry on show slow drift.
        """
        if data.folds[0] == data.folds[-1]:
            return 0
        costs = []
        for restart in (True, False):
            squares = np.array(list(self._fold_squares(data, stand_ins, restart)))
            cautious = squares.mean(axis=0) + squares.std(axis=0) / math.sqrt(len(squares))
            costs.append(np.log(cautious + TINY).sum())
        return sum(costs) / 2

    def error(self, data: Data, stand_ins: StandIns) -> Floats:
        """Return the root mean square of runs that carry on from fold to fold."""
        squares = np.mean(list(self._fold_squares(data, stand_ins, restart=False)), axis=0)
        return np.sqrt(squares) * np.ptp(data.labels, axis=0)

    def run_widths(self, data: Data, portions: Rows, models: Sequence[NSM]) -> Floats:
        """Return what calibrates a forecast, given a model without each portion."""
        held_out = (self.rows.pieces(data.rows[portions == each]) for each in np.unique(portions))
        series = ([piece.series for piece in pieces] for pieces in held_out)
        return run_widths(self.rows.lags, list(zip(models, series, strict=True)))

    def _fold_squares(self, data: Data, stand_ins: StandIns, restart: bool) -> Iterator[Floats]:
        depth, spread = self.rows.lags.depth, np.ptp(data.labels, axis=0) + TINY
        before: Piece | None = None
        for fold in np.unique(data.folds):
            stand_in, errors = stand_ins(data.folds == fold), []
            for piece in self.rows.pieces(data.rows[data.folds == fold][:LONGEST_RUN]):
                if before and piece.follows(before):
                    piece.series[:depth] = before.series[len(before.series) - depth :]
                errors.append(self._errors(stand_in, piece.series, spread))
                before = None if restart else piece
            yield np.mean(np.vstack(errors) ** 2, axis=0)

    def _errors(self, stand_in: StandIn, series: Floats, spread: Floats) -> Floats:
        """Run free in place, and return the errors in spreads, of at most LOST.

        A lost run is given up. Far away all samples tie, so each step would search every one.
        """
        lags, engine = self.rows.lags, parts_of(stand_in.model).engine
        predicted = series[:, : lags.outputs.width]
        measured = predicted.copy()
        for start in range(lags.depth, len(series), CHECKED_EVERY):
            end = min(start + CHECKED_EVERY, len(series))
            reached = engine.free_run(series[:end], lags.taps, start, stand_in.held_out)
            drift = np.abs(predicted[end - 1] - measured[end - 1])
            if reached < end or (drift > LOST * spread.max()).any():
                series[reached:] = np.inf
                break
        errors = np.abs(predicted[lags.depth :] - measured[lags.depth :])
        return np.minimum(errors, LOST * spread) / spread
