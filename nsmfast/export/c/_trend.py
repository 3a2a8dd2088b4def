"""A trend's terms as runtime/trend.c reads them, and how far float32 can be from their exact sum.

With w the relative error of one operation on plain floats or on pairs, there are three parts.

- The runtime adds up, beside the sum, w of each partial sum and each term's *blur* of its size.
- An error in a coordinate moves all the terms together. So it counts with the slope of their sum,
  in which large coefficients cancel. It is affine in |x − origin|, and joins the value error.
- Bumps that are further than half their reach are under 10⁻⁷, and count as a constant.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nsmfast._base.arrays import EPSILON, Floats
from nsmfast._engine import BUMPS_END
from nsmfast._model import Bumps, Hinges, Monomials, Terms
from nsmfast.export._description import Description
from nsmfast.export.c._reals import UNDERFLOW, Real, U

KINDS = (Monomials, Bumps, Hinges)  # in the order of their numbers in the runtime
PAIR_UNIT = 2.0**-43  # each operation on pairs is within 16·2⁻⁴⁸ of its operands' sizes
# In one term. A bump's taper brings 64, as its error is raised to the 32nd power with it.
ROUNDINGS = {Monomials: 24, Bumps: 80, Hinges: 10}
STEEPEST_SHARE = 2.2  # of a bump's height: its slope, within half its reach
TAIL = 1e-7
LONGEST_TABLE = 2**24  # a float counts exactly up to here
# Plain floats will do if they hide no more than a share of the residuals' range, which counts as
# within these shares of the labels'.
PLAIN_SHARE, LABEL_SHARES = 0.02, (0.005, 0.25)
TRIAL_ROWS = 256
FRAME_WORDS = 144  # an allowance, as that of _writer.py


class _Group(NamedTuple):
    """A group, with coordinates ``matrix @ (x - origin) + shifts`` about the runtime's origin."""

    output: int
    terms: Terms
    shifts: Floats
    shift_sizes: Floats  # to which their rounding in Python is relative


@dataclass(frozen=True)
class TrendLayout:
    """All outputs' terms, for one type and one way to compute."""

    groups: list[_Group]
    model: Description
    real: Real
    pairs: bool

    @property
    def _unit(self) -> float:
        """With room for the rounding of the errors' own sum."""
        count = sum(group.terms.count for group in self.groups)
        return (PAIR_UNIT if self.pairs else U) * (1 + U) ** count

    @property
    def _rank(self) -> int:
        """The most coordinates that are held at once."""
        held = [each.terms for each in self.groups if not isinstance(each.terms, Hinges)]
        return max((len(terms.matrix) for terms in held), default=0)

    @property
    def constants(self) -> dict[str, bool | int | float | str]:
        """Those that shape the runtime's code."""
        used = {type(group.terms) for group in self.groups}
        if not used:
            return {"GROUPS": 0}
        return {
            "GROUPS": len(self.groups),
            "RANK": self._rank,
            "PAIRS": self.pairs,
            "WIDE_UNIT": self._unit,
            **{f"{kind.noun.upper()}S": kind in used for kind in KINDS},
        }

    @property
    def stack_words(self) -> int:
        """An allowance for the stack. A compiler may hold the arrays of two kinds at once."""
        words = FRAME_WORDS + self.model.inputs + 2 * (1 + self._rank)
        return words * (2 if self.pairs else 1) if self.groups else 0

    @property
    def sizes(self) -> list[Floats]:
        """Numbers that must be far from overflowing."""
        return [np.r_[each.terms.size, each.terms.stretch] for each in self.groups]

    def largest_input(self) -> float:
        """Return a size up to which no input can make a square or a sum overflow."""
        growth, real = 1 / self.real.largest, self.real
        for _, terms, shifts, _ in self.groups:
            points = terms.points if isinstance(terms, Bumps) else 0
            if np.abs(shifts).sum() + np.abs(points).max(initial=0) * len(shifts) > real.furthest:
                return 0
            growth = max(growth, np.abs(terms.matrix).sum() / real.furthest)
            growth = max(growth, len(self.groups) * terms.stretch / real.largest)
        return float(1 / growth)

    def tables(self) -> dict[str, Floats]:
        """Return an nsm_group for each group, and the numbers that they read."""
        if not self.groups:
            return {}
        rows, streams, first = [], [], 0
        for output, terms, shifts, _ in self.groups:
            counts = output, KINDS.index(type(terms)), len(shifts), terms.count, first
            rows.append([*counts, *self.real.up(self._blurs(terms))])
            streams.append(self._stream(terms, shifts))
            first += len(streams[-1])
        if first > LONGEST_TABLE:
            raise ValueError(f"the trend needs over {LONGEST_TABLE:,} numbers, too many to export")
        return {"groups": np.array(rows), "terms": np.concatenate(streams)[:, np.newaxis]}

    def _stream(self, terms: Terms, shifts: Floats) -> Floats:
        rows = self._wide(np.column_stack([terms.matrix, shifts]))
        coefficients = self._wide(terms.coefficients[:, np.newaxis])
        if isinstance(terms, Monomials):
            parts = [rows, np.hstack([terms.factors + 1, coefficients])]
        elif isinstance(terms, Bumps):
            bend = self._wide(np.array([[terms.bend]]))
            parts = [rows, bend, np.hstack([self._wide(terms.points), coefficients])]
        else:
            parts = [np.hstack([rows, coefficients])]
        return np.concatenate([part.ravel() for part in parts])

    def _wide(self, table: Floats) -> Floats:
        """With pairs, follow each number by what its rounding loses."""
        if not self.pairs:
            return table
        high = self.real.nearest(table)
        return np.stack([high, table - high], axis=-1).reshape(len(table), 2 * table.shape[1])

    def _blurs(self, terms: Terms) -> tuple[float, float]:
        """Return a term's relative error, and what a bump's gains with each unit of distance."""
        blur = self._unit * ROUNDINGS[type(terms)] + EPSILON * terms.count  # Python's sum too
        if not isinstance(terms, Bumps):
            return blur, 0
        moved = self._unit * np.linalg.norm(terms.points, axis=1).max()  # by its own rounding
        growth = STEEPEST_SHARE * self._unit * (len(terms.matrix) / 2 + 3)
        return blur + STEEPEST_SHARE * moved, growth

    def value_errors(self) -> Floats:
        """Return the affine part of each output's error: d factors of |x − origin|, a constant."""
        model, unit = self.model, self._unit
        errors = np.zeros((model.outputs, model.inputs + 1))
        for output, terms, shifts, shift_sizes in self.groups:
            slopes, roundings = _slopes(terms), model.inputs + 4
            by_input = slopes @ np.abs(terms.matrix)
            errors[output, :-1] += (U + roundings * unit) * by_input + UNDERFLOW * slopes.sum()
            errors[output, -1] += by_input @ (U * np.abs(model.origin) + 4 * UNDERFLOW)
            moved = 3 * unit * np.abs(shifts) + roundings * (EPSILON * shift_sizes + 8 * UNDERFLOW)
            errors[output, -1] += slopes @ moved + self._small_errors(terms)
        return errors

    def _small_errors(self, terms: Terms) -> float:
        """Return what underflows, in a distance's square too, and what far bumps add."""
        weight = float(np.abs(terms.coefficients).sum())
        error = weight * (len(terms.matrix) + 1) * UNDERFLOW**0.5 + 16 * terms.count * UNDERFLOW
        if isinstance(terms, Bumps):
            blur, growth = self._blurs(terms)
            # A point that rounding moves far may have been anywhere within reach.
            error += weight * (TAIL * (blur + BUMPS_END * growth) if blur < 0.01 else 2)
        return error

    def running_errors(self) -> Floats:
        """Return about the most that the runtime adds up among the samples, for each output."""
        X = self.model.X[:: 1 + len(self.model.X) // TRIAL_ROWS]
        errors, totals = np.zeros((2, len(X), self.model.outputs))
        for output, terms, _, _ in self.groups:
            each = terms.features(X) * terms.coefficients
            partial = totals[:, [output]] + each.cumsum(axis=1)
            blur, growth = self._blurs(terms)
            at_usual_distance = blur + 3 * growth
            errors[:, output] += at_usual_distance * np.abs(each).sum(axis=1)
            errors[:, output] += self._unit * np.abs(partial).sum(axis=1)
            totals[:, output] = partial[:, -1]
        return (errors + 8 * U * np.abs(totals)).max(axis=0)


def _slopes(terms: Terms) -> Floats:
    """Return the most by which a group's sum changes with each of its coordinates."""
    if isinstance(terms, Bumps):
        return np.full(len(terms.matrix), terms.steepest)
    sizes = np.abs(terms.coefficients)
    if isinstance(terms, Monomials):
        slopes = np.zeros(len(terms.matrix) + 1)  # the last is for the factor 1
        np.add.at(slopes, terms.factors, sizes[:, np.newaxis])
        return slopes[:-1]
    return sizes


def lay_out_trend(model: Description, real: Real) -> TrendLayout:
    """Return the layout of a model's terms, in pairs if plain floats would widen the band."""
    origin, groups = real.finite(real.nearest(model.origin)), []
    with np.errstate(over="ignore", invalid="ignore"):  # what overflows here is refused later
        for output, own in enumerate(model.baseline.groups if model.baseline else ()):
            for terms in (terms for terms in own if terms.count):
                gap = origin - terms.centre
                offsets = terms.offsets if isinstance(terms, Hinges) else 0
                sizes = np.abs(terms.matrix) @ np.abs(gap) + np.abs(offsets)
                groups.append(_Group(output, terms, terms.matrix @ gap + offsets, sizes))
        plain = TrendLayout(groups, model, real, pairs=False)
        if not (groups and real.widened):
            return plain
        hidden = plain.running_errors() + plain.value_errors() @ model.furthest
    ranges = np.maximum(np.ptp(model.residuals, axis=0), 2 * model.rules.noise)
    ranges = np.clip(ranges, *np.outer(LABEL_SHARES, model.spreads))
    return TrendLayout(groups, model, real, pairs=bool((hidden > PLAIN_SHARE * ranges).any()))
