"""From data in the user's units to a problem for the tuner, and from its designs back."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from nsmfast._base.arrays import Floats, Rows
from nsmfast._model import NSM, parts_of
from nsmfast.fitting._axes import Axes
from nsmfast.fitting._data import Data, Pattern
from nsmfast.fitting._options import FitOptions, of_output
from nsmfast.fitting._recipe import Choice
from nsmfast.fitting._tuning import Design, Problem
from nsmfast.fitting.trends import Curve

STRETCHES, CARRIED_OVER = 5, 0.5  # of a log; the share of the squared error that slopes may leave
ENOUGH_ROWS = 10  # for each slope
LEAST_ROOM = 1e-9  # keeps a row that fixes a slope alone from dividing by 0


class Scaling:
    """Takes one output to a problem without units or offsets. The data are sorted by fold.

    Attributes
    ----------
    problem : Problem
        To predict each row without its fold.
    familiar_problem : Problem or None
        To predict the rows of repeated settings, each with the help of its repeats.
    """

    def __init__(self, options: FitOptions, data: Data, output: int, pattern: Pattern) -> None:
        self._options, self._pattern = options, pattern
        untuned = NSM(data.X, data.y, np.inf, **options.given_geometry, check=False, progress=False)
        geometry = parts_of(untuned).geometry
        self._exponent = geometry.exponent

        labels = data.labels[:, output] - geometry.baselines(data.X)[:, output]
        self._centre = labels.mean() if options.chooses_baseline else 0.0
        self._unit = float(np.abs(labels - labels.mean()).max()) or 1.0
        labels = (labels - self._centre) / self._unit

        axes = self._axes = Axes(data.X, labels)
        columns, inputs = axes.columns, data.X.shape[1]

        self._sloped = options.chooses_baseline and _slopes_help(axes.basis, labels)
        if self._sloped and pattern is Pattern.LOG:
            self._sloped = _slopes_carry_over(axes.basis, labels)
        regressors = np.ones((len(data), 1 if options.chooses_baseline else 0))
        if self._sloped:
            regressors = np.c_[columns, regressors]
        affine: Any = np.linalg.lstsq(regressors, labels, rcond=axes.resolution)[0]

        if options.chooses_weights:
            points, self._reach = columns, 1.0
            metrics = [np.eye(inputs) / math.sqrt(inputs)]
            if axes.rank > 1:
                metrics.append(axes.innovations)
        else:
            points = geometry.coordinates(data.X, geometry.metric_of(output))
            points = points - points.mean(axis=0)
            self._reach = np.abs(points).max() or 1.0
            points, metrics = points / self._reach, [np.eye(points.shape[1])]

        lipschitz, noise = of_output(options.lipschitz, output), of_output(options.noise, output)
        self.problem = Problem(
            points=points,
            regressors=regressors,
            labels=labels,
            affine=affine,
            probed=np.arange(len(data)),
            held_out=_spans(data.folds),
            metrics=metrics,
            tune_weights=options.chooses_weights,
            p=geometry.p,
            exponent=geometry.exponent,
            lipschitz=lipschitz and lipschitz * self._reach**self._exponent / self._unit,
            noise=noise and noise / self._unit,
            shrink=of_output(options.shrink, output),
        )
        alone = _spans(data.measurements)
        repeated = np.flatnonzero((alone != self.problem.held_out).any(axis=1))
        self.familiar_problem = (
            replace(self.problem, probed=repeated, held_out=alone) if len(repeated) else None
        )

    def choice(self, design: Design) -> Choice:
        """Return the design in the user's units. Weighted inputs have a total variance of 1."""
        weights, gain = None, np.zeros(len(self._axes.centre))
        size, offset = design.weights[0, 0] / self._reach, 0.0
        if self._options.chooses_weights:
            size = math.sqrt((self.problem.points @ design.weights.T).var(axis=0).sum()) or 1.0
            weights = self._axes.for_inputs(design.weights) / size
        if self._sloped:
            gain = self._unit * self._axes.for_inputs(design.affine[:-1])
        if self._options.chooses_baseline:
            offset = self._centre + self._unit * design.affine[-1] - gain @ self._axes.centre
        least_noise = 0.0
        if self._pattern is Pattern.GRID and math.isfinite(design.error):
            # No two rows are close, so L alone can explain any noise, and would leave no band.
            least_noise = self._unit * math.sqrt(design.error)
        lipschitz = self._unit * size**self._exponent
        curve = Curve(gain, float(offset))
        return Choice(
            weights, lambda _: curve, lipschitz, design.shrink, least_noise, design.parameters
        )


def _spans(groups: Rows) -> Rows:
    """Return the first and the last row of each row's group, whose rows are consecutive."""
    starts = np.flatnonzero(np.r_[True, groups[1:] != groups[:-1]])
    sizes = np.diff(starts, append=len(groups))
    return np.repeat(np.c_[starts, starts + sizes - 1], sizes, axis=0)


def _slopes_carry_over(basis: Floats, labels: Floats) -> bool:
    """Whether an affine part clearly beats a constant on stretches of a log that it has not seen.

    Inputs that drift together for a while give slopes that fit well, and then go wild.
    """
    regressors, sloped, flat = np.c_[basis, np.ones(len(basis))], 0.0, 0.0
    for stretch in np.array_split(np.arange(len(labels)), STRETCHES):
        others = np.delete(labels, stretch)
        affine = np.linalg.lstsq(np.delete(regressors, stretch, axis=0), others, rcond=None)[0]
        sloped += np.sum((labels[stretch] - regressors[stretch] @ affine) ** 2)
        flat += np.sum((labels[stretch] - others.mean()) ** 2)
    return bool(sloped < CARRIED_OVER * flat)


def _slopes_help(basis: Floats, labels: Floats) -> bool:
    """Whether there are rows enough for an affine part, or it beats a constant on rows left out."""
    size, rank = basis.shape
    if size >= ENOUGH_ROWS * rank:
        return True
    if size <= rank + 1:
        return False
    room = np.maximum(1 - 1 / size - np.sum(basis**2, axis=1), LEAST_ROOM)
    left_out = (labels - basis @ (basis.T @ labels)) / room
    return bool(np.sum(left_out**2) < np.sum((labels / (1 - 1 / size)) ** 2))
