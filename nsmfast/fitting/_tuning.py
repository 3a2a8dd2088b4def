"""Tunes the metric, the baseline and the shrinkage of one output, on held-out error.

The held-out prediction is piecewise smooth in all of them, and its two winning samples give its
derivatives. So Gauss-Newton steps tune everything together, at one index and one query a step.
Designs of growing freedom are tuned in turn, and each must pay for its parameters.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from nsmfast._base.arrays import Floats, Rows
from nsmfast._engine import Result, length_gradients
from nsmfast._model import NSM, PairSearch, parts_of
from nsmfast.fitting._data import shuffled

MOST_PROBES = 8000
NEGLIGIBLE = 1e-12  # a spread of the scaled labels that is only rounding
TINY = 1e-300  # keeps an error of 0 out of logarithms and denominators
FIRST_SLOPES = 2.0 ** np.arange(-2, 6)  # in spreads of the residual for one of the inputs
FEW_INPUTS = 12  # up to here, a search by coordinate and a full matrix are affordable
PRICE = 4.0  # of a parameter: twice Akaike's, as this error is rougher than a likelihood
MOST_STEPS, PATIENCE = 25, 4
MOST_POLISHES, WORTH_POLISHING = 3, 0.05
SIDELINED = 1e-3  # the weight of the other inputs, when one leads
MOSTLY_EXPLAINED = 0.6  # the share of the residual's variance that such a start may leave
SMALLEST_GAIN = 5e-4  # of a step, relative to the squared error
# Holds the gains near least squares, which matters along directions that the data barely explore.
# A short record explores little, so its tether is at least this much, divided by its rows.
TETHER, SHORT_TETHER = 0.003, 15
STRIDES, MOST_STRIDES = (4, 2), 4  # factors on a row of the weights, and how often each is repeated
MOST_STEEPENING, LARGEST_FACTOR = 1e6, 1e100  # of L for a given noise, and so of the weights
# How a step's damping and length change after a success, and after a failure.
FIRST_DAMPING, LESS_DAMPING, MORE_DAMPING = 1e-3, 3, 5
LENGTHENING, LONGEST, SHORTENING, SHORTEST = 2, 16, 4, 0.5
SINGULAR = 1e-13  # relative; a smaller curvature is only rounding

Freedom = Literal["scale", "scales", "matrix"]


@dataclass(frozen=True)
class Problem:
    """Scaled data, and what may be tuned. A setting that is None is free."""

    points: Floats
    regressors: Floats
    labels: Floats
    affine: Floats  # least squares
    probed: Rows  # the rows whose error counts
    held_out: Rows  # for each row, the first and last row that are held out with it
    metrics: list[Floats]  # weights to start from; a matrix is tuned in the axes of the last
    tune_weights: bool
    p: float
    exponent: float
    lipschitz: float | None
    noise: float | None
    shrink: float | None


@dataclass(frozen=True)
class Design:
    """The prediction regressors·affine + shrink·NSM(residual). A free L is part of the weights."""

    weights: Floats
    affine: Floats
    shrink: float
    parameters: int = 0
    error: float = math.inf  # the mean square, held out


class Trial(NamedTuple):
    """A design, with its held-out results and errors."""

    design: Design
    result: Result
    errors: Floats


class Tuner:
    """Tunes designs for one problem, and calls `tick` for each that it tries."""

    def __init__(self, problem: Problem, tick: Callable[[], None]) -> None:
        self._problem, self._tick = problem, tick
        rows = problem.probed[np.sort(shuffled(len(problem.probed))[:MOST_PROBES])]
        self._points, self._held_out = problem.points[rows], problem.held_out[rows]
        self._regressors, self._labels = problem.regressors[rows], problem.labels[rows]
        self._spread = float(np.std(problem.labels - problem.regressors @ problem.affine))
        self._tether = max(TETHER, SHORT_TETHER / len(problem.labels))

    @property
    def is_idle(self) -> bool:
        """Whether no rows can be held out, or the baseline leaves nothing to explain."""
        widest = np.diff(self._held_out).max() + 1
        return bool(widest >= len(self._problem.labels) or self._spread < NEGLIGIBLE)

    def designs(self, rough: bool) -> list[tuple[float, Design]]:
        """Return, with their costs, the baseline alone and then every design that beats it.

        Rough designs only have their L chosen.
        """
        problem = self._problem
        scales = np.ones(1)
        if problem.lipschitz is None:
            scales = (max(self._spread, NEGLIGIBLE) * FIRST_SLOPES) ** (1 / problem.exponent)
        plain = Design(problem.metrics[0] * scales[0], problem.affine, problem.shrink or 0.0)
        if self.is_idle:
            return [(0, plain)]
        found = []
        for metric in problem.metrics:
            starts = (Design(metric * scale, problem.affine, 1, parameters=2) for scale in scales)
            found.append(_best([self._tried(start).design for start in starts]))
            if rough:
                continue
            if problem.tune_weights:
                found += self._with_tuned_weights(found[-1])
            else:
                found.append(self._refined(found[-1], "scale"))
        if problem.tune_weights and not rough:
            found += self._led_by_one_input(_best(found))
            found += self._led_by_the_slope(_best(found))
        if problem.noise is not None and problem.lipschitz is None:
            found = [self._consistent(design, problem.noise) for design in found]
        plain = self.measured(plain)
        baseline = self._cost(plain)
        return [(baseline, plain), *((self._cost(d), d) for d in found if self._cost(d) < baseline)]

    def measured(self, design: Design) -> Design:
        """Return the design as it is, with its error on this problem."""
        return self._tried(design, design.shrink).design

    def _with_tuned_weights(self, start: Design) -> list[Design]:
        found = [self._refined(start, "scales")]
        if 1 < len(start.weights) <= FEW_INPUTS:
            found.append(self._refined(self._searched(start), "scales"))
            found.append(self._refined(_best(found), "matrix"))
            found += self._polished(found[-1])
        return found

    def _led_by_one_input(self, rival: Design) -> list[Design]:
        """Start from one input alone, if that already beats the rival.

        From equal weights, no small step finds a feature that few rows show, such as an end stop.
        """
        inputs = len(rival.weights)
        if not 1 < inputs <= FEW_INPUTS:
            return []
        scale = self._leading_scale
        starts = (
            Design(scale * np.diag(np.maximum(axis, SIDELINED)), self._problem.affine, 1)
            for axis in np.eye(inputs)
        )
        start = _best([self._tried(start).design for start in starts])
        if start.error >= rival.error:
            return []
        return self._with_tuned_weights(start)

    def _led_by_the_slope(self, rival: Design) -> list[Design]:
        """Start along the affine's slope, if the labels are mostly a curve in that direction."""
        problem, slope = self._problem, self._problem.affine[:-1]
        if not (1 < len(slope) <= FEW_INPUTS and slope.any()):
            return []
        axes = np.linalg.svd(slope[np.newaxis])[2]
        axes[1:] *= SIDELINED
        start = self._tried(Design(self._leading_scale * axes, problem.affine, 1)).design
        if start.error > MOSTLY_EXPLAINED * self._spread**2:
            return []
        turned = self._refined(start, "matrix")
        return [turned, *self._polished(turned)] if turned.error < rival.error else []

    @property
    def _leading_scale(self) -> float:
        """The weight of a direction that leads: steep, as the rare features that need one are."""
        return float((self._spread * FIRST_SLOPES[-2]) ** (1 / self._problem.exponent))

    def _polished(self, design: Design) -> list[Design]:
        """Search along the metric's own axes and tune it again, for as long as that pays."""
        found = []
        for _ in range(MOST_POLISHES):
            weighted = self._points @ design.weights.T
            axes = np.linalg.eigh(weighted.T @ weighted)[1].T[::-1]
            turned = self._tried(replace(design, weights=axes @ design.weights)).design
            found.append(self._refined(self._searched(turned), "matrix"))
            if self._cost(found[-1]) > self._cost(design) - WORTH_POLISHING:
                break
            design = found[-1]
        return found

    def _cost(self, design: Design) -> float:
        """Return the held-out error, plus what tuning on it is likely to have hidden."""
        return math.log(design.error + TINY) + PRICE * design.parameters / len(self._labels)

    def _model(self, design: Design) -> NSM:
        problem = self._problem
        return NSM(
            problem.points,
            problem.labels - problem.regressors @ design.affine,
            1 if problem.lipschitz is None else problem.lipschitz,
            p=problem.p,
            exponent=problem.exponent,
            weights=design.weights,
            check=False,
            progress=False,
        )

    def _tried(self, design: Design, shrink: float | None = None) -> Trial:
        """Measure a design, at its best shrink unless one is given."""
        self._tick()
        engine = parts_of(self._model(design)).engine
        result = engine.evaluate(self._points, held_out=self._held_out)
        residuals = self._labels - self._regressors @ design.affine
        guess = result.prediction
        shrink = self._problem.shrink if shrink is None else shrink
        if shrink is None:
            shrink = float(np.clip(np.sum(residuals * guess) / (np.sum(guess**2) + TINY), 0, 1))
        errors = residuals - shrink * guess
        drift = np.sum((design.affine - self._problem.affine) ** 2) / self._spread**2
        error = float(np.mean(errors**2) * (1 + self._tether * drift))
        return Trial(replace(design, shrink=shrink, error=error), result, errors)

    def _consistent(self, design: Design, noise: float) -> Design:
        """Raise L as far as a given noise demands."""
        least, _ = PairSearch(parts_of(self._model(design)).samples, 0).steepest(noise)
        # Equal inputs may demand an infinite L, and the weights must stay in range.
        factor = min(max(least, 1), MOST_STEEPENING) ** (1 / self._problem.exponent)
        weights = design.weights * min(factor, LARGEST_FACTOR)
        return self._tried(replace(design, weights=weights)).design

    def _searched(self, design: Design) -> Design:
        """Scale each row of the weights in long strides, which cross what traps a derivative."""
        for factor in STRIDES:
            for row in range(len(design.weights)):
                lighter = self._strode(design, row, 1 / factor)
                design = self._strode(design, row, factor) if lighter is design else lighter
        return design

    def _strode(self, design: Design, row: int, factor: float) -> Design:
        for _ in range(MOST_STRIDES):
            weights = design.weights.copy()
            weights[row] *= factor
            trial = self._tried(replace(design, weights=weights)).design
            if trial.error >= design.error * (1 - SMALLEST_GAIN):
                break
            design = trial
        return design

    def _refined(self, design: Design, freedom: Freedom) -> Design:
        """Tune the affine, and the weights' overall "scale", row "scales", or whole "matrix"."""
        best, damping, length, idle = self._tried(design), FIRST_DAMPING, 1.0, 0
        equations = None  # they depend only on the best trial, so a failed step keeps them
        for _ in range(MOST_STEPS):
            equations = equations or self._normal_equations(best, freedom)
            step = self._step(best.design, *equations, damping)
            trial = self._tried(self._moved(best.design, length * step, freedom))
            gain = 1 - trial.design.error / (best.design.error + TINY)
            if gain > 0:  # noise inflates the curvature, so a good step was probably too short
                best, equations = trial, None
                damping, length = damping / LESS_DAMPING, min(LENGTHENING * length, LONGEST)
            else:
                damping, length = damping * MORE_DAMPING, max(length / SHORTENING, SHORTEST)
            idle = 0 if gain > SMALLEST_GAIN else idle + 1
            if idle == PATIENCE:
                break
        return replace(best.design, parameters=len(step))

    def _normal_equations(self, trial: Trial, freedom: Freedom) -> tuple[Floats, Floats]:
        """Return Gauss-Newton's curvature and slope: for the gains, in errors, then the weights."""
        size = _root_error(trial.design)
        jacobian = self._jacobian(trial, freedom) / size
        jacobian[:, : len(trial.design.affine)] *= size
        probes = len(jacobian)
        return jacobian.T @ jacobian / probes, jacobian.T @ trial.errors / (size * probes)

    def _step(self, design: Design, curvature: Floats, slope: Floats, damping: float) -> Floats:
        """Solve the normal equations, damped, and with the tether's pull on the affine."""
        size = _root_error(design)
        curvature, slope = curvature + damping * np.eye(len(slope)), slope.copy()
        gains, pull = np.arange(len(design.affine)), self._tether * size / self._spread**2
        curvature[gains, gains] += pull * size
        slope[gains] -= pull * (design.affine - self._problem.affine)
        return np.asarray(np.linalg.lstsq(curvature, slope, rcond=SINGULAR)[0], np.float64)

    def _jacobian(self, trial: Trial, freedom: Freedom) -> Floats:
        problem, design = self._problem, trial.design
        by_affine, by_weights = self._regressors, np.zeros((1, 1))
        for sign, rows in ((1, trial.result.ceiling_index), (-1, trial.result.floor_index)):
            by_affine = by_affine - design.shrink / 2 * problem.regressors[rows]
            gaps = self._points - problem.points[rows]
            weighted = gaps @ design.weights.T
            slopes = length_gradients(weighted, problem.p, problem.exponent)
            if freedom == "matrix":
                axes = gaps @ problem.metrics[-1].T * self._size(design)
                terms = (slopes[:, :, np.newaxis] * axes[:, np.newaxis]).reshape(len(gaps), -1)
            else:
                terms = slopes * weighted
            by_weights = by_weights + sign * design.shrink / 2 * terms
        if freedom == "scale":
            by_weights = by_weights.sum(axis=1, keepdims=True)
            if problem.lipschitz is not None:
                by_weights = np.zeros_like(by_weights)
        return np.c_[by_affine, by_weights]

    def _size(self, design: Design) -> float:
        return math.sqrt(np.sum((self._points @ design.weights.T) ** 2) / len(self._points))

    def _moved(self, design: Design, step: Floats, freedom: Freedom) -> Design:
        by_affine, by_weights = np.split(step, [len(design.affine)])
        by_weights = np.clip(by_weights, -1, 1).reshape(-1, 1)
        if freedom == "matrix":
            change = by_weights.reshape(design.weights.shape) @ self._problem.metrics[-1]
            weights = design.weights + change * self._size(design)
        else:
            weights = design.weights * np.exp(by_weights)
        affine = design.affine + by_affine * math.sqrt(design.error)
        return replace(design, weights=weights, affine=affine)


def _root_error(design: Design) -> float:
    return math.sqrt(design.error) + math.sqrt(TINY)


def _best(designs: list[Design]) -> Design:
    return min(designs, key=lambda design: design.error)
