"""A trend's terms in CasADi's symbols, with derivatives that are finite and exact everywhere."""

from collections.abc import Sequence
from typing import Any

from numpy.polynomial import Polynomial

from nsmfast._base.extras import optional
from nsmfast._engine import BUMPS_END
from nsmfast._model import Bumps, Hinges, Monomials, Terms, centred_dot

SETTLED = 256  # beyond this, a levelled coordinate is ±1 to the last digit
SERIES_REACH, SERIES_TERMS = 1e-3, 6  # this near its top, a bump's series is exact in float64
NEGLIGIBLE_SQUARE = 1e-60  # keeps the derivatives of a distance finite at 0


def sum_of(group: Terms, x: Sequence[Any]) -> Any:
    """Return a group's value, given each input."""
    if group.count == 0:
        return 0
    casadi = optional("casadi")
    z = [centred_dot(row, x, group.centre) for row in group.matrix]
    features = FEATURES[type(group)](casadi, group, z)
    return casadi.dot(casadi.SX(group.coefficients.copy()), features)


def _monomials(casadi: Any, group: Monomials, z: list[Any]) -> Any:
    held = [casadi.fmin(casadi.fmax(each, -SETTLED), SETTLED) for each in z]
    s = [*(each / (1 + each**8) ** (1 / 8) for each in held), casadi.SX(1)]
    return casadi.vertcat(*(s[a] * s[b] * s[c] for a, b, c in group.factors.tolist()))


def _bumps(casadi: Any, group: Bumps, z: list[Any]) -> Any:
    """Near a top the formula's slopes cancel, and its second derivatives would be rounding."""
    gaps = (each - casadi.DM(line) for each, line in zip(z, group.points.T.copy(), strict=True))
    squares = sum((gap**2 for gap in gaps), casadi.SX.zeros(group.count))
    squares = casadi.fmin(squares, BUMPS_END**2)
    rho = casadi.sqrt(squares + NEGLIGIBLE_SQUARE)

    def height(rho: Any) -> Any:
        return (1 - rho / BUMPS_END) ** BUMPS_END * (1 + rho + group.bend * rho**2)

    series = 0
    for factor in reversed(height(Polynomial([0, 1])).coef[2:SERIES_TERMS].tolist()):
        series = series * rho + factor
    return casadi.if_else(rho < SERIES_REACH, 1 + squares * series, height(rho))


def _hinges(casadi: Any, group: Hinges, z: list[Any]) -> Any:
    w = casadi.vertcat(*z) + casadi.DM(group.offsets.copy())
    size = casadi.if_else(w > 0, w, -w)  # fabs has the slope 0 at 0, which is neither side's
    return (w + size) / 2 + 0.5 / (size + casadi.hypot(w, 1))


FEATURES: dict[type[Terms], Any] = {Monomials: _monomials, Bumps: _bumps, Hinges: _hinges}
