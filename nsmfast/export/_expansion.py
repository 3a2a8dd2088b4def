"""A baseline near a point: its tangent plane, and a bound on what that leaves out.

At a step h from the point, the plane leaves out the Hessian's term, and a remainder of at most a
sixth of the largest third derivative along h. Each kind of term bounds that, everywhere, by
``‖F h‖³`` for some matrix F. Stacking the groups' matrices bounds their sum.

The Hessian's term only widens the bounds. In the prediction it would turn the plant's gains round
far from the point, and lure a solver there.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from nsmfast._base.arrays import EPSILON, Floats
from nsmfast._base.extras import optional
from nsmfast._engine import BUMPS_END
from nsmfast._model import Baseline, Bumps, Hinges, Monomials, Terms
from nsmfast.export._softening import FEATURE_ROUNDINGS, Numbers, rounding_of_terms
from nsmfast.export._trend_symbols import NEGLIGIBLE_SQUARE, SETTLED

# The largest third derivative of one term along a unit vector of z, rounded up.
HINGE_THIRD = 0.44
BUMP_THIRD, SMOOTH_BUMP_THIRD = 2.05, 0.32
# By the number of factors. It is the product rule, with |s|, |s'| ≤ 1, |s''| ≤ 2.2 and |s'''| ≤ 8.
MONOMIAL_THIRDS = np.array([0, 8, 2 * 8 + 6 * 2.2, 3 * 8 + 18 * 2.2 + 6])
ROUNDING = FEATURE_ROUNDINGS * EPSILON


class Derivatives(NamedTuple):
    """Of a group at n points, by its r coordinates z."""

    first: Floats  # (n, r)
    second: Floats  # (n, r, r)
    third: Floats  # (r,); along a step dz, the third derivative is within ‖∛third · dz‖³


def expansion_of(baseline: Baseline, points: Floats) -> Numbers:
    """Return the numbers of the expansion about each point, before any saturation."""
    count, inputs = points.shape
    moved = points - baseline.origin
    value = moved @ baseline.gains + baseline.at_origin
    gradient = np.tile(baseline.gains, (count, 1))
    hessian = np.zeros((count, inputs, inputs))
    slack = ROUNDING * (np.abs(moved) @ np.abs(baseline.gains) + abs(baseline.at_origin))
    factors = [np.zeros((inputs, inputs))]
    for group in baseline.groups:
        if group.count == 0:
            continue
        matrix, centred = group.matrix, points - group.centre
        first, second, third = DERIVATIVES[type(group)](group, centred @ matrix.T)
        value += group.values(points)
        gradient += first @ matrix
        hessian += matrix.T @ second @ matrix
        factors.append(np.cbrt(third / 6)[:, np.newaxis] * matrix)
        slack += ROUNDING * group.size * (np.abs(centred) @ np.abs(matrix).T).max(axis=1, initial=0)
    remainder = np.linalg.qr(np.vstack(factors), mode="r")  # the same lengths, from a square matrix
    return {
        "centre": points,
        "value": value,
        "gradient": gradient,
        "hessian": hessian,
        "remainder": np.broadcast_to(remainder, hessian.shape),
        "slack": slack + 2 * rounding_of_terms(baseline),  # at the centre, and at x
    }


def expanded(numbers: Numbers, x: Any) -> tuple[Any, Any]:
    """Return the plane at x in symbols, and how far the baseline can be from it."""
    casadi = optional("casadi")
    step, gradient = x - numbers["centre"], numbers["gradient"]
    unit, _ = casadi.vertsplit(numbers["softness"])
    bend = casadi.hypot(casadi.bilin(numbers["hessian"], step, step) / 2, unit)
    squares = casadi.sumsqr(casadi.mtimes(numbers["remainder"], step))
    rounding = casadi.sumsqr(ROUNDING * gradient * step)
    rest = (squares + NEGLIGIBLE_SQUARE) ** 1.5 + casadi.sqrt(rounding + NEGLIGIBLE_SQUARE)
    return numbers["value"] + casadi.dot(gradient, step), numbers["slack"] + bend + rest


def _diagonal(rows: Floats) -> Floats:
    return rows[..., np.newaxis] * np.eye(rows.shape[1])


def _monomials(group: Monomials, z: Floats) -> Derivatives:
    rank, z = z.shape[1], np.clip(z, -SETTLED, SETTLED)
    base = 1 + z**8
    levelled = np.c_[z * base ** (-1 / 8), np.ones(len(z))]
    slopes, bends = base ** (-9 / 8), -9 * z**7 * base ** (-17 / 8)
    # As a cubic form in the levelled coordinates and the number 1, with symmetric coefficients.
    form = np.zeros((rank + 1,) * 3)
    np.add.at(form, tuple(group.factors.T), group.coefficients)
    form = form + form.transpose(1, 2, 0) + form.transpose(2, 0, 1)
    second = np.tensordot(levelled, form + form.transpose(0, 2, 1), 1)
    first = (second @ levelled[..., np.newaxis])[:, :rank, 0] / 2
    second = second[:, :rank, :rank] * slopes[:, np.newaxis] * slopes[..., np.newaxis]
    third = np.abs(group.coefficients) @ MONOMIAL_THIRDS[(group.factors >= 0).sum(axis=1)]
    return Derivatives(first * slopes, second + _diagonal(first * bends), np.full(rank, third))


def _bumps(group: Bumps, z: Floats) -> Derivatives:
    gaps = z[:, np.newaxis] - group.points
    rho = np.sqrt(np.einsum("nmr,nmr->nm", gaps, gaps) + NEGLIGIBLE_SQUARE)
    left = np.maximum(1 - rho / BUMPS_END, 0)
    # A bump's slope along rho is -rho * left ** (BUMPS_END - 1) * line.
    rise = group.bend * (1 + 2 / BUMPS_END)
    line = 1 + 1 / BUMPS_END - 2 * group.bend + rise * rho
    scaled = group.coefficients * left ** (BUMPS_END - 2)
    across = -scaled * left * line
    along = scaled * ((1 - 1 / BUMPS_END) * line - left * rise) / rho
    second = (gaps * along[..., np.newaxis]).transpose(0, 2, 1) @ gaps
    second += across.sum(axis=1)[:, np.newaxis, np.newaxis] * np.eye(z.shape[1])
    third = group.size * (SMOOTH_BUMP_THIRD if group.smooth else BUMP_THIRD)
    return Derivatives(np.einsum("nm,nmr->nr", across, gaps), second, np.full(z.shape[1], third))


def _hinges(group: Hinges, z: Floats) -> Derivatives:
    w = z + group.offsets
    inverse, halves = 1 / np.hypot(w, 1), group.coefficients / 2
    third = HINGE_THIRD * np.abs(group.coefficients)
    return Derivatives(halves * (1 + w * inverse), _diagonal(halves * inverse**3), third)


DERIVATIVES: dict[type[Terms], Callable[[Any, Floats], Derivatives]] = {
    Monomials: _monomials,
    Bumps: _bumps,
    Hinges: _hinges,
}
