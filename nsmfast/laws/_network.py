"""One output's hinges, trained through its limits.

`fit` learns hinges from noisy rows in a moment. A solver's rows are exact and keep coming, so
these are more, are trained for longer, and go on from where the last round left them.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from nsmfast._base.arrays import Floats
from nsmfast._model import Hinges
from nsmfast.fitting.trends import Curve, greedy_columns
from nsmfast.laws._problem import NEAR_LIMIT, Problem, Solves

# How far a corner is rounded, in the box's coordinates: in new hinges, and at the least and most.
SOFTNESSES, SOFTNESS_RANGE = (0.001, 0.01, 0.05, 0.2), (1e-4, 2.0)
POOL, POOL_ROWS, TURN = 300, 3000, 0.3  # candidates; rows that judge them; their change of angle
WORST_ROWS = 100  # these always judge, or a narrow fault would go unseen
RIDGE = 1e-9  # of the mean square feature; hinges may be nearly alike
DECAY = 0.02  # in mean square errors; it fades for large parameters, which steep laws need
FIRST_DAMPING, LEAST_DAMPING, MOST_DAMPING, LESS_DAMPING, MORE_DAMPING = 1e-3, 1e-8, 1e6, 3, 4
EVEN_DAMPING = 0.01  # holds back parameters that as yet have no effect
SMALLEST_GAIN, PATIENCE = 1e-3, 10
BLOCK = 1024  # rows whose features stay in the cache
TINY = 1e-30


@dataclass(frozen=True)
class Targets:
    """One output's rows, in the box's coordinates and the output's unit."""

    points: Floats  # (n, d + 1), ending in ones
    labels: Floats
    least: Floats  # of a row's error: 0 at the lower limit, where any value below will do
    most: Floats
    emphasis: Floats

    @classmethod
    def of(cls, problem: Problem, rows: Solves, output: int) -> Self:
        level, unit = problem.levels[output], problem.units[output]
        low, high = (problem.clips[output] - level) / unit
        labels = np.clip((rows.y[:, output] - level) / unit, low, high)
        emphasis = np.ones(len(labels))
        if problem.is_pinned:
            emphasis[0] = np.sqrt(len(labels))  # it counts as much as all the others
        return cls(
            np.c_[problem.box.placed(rows.X), np.ones(len(labels))],
            labels,
            np.where(labels >= high - NEAR_LIMIT, 0, -np.inf),
            np.where(labels <= low + NEAR_LIMIT, 0, np.inf),
            emphasis,
        )

    @property
    def free_rows(self) -> int:
        """How many rows are at neither limit."""
        return int(np.sum(np.isinf(self.least) & np.isinf(self.most)))

    def errors(self, network: "Network") -> Floats:
        """Return the weighted errors, which are 0 where the clip makes a value right."""
        return self.emphasis * np.clip(self.labels - network(self.points), self.least, self.most)

    def squared_error(self, network: "Network") -> float:
        return float(np.sum(self.errors(network) ** 2))


@dataclass(frozen=True)
class Network:
    """``points @ affine + hinge(points @ weights.T) @ coefficients``."""

    affine: Floats
    weights: Floats  # (hinges, d + 1)
    coefficients: Floats
    softness: Floats  # trained by its logarithm

    @classmethod
    def flat(cls, inputs: int) -> Self:
        return cls(np.zeros(inputs + 1), np.empty((0, inputs + 1)), np.empty(0), np.empty(0))

    @property
    def hinges(self) -> int:
        return len(self.coefficients)

    @property
    def vector(self) -> Floats:
        parts = self.affine, self.weights.T.ravel(), self.coefficients, np.log(self.softness)
        return np.concatenate(parts)

    def moved(self, step: Floats) -> "Network":
        width = len(self.affine)
        ends = np.cumsum([width, self.weights.size, self.hinges])
        affine, weights, coefficients, logarithms = np.split(self.vector + step, ends)
        softness = np.exp(np.clip(logarithms, *np.log(SOFTNESS_RANGE)))
        return Network(affine, weights.reshape(width, self.hinges).T, coefficients, softness)

    def features(self, points: Floats) -> Floats:
        return _hinge(points @ self.weights.T, self.softness)

    def __call__(self, points: Floats) -> Floats:
        bends = [self.features(points[at]) @ self.coefficients for at in _blocks(points)]
        return points @ self.affine + np.concatenate(bends)

    def jacobian(self, points: Floats) -> Any:
        """Return (parameters, n) slopes in float32, which is enough to aim a step."""
        columns = points.T.astype(np.float32, order="C")
        sums = self.weights.astype(np.float32) @ columns
        softness, coefficients = np.array([self.softness, self.coefficients], np.float32)[..., None]
        features = _hinge(sums, softness)
        shares = coefficients / (2 * features - sums)
        slopes, by_softness = shares * features, shares * (softness**2 / 2)
        return np.vstack([columns, *(slopes * column for column in columns), features, by_softness])

    def curve(self, problem: Problem, output: int) -> Curve:
        """Return it in the user's units."""
        box, unit = problem.box, problem.units[output]
        gain = unit * self.affine[:-1] / box.radii
        offset = problem.levels[output] + unit * self.affine[-1] - gain @ box.centre
        curve = Curve(gain, float(offset), (), tuple(problem.clips[output].tolist()))
        if self.hinges == 0:
            return curve
        group = Hinges(
            centre=box.centre,
            matrix=self.weights[:, :-1] / box.radii / self.softness[:, np.newaxis],
            offsets=self.weights[:, -1] / self.softness,
            coefficients=unit * self.softness * self.coefficients,
        )
        return replace(curve, groups=(group,))


def _hinge(sums: Any, softness: Any) -> Any:
    values = sums * sums
    values += softness**2
    np.sqrt(values, out=values)
    values += sums
    values /= 2
    return values


def _blocks(rows: Any) -> list[slice]:
    return [slice(start, start + BLOCK) for start in range(0, len(rows), BLOCK)]


def grown(network: Network, targets: Targets, more: int, random: np.random.Generator) -> Network:
    """Add the most promising hinges of a pool that bend where the errors are large."""
    errors = targets.errors(network) / targets.emphasis
    counted = np.flatnonzero(errors)
    worst = counted[np.argsort(-np.abs(errors[counted]), kind="stable")[:WORST_ROWS]]
    rows = np.union1d(worst, random.permutation(counted)[:POOL_ROWS])
    if len(rows) <= len(network.affine) + network.hinges + more:
        return network
    points, errors = targets.points[rows], errors[rows]
    width = points.shape[1] - 1
    known = _unit(np.vstack([np.eye(width), network.affine[:-1], network.weights[:, :-1]]))
    turns = random.choice([0, TURN, 1 / TURN], (POOL, 1)) * _unit(random.normal(size=(POOL, width)))
    directions = _unit(random.choice(known, POOL) + turns)
    through = random.choice(points[:, :-1], POOL, p=np.abs(errors) / np.abs(errors).sum())
    pool = np.c_[directions, -np.sum(directions * through, axis=1)]
    softness = random.choice(SOFTNESSES, POOL)
    given = np.c_[points, network.features(points)]
    chosen, _ = greedy_columns(_hinge(points @ pool.T, softness), given, errors, more, 0)
    return Network(
        network.affine,
        np.vstack([network.weights, pool[chosen]]),
        np.r_[network.coefficients, np.zeros(len(chosen))],
        np.r_[network.softness, softness[chosen]],
    )


def pruned(network: Network, targets: Targets, fewer: int) -> Network:
    """Drop, one by one, the hinge that the others can best stand in for."""
    points, width = targets.points[targets.errors(network) != 0], len(network.affine)
    features = np.c_[points, network.features(points)]
    gram = features.T @ features
    inverse = np.linalg.inv(gram + (RIDGE * gram.diagonal().mean() + TINY) * np.eye(len(gram)))
    linear, kept = np.r_[network.affine, network.coefficients], np.arange(network.hinges)
    for _ in range(fewer):
        at = width + kept
        weakest = at[np.argmin(linear[at] ** 2 / inverse[at, at])]
        shares = inverse[weakest] / inverse[weakest, weakest]
        linear = linear - shares * linear[weakest]
        inverse = inverse - np.outer(shares, inverse[weakest])
        kept = kept[at != weakest]
    coefficients = linear[width + kept]
    return Network(linear[:width], network.weights[kept], coefficients, network.softness[kept])


def _unit(vectors: Floats) -> Floats:
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + TINY)


def trained(network: Network, targets: Targets, steps: int) -> Network:
    """Take Levenberg-Marquardt steps, until they no longer pay."""
    rows = len(targets.labels)
    decays = np.zeros(len(network.vector))
    decays[len(network.affine) : len(decays) - network.hinges] = DECAY

    def cost_of(trial: Network) -> tuple[float, Floats]:
        errors = targets.errors(trial)
        penalty = decays @ np.log1p(trial.vector**2) / rows
        return float(np.log(errors @ errors + TINY) + penalty), errors

    (cost, errors), damping, idle, equations = cost_of(network), FIRST_DAMPING, 0, None
    for _ in range(steps):
        curvature, slope = equations = equations or _normal_equations(network, targets, errors)
        pull, own = decays * np.mean(errors**2) / (1 + network.vector**2), curvature.diagonal()
        damped = curvature + np.diag(pull + damping * (own + EVEN_DAMPING * own.mean() + TINY))
        trial = network.moved(np.linalg.solve(damped, slope - pull * network.vector))
        trial_cost, trial_errors = cost_of(trial)
        if trial_cost < cost:
            idle = 0 if trial_cost < cost - SMALLEST_GAIN else idle + 1
            network, cost, errors, equations = trial, trial_cost, trial_errors, None
            damping = max(damping / LESS_DAMPING, LEAST_DAMPING)
        else:
            damping *= MORE_DAMPING
        if idle == PATIENCE or damping > MOST_DAMPING:
            break
    return network


def _normal_equations(network: Network, targets: Targets, errors: Floats) -> tuple[Any, Any]:
    size, counted = len(network.vector), np.flatnonzero(errors)
    curvature, slope = np.zeros((size, size)), np.zeros(size)
    for block in _blocks(counted):
        rows = counted[block]
        jacobian = network.jacobian(targets.points[rows])
        jacobian *= targets.emphasis[rows].astype(np.float32)
        curvature += jacobian @ jacobian.T
        slope += jacobian @ errors[rows].astype(np.float32)
    return curvature, slope
