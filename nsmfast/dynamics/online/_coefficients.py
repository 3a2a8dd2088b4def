"""Moves a baseline's linear coefficients to suit other samples. Its terms stay.

What is fitted is a correction to the tuned baseline, with the ridge that the samples make most
likely. So it stays put while the plant does, and wherever the samples have nothing to say.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from nsmfast._base.arrays import Floats
from nsmfast._model import NSM, Affine, Bumps, Output, Terms, Trend, parts_of, standardised
from nsmfast.fitting.trends import Curve, baseline_of

RIDGES = 10.0 ** np.arange(-13, 4.5, 0.5)  # relative to the largest eigenvalue
RESOLVED = 1e-12  # the share of a sum of squares that survives subtracting its explained part
JITTER = 1e-10  # lets the covariance of bumps that nearly coincide be factored
PASSES = 2  # the second takes exact data down to rounding


@dataclass(frozen=True)
class Coefficients:
    """Refits one output's baseline.

    Attributes
    ----------
    tuned
        The baseline that the fit chose.
    factors
        One over the spread of each input, and then of each group's terms, among the fit's samples.
    bias
        What least squares would have added to the fit's own gain, which was tuned to suit the NSM.
    """

    tuned: Curve
    factors: tuple[Floats, ...]
    bias: Floats

    @classmethod
    def of(cls, output: Output) -> Self:
        """Start from one output of a fitted model."""
        baseline, X = output.baseline, output.samples.X
        offset = baseline.at_origin - float(baseline.gains @ baseline.origin)
        tuned = Curve(baseline.gains, offset, baseline.groups, (baseline.low, baseline.high))
        blocks = [X, *(_independent(group, X) for group in tuned.groups)]
        factors = tuple(standardised(block)[1] for block in blocks)
        plain = cls(tuned, factors, np.zeros(X.shape[1]))
        if tuned.groups or output.rule.shrink == 0:
            return plain
        return replace(plain, bias=plain.refitted(output).gain - tuned.gain)

    def refitted(self, output: Output) -> Curve:
        """Return the baseline that suits the samples of a later version of the output."""
        from scipy.linalg import solve_triangular

        tuned, labels = self.tuned, output.of(output.samples.y)
        low, high = tuned.limits
        present = labels - output.residuals
        slack = RESOLVED * output.samples.magnitudes[output.number]
        unclipped = (present > low + slack) & (present < high - slack)
        if not unclipped.any():
            return tuned
        X, labels = output.samples.X[unclipped], labels[unclipped]
        left = labels - X @ (tuned.gain + self.bias) - tuned.offset
        left -= sum(group.values(X) for group in tuned.groups)

        centre = X.mean(axis=0)
        blocks = [X - centre, *(_independent(group, X) for group in tuned.groups)]
        kinds = [None, *tuned.groups]
        factors = list(map(_factors, kinds, blocks, self.factors))
        columns = np.hstack([*map(np.multiply, blocks, factors), np.ones((len(X), 1))])
        solution = _most_likely(columns, left)
        *changes, (level,) = np.split(solution, np.cumsum(list(map(len, factors))))
        gain, *of_groups = map(np.multiply, changes, factors)

        groups = []
        for group, change in zip(tuned.groups, of_groups, strict=True):
            own = solve_triangular(_root(group).T, change) if isinstance(group, Bumps) else change
            groups.append(replace(group, coefficients=group.coefficients + own))
        offset = tuned.offset + level - gain @ centre + self.bias @ centre
        return Curve(tuned.gain + gain, offset, tuple(groups), tuned.limits)


def refitted_baseline(coefficients: tuple[Coefficients, ...], model: NSM) -> Affine | Trend:
    """Return the baseline that suits a model's samples, given what refits each output's."""
    pairs = zip(coefficients, parts_of(model).outputs, strict=True)
    return baseline_of([each.refitted(output) for each, output in pairs], model.y.shape[1:])


def _factors(group: Terms | None, block: Floats, tuned: Floats) -> Floats:
    """Return what gives the columns a like size, without magnifying one that has gone quiet."""
    if isinstance(group, Bumps):
        return np.ones(group.count)
    present = standardised(block)[1]
    return np.where((tuned == 0) | ((present > 0) & (present < tuned)), present, tuned)


def _independent(group: Terms, X: Floats) -> Floats:
    """Return the terms' values, in a form whose coefficients are unrelated beforehand."""
    from scipy.linalg import solve_triangular

    if not isinstance(group, Bumps):
        return group.features(X)
    features = group.features(X).T
    return solve_triangular(_root(group), features, lower=True, check_finite=False).T


def _root(bumps: Bumps) -> Floats:
    """Return the Cholesky factor of the covariance of the bumps' own points."""
    from scipy.linalg import cholesky

    rank = len(bumps.matrix)
    covariance = replace(bumps, centre=np.zeros(rank), matrix=np.eye(rank)).features(bumps.points)
    return cholesky(covariance + JITTER * np.eye(bumps.count), lower=True, check_finite=False)


def _most_likely(columns: Floats, target: Floats) -> Floats:
    """Return the coefficients of a ridge regression, with the ridge of the greatest evidence."""
    values, vectors = np.linalg.eigh(columns.T @ columns)
    ridges = RIDGES[:, np.newaxis] * values[-1]
    padded = np.maximum(values, 0) + ridges
    complexities = np.log(padded / ridges).sum(axis=1)
    solution = np.zeros(len(values))
    for _ in range(PASSES):
        left = target - columns @ solution
        size = np.hypot.reduce(left, initial=0)
        if size == 0:
            break
        along = (left / size) @ columns @ vectors
        unexplained = np.maximum(1 - (along**2 / padded).sum(axis=1), RESOLVED)
        best = np.argmin(len(left) * np.log(unexplained) + complexities)
        solution += size * (vectors @ (along / padded[best]))
        if unexplained[best] > np.sqrt(RESOLVED):
            break
    return solution
