"""Bumps: the mean of a Gaussian process, with a length for each coordinate."""

import math
from dataclasses import dataclass, replace

import numpy as np

from nsmfast._base.arrays import Floats
from nsmfast._model import Bumps
from nsmfast.fitting.trends._curve import Curve
from nsmfast.fitting.trends._sheet import EXACT, Sheet, affine_errors

# Learning the lengths costs the cube of the rows. In a hurry it takes a third, within two counts.
MOST_LEARNED, HURRIED = 900, (250, 600)
MOST_STEPS, CONVERGED = 30, 1e-3  # the latter is a gain in likelihood, for each row
LOG_LENGTHS, LOG_NOISES = (-4.0, 6.0), (math.log(1e-10), math.log(1e3))
FIRST_NOISES = (-2.0, -6.0, -10.0)  # logarithms
DOUBT = 2.5  # of a length's logarithm, beforehand
EVIDENCE = 3.0  # the log-likelihood by which bumps must beat pure noise
HOPELESS = 1e3  # the cost of a covariance that cannot be factored
MOST_POINTS, MOST_CANDIDATES, WORK = 1500, 2000, 3e9  # the last caps rows × points²
UNEXPLAINED = 0.3  # points are added until none leaves more variance than this share of the noise


@dataclass(frozen=True)
class _Process:
    """A Gaussian process in a frame. Its noise is a variance, relative to the signal's."""

    frame: Floats
    logarithms: Floats  # of each length, and then of the noise
    smooth: bool
    cost: float = math.inf  # minus the log-likelihood, less that of pure noise

    @property
    def matrix(self) -> Floats:
        return self.frame / np.exp(self.logarithms[:-1, np.newaxis])

    @property
    def noise(self) -> float:
        return math.exp(self.logarithms[-1])


def bumps(sheet: Sheet, hurried: bool) -> Curve | None:
    """Learn the lengths, and place the bumps. Returns None if the rest looks like noise."""
    errors, counted = affine_errors(sheet)
    if np.mean(errors**2) <= EXACT:
        return None
    count = int(np.clip(len(errors) // 3, *HURRIED)) if hurried else MOST_LEARNED
    some = sheet.with_rows(sheet.X[counted], errors[counted] / errors.std(), count)
    starts = (
        _Process(frame, np.r_[np.full(len(frame), math.log(len(frame)) / 2), 0], smooth=False)
        for frame in sheet.frames()
    )
    process = min((_learned(some, start) for start in starts), key=lambda each: each.cost)
    if process.cost > -EVIDENCE:
        return None
    # A smoother process needs shorter lengths for the same look.
    smoother = replace(process, logarithms=process.logarithms - math.log(2), smooth=True)
    process = min(process, _learned(some, smoother), key=lambda each: each.cost)
    return _with_points(sheet, process)


def _learned(sheet: Sheet, start: _Process) -> _Process:
    """Maximise the likelihood of the sheet's y. Matérn's functions stand in for the bumps."""
    from scipy.linalg import lapack
    from scipy.optimize import minimize

    points, y, rows = sheet.placed(start.frame), sheet.y - sheet.y.mean(), len(sheet.y)
    usual = math.log(len(start.frame)) / 2 + 1

    def cost_and_slopes(logarithms: Floats, with_slopes: bool = True) -> tuple[float, Floats]:
        z, noise = points / np.exp(logarithms[:-1]), math.exp(logarithms[-1])
        covariance, bends = _matern(z, start.smooth)
        covariance.flat[:: rows + 1] += noise
        factor, failed = lapack.dpotrf(covariance.T, lower=True, overwrite_a=True)
        if failed:
            return HOPELESS, np.zeros_like(logarithms)
        weights, _ = lapack.dpotrs(factor, y, lower=True)
        signal, oddness = y @ weights / rows, (logarithms[:-1] - usual) / DOUBT
        cost = rows / 2 * math.log(signal / y.var()) + np.log(factor.diagonal()).sum()
        cost = (cost + oddness @ oddness / 2) / rows
        if not with_slopes:  # which take twice as long as the cost
            return cost, np.zeros_like(logarithms)
        inverse, _ = lapack.dpotri(factor, lower=True, overwrite_c=True)
        by_noise = noise * (inverse.trace() - weights @ weights / signal) / 2
        bends *= inverse + inverse.T - np.outer(weights, weights / signal)  # its diagonal cancels
        by_length = bends.sum(axis=1) @ z**2 - np.einsum("ij,ij->j", z, bends @ z)
        return cost, np.r_[by_length + oddness / DOUBT, by_noise] / rows

    first = start.logarithms
    if not start.smooth:  # from a noise that is far off, a step would overshoot to no length
        firsts = (np.r_[start.logarithms[:-1], noise] for noise in FIRST_NOISES)
        first = min(firsts, key=lambda at: cost_and_slopes(at, with_slopes=False)[0])
    best = minimize(
        cost_and_slopes,
        first,
        jac=True,
        method="L-BFGS-B",
        bounds=[LOG_LENGTHS] * len(start.frame) + [LOG_NOISES],
        options={"maxfun": MOST_STEPS, "ftol": CONVERGED / 10, "gtol": CONVERGED},
    )
    return replace(start, logarithms=best.x, cost=best.fun * rows)


def _matern(z: Floats, smooth: bool) -> tuple[Floats, Floats]:
    """Return the covariances of 3/2 or 5/2, and minus their slopes over the distance."""
    from scipy.spatial.distance import cdist

    distances = cdist(z, z)
    np.minimum(distances, 100, out=distances)  # products of smaller numbers are slow
    decay = np.exp(-distances)
    rough = (1 + distances) * decay
    if not smooth:
        return rough, decay
    return rough + distances**2 * decay / 3, rough / 3


def _with_points(sheet: Sheet, process: _Process) -> Curve:
    """Put bumps where they add most, by a pivoted Cholesky factorisation."""
    from scipy.linalg import lapack

    X = sheet.at_most(MOST_CANDIDATES).X
    candidates = _bumps_at(sheet, process, X)
    factor, order, rank, _ = lapack.dpstrf(
        candidates.features(X).T, tol=UNEXPLAINED * process.noise, lower=True, overwrite_a=True
    )
    if 2 * rank > len(sheet.X) and len(sheet.X) <= MOST_POINTS and not sheet.is_saturated.any():
        return _at_every_row(sheet, process)
    count = max(1, min(rank, MOST_POINTS, int(math.sqrt(WORK / len(sheet.X)))))
    terms = _bumps_at(sheet, process, X[order[:count] - 1])
    return _at_some_points(sheet, terms, np.tril(factor[:count, :count]), process.noise)


def _bumps_at(sheet: Sheet, process: _Process, X: Floats) -> Bumps:
    return Bumps(
        centre=sheet.axes.centre,
        matrix=process.matrix,
        points=(X - sheet.axes.centre) @ process.matrix.T,
        smooth=process.smooth,
        coefficients=np.zeros(len(X)),
    )


def _at_some_points(sheet: Sheet, terms: Bumps, factor: Floats, noise: float) -> Curve:
    """`factor` is that of the points' covariance, and makes the coefficients independent."""
    from scipy.linalg import solve_triangular

    features = solve_triangular(factor, terms.features(sheet.X).T, lower=True, overwrite_b=True).T
    # What the points leave unexplained acts as noise too.
    unexplained = max(0.0, 1 - np.einsum("ij,ij", features, features) / len(features))
    independent = sheet.solved(features, noise + unexplained, sheet.line_values)
    group = replace(terms, coefficients=solve_triangular(factor.T, independent))
    return sheet.curve(
        sheet.line, [group], lambda other: _at_some_points(other, terms, factor, noise)
    )


def _at_every_row(sheet: Sheet, process: _Process) -> Curve:
    """With a bump at every row, the covariance itself gives the answer in a quarter of the time."""
    from scipy.linalg import cho_factor, cho_solve

    terms = _bumps_at(sheet, process, sheet.X)
    covariance = terms.features(sheet.X)
    covariance.flat[:: len(covariance) + 1] += process.noise
    factor = cho_factor(covariance.T, overwrite_a=True, check_finite=False)
    group = replace(terms, coefficients=cho_solve(factor, sheet.labels - sheet.line_values))
    return sheet.curve(sheet.line, [group], lambda other: _at_every_row(other, process))
