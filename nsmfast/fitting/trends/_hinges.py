"""Smooth hinges, which suit kinks: end stops, dead zones, and the pieces of a control law."""

import math
from dataclasses import dataclass, replace

import numpy as np

from nsmfast._base.arrays import Floats
from nsmfast._model import Hinges
from nsmfast.fitting.trends._curve import Curve
from nsmfast.fitting.trends._sheet import EXACT, Sheet, greedy_columns

COUNTS = (2, 4, 8, 16, 32)  # they are added in stages, for as long as that pays
MOST_PARAMETERS, ROWS_PER_PARAMETER = 260, 4
MOST_ROWS, MOST_SATURATED_ROWS = 2500, 20_000  # rows past their limit cost next to nothing
SOFTNESS = 0.1  # of a hinge with unit weights, in standard deviations
KNOTS = np.array([0.02, 0.06, 0.15, 0.3, 0.5, 0.7, 0.85, 0.94, 0.98])  # quantiles to start from
FURTHEST = 5  # times the labels' largest distance from their mean
RANDOM_DIRECTIONS = 24
EVERY_FAR_ROW, MOST_RETURNS = 20, 8
FIRST_DAMPING, LESS_DAMPING, MORE_DAMPING = 1e-2, 4, 5


@dataclass(frozen=True)
class _Effort:
    """How long to train: until `patience` steps in a row gain less than `least_gain`."""

    most_steps: int
    least_gain: float
    patience: int
    decay: float  # of the weights, in mean square errors


USUAL = _Effort(40, 3e-3, 4, 0.3)
FOR_A_STEEP_LAW = _Effort(500, 1e-4, 20, 0.03)  # it needs large weights, and gets them slowly


@dataclass(frozen=True)
class _Network:
    """The affine part's coefficients, and for each hinge its weights, offset and coefficient."""

    frame: Floats
    affine: Floats
    weights: Floats  # (hinges, coordinates + 1)
    coefficients: Floats

    @property
    def size(self) -> int:
        return self.affine.size + self.weights.size + self.coefficients.size

    @property
    def vector(self) -> Floats:
        return np.concatenate([self.affine, self.weights.ravel(), self.coefficients])

    def moved(self, step: Floats) -> "_Network":
        ends = np.cumsum([self.affine.size, self.weights.size])
        affine, weights, coefficients = np.split(self.vector + step, ends)
        return _Network(self.frame, affine, weights.reshape(self.weights.shape), coefficients)


def hinges(sheet: Sheet, to_beat: float = math.inf) -> Curve | None:
    """Grow a sum of hinges. Returns None unless it promises a mean square under `to_beat`.

    That error is in the sheet's units.
    """
    sheet = _affordable(sheet)
    frame = sheet.frames()[-1]
    points = _points(sheet, frame)
    of_affine, values = sheet.line, sheet.line_values
    network = _Network(frame, of_affine, np.empty((0, points.shape[1])), np.empty(0))
    rows, error = len(points), float(np.mean(sheet.errors(values) ** 2))
    most, promised = min(MOST_PARAMETERS, rows // ROWS_PER_PARAMETER), error
    random = np.random.default_rng(0)
    for count in COUNTS:
        if error <= EXACT or of_affine.size + count * (points.shape[1] + 1) > most:
            break
        larger, smaller = _refined(sheet, _grown(sheet, network, count, random))
        price = math.log(rows) / rows * (larger.size - network.size) / 2
        if math.log(smaller + EXACT) + price >= math.log(error):
            break
        network, error, before = larger, smaller, promised
        promised = error / (1 - 2 * network.size / rows)  # on new rows
        if count > COUNTS[0] and promised * (promised / before) ** 2 > to_beat:
            break  # two more stages like the last would not catch up
    if network.coefficients.size == 0 or promised > to_beat:
        return None
    return _curve(sheet, network)


def _affordable(sheet: Sheet) -> Sheet:
    free = max(1 - sheet.is_saturated.mean(), MOST_ROWS / MOST_SATURATED_ROWS)
    return sheet.at_most(int(MOST_ROWS / free))


def _effort(sheet: Sheet) -> _Effort:
    return FOR_A_STEEP_LAW if sheet.is_mostly_saturated else USUAL


def _points(sheet: Sheet, frame: Floats) -> Floats:
    return np.c_[sheet.placed(frame), np.ones(len(sheet.X))]


def _bent(sums: Floats) -> tuple[Floats, Floats]:
    """Return the hinges' values and slopes."""
    lengths = np.sqrt(sums**2 + SOFTNESS**2)
    values = (sums + lengths) / 2
    return values, values / lengths


def _values(sheet: Sheet, points: Floats, network: _Network) -> Floats:
    features, _ = _bent(points @ network.weights.T)
    return sheet.regressors @ network.affine + features @ network.coefficients


def _grown(sheet: Sheet, network: _Network, count: int, random: np.random.Generator) -> _Network:
    """Add the most promising hinges from a pool: along the axes, the slopes, and at random."""
    points = _points(sheet, network.frame)
    values = _values(sheet, points, network)
    counted, errors = sheet.counted(values), sheet.errors(values)
    z, width = points[counted, :-1], points.shape[1] - 1
    # Where the errors bend most, and where they or the labels rise.
    bends = np.linalg.eigh(z.T @ (z * errors[counted, np.newaxis]))[1].T[[0, -1]]
    rises = [np.abs(errors[counted]) @ z, np.linalg.lstsq(points, sheet.labels, rcond=None)[0][:-1]]
    directions = np.vstack(
        [
            np.eye(width),
            bends,
            rises,
            network.weights[:, :-1],
            random.normal(size=(RANDOM_DIRECTIONS, width)),
        ]
    )
    directions /= np.linalg.norm(directions, axis=1, keepdims=True) + EXACT
    knots = np.quantile(z @ directions.T, KNOTS, axis=0)
    pool = np.c_[np.tile(directions, (len(KNOTS), 1)), -knots.ravel()]
    given = np.c_[sheet.regressors, _bent(points @ network.weights.T)[0]][counted]
    candidates, _ = _bent(points[counted] @ pool.T)
    wanted = count - len(network.weights)
    chosen, _ = greedy_columns(candidates, given, errors[counted], wanted, 0)
    weights = np.vstack([network.weights, pool[chosen]])
    features = np.c_[sheet.regressors, _bent(points @ weights.T)[0]]
    pull = _effort(sheet).decay * np.mean(errors**2)
    ridges = np.r_[np.zeros(network.affine.size), np.full(len(weights), pull)]
    of_affine, coefficients = np.split(sheet.solved(features, ridges, 0), [network.affine.size])
    return _Network(network.frame, of_affine, weights, coefficients)


def _refined(sheet: Sheet, network: _Network) -> tuple[_Network, float]:
    """Train without most of the rows that are far past their limit, and take back any that stray.

    A law can be saturated nearly everywhere, and such rows take time but steer nothing.
    """
    if not sheet.is_mostly_saturated:
        return _trained(sheet, network, USUAL)
    points = _points(sheet, network.frame)
    values = _values(sheet, points, network)
    used = np.arange(len(points)) % EVERY_FAR_ROW == 0
    for _ in range(MOST_RETURNS):
        past = sheet.sides * (values - sheet.labels)
        used |= past <= np.quantile(past, 2 * np.mean(past <= 0).clip(max=0.5))
        network, _ = _trained(
            sheet.with_rows(sheet.X[used], sheet.y[used]), network, FOR_A_STEEP_LAW
        )
        values = _values(sheet, points, network)
        if not sheet.counted(values)[~used].any():
            break
    return network, float(np.mean(sheet.errors(values) ** 2))


def _trained(sheet: Sheet, network: _Network, effort: _Effort) -> tuple[_Network, float]:
    """Take Levenberg-Marquardt steps through the clip. Returns the mean square error too."""
    points, rows = _points(sheet, network.frame), len(sheet.X)
    decays = np.r_[
        np.zeros(network.affine.size), np.full(network.size - network.affine.size, effort.decay)
    ]

    def cost_of(trial: _Network) -> tuple[float, Floats]:
        values = _values(sheet, points, trial)
        squares = np.sum(sheet.errors(values) ** 2)
        return math.log(squares + EXACT) + decays @ trial.vector**2 / rows, values

    (cost, values), damping, idle, equations = cost_of(network), FIRST_DAMPING, 0, None
    for _ in range(effort.most_steps):
        equations = equations or _normal_equations(sheet, points, network, values, decays)
        curvature, slope = equations
        damped = curvature + np.diag(damping * curvature.diagonal() + math.sqrt(EXACT))
        trial = network.moved(np.linalg.solve(damped, slope).astype(np.float64))
        trial_cost, trial_values = cost_of(trial)
        idle = 0 if trial_cost < cost - effort.least_gain else idle + 1
        if trial_cost < cost:
            network, cost, values, equations = trial, trial_cost, trial_values, None
            damping /= LESS_DAMPING
        else:
            damping *= MORE_DAMPING
        if idle == effort.patience:
            break
    return network, float(np.mean(sheet.errors(values) ** 2))


def _normal_equations(
    sheet: Sheet, points: Floats, network: _Network, values: Floats, decays: Floats
) -> tuple[Floats, Floats]:
    counted, errors = sheet.counted(values), sheet.errors(values)
    points = points[counted]
    features, slopes = _bent(points @ network.weights.T)
    by_weights = np.einsum("ij,ik->ijk", slopes * network.coefficients, points)
    jacobian = np.hstack([sheet.regressors[counted], by_weights.reshape(len(points), -1), features])
    pull = decays * np.mean(errors**2)
    return jacobian.T @ jacobian + np.diag(pull), errors[counted] @ jacobian - pull * network.vector


def _curve(sheet: Sheet, network: _Network) -> Curve:
    group = Hinges(
        centre=sheet.axes.centre,
        matrix=network.weights[:, :-1] @ network.frame / SOFTNESS,
        offsets=network.weights[:, -1] / SOFTNESS,
        coefficients=network.coefficients * SOFTNESS,
    )
    curve = sheet.curve(network.affine, [group], None)
    # Hinges alone never level off, so the curve is held within a few spreads of the labels.
    (low, high), furthest = curve.limits, FURTHEST * sheet.unit
    limits = max(low, sheet.level - furthest), min(high, sheet.level + furthest)
    return replace(curve, limits=limits)
