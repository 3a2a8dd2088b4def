"""What is known of the law before it is learned: its box, its limits and its scale."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from nsmfast._base.arguments import for_each_output
from nsmfast._base.arrays import Floats

NEAR_LIMIT = 1e-5  # in units; an interior-point solver stops short of its limits
PAST_LIMIT = 0.05  # in units; more than a solver's tolerance explains
PLATEAU = 0.02  # the share of answers at an extreme that shows a limit


@dataclass(frozen=True)
class Box:
    """The domain. Its own coordinates run from -1 to 1."""

    ends: Floats  # (d, 2)

    @property
    def inputs(self) -> int:
        return len(self.ends)

    @property
    def centre(self) -> Floats:
        return self.ends.mean(axis=1)

    @property
    def radii(self) -> Floats:
        return (self.ends[:, 1] - self.ends[:, 0]) / 2

    def placed(self, X: Floats) -> Floats:
        """Return states in the box's coordinates."""
        return (X - self.centre) / self.radii

    def states(self, places: Floats) -> Floats:
        """Undo `placed`."""
        return np.clip(self.centre + places * self.radii, *self.ends.T)


class Solves(NamedTuple):
    """Feasible solves. An equilibrium is the first."""

    X: Floats
    y: Floats  # (n, k)
    is_uniform: Any  # whether a row was drawn evenly from the box

    def joined(self, more: "Solves") -> "Solves":
        return Solves(*map(np.concatenate, zip(self, more, strict=True)))


@dataclass(frozen=True)
class Problem:
    """The arrays have an entry for each output."""

    box: Box
    output_shape: tuple[int, ...]
    limits: Any  # the user's
    clips: Floats  # (k, 2): the user's limits, or else those that the answers show
    levels: Floats
    units: Floats
    is_pinned: bool

    @classmethod
    def of(
        cls, box: Box, y: Floats, output_shape: tuple[int, ...], limits: Any, is_pinned: bool
    ) -> Self:
        """Read the scale and the plateaus from the first answers."""
        spreads = np.ptp(y, axis=0) / 2
        units = np.where(spreads > 0, spreads, 1.0)
        given = (-np.inf, np.inf) if limits is None else limits
        clips = np.empty((y.shape[1], 2))
        for side, extremes in enumerate([y.min(axis=0), y.max(axis=0)]):
            end = for_each_output("limits", given[side], y.shape[1])
            shares = np.mean(np.abs(y - extremes) <= NEAR_LIMIT * units, axis=0)
            is_plateau = (shares >= PLATEAU + 1 / len(y)) & (spreads > 0)
            clips[:, side] = np.where(np.isinf(end) & is_plateau, extremes, end)
        past = np.abs(y - np.clip(y, *clips.T)) > PAST_LIMIT * units
        if past.any():
            raise ValueError(
                f"the solver returned {y[past][0]:.6g}, which is outside the limits; "
                "widen them, or clip the solver's answer"
            )
        return cls(box, output_shape, limits, clips, y.mean(axis=0), units, is_pinned)

    def allowing(self, y: Floats) -> Self:
        """Drop any clip that later answers pass: it was a plateau, and no limit."""
        y, slack = self.limited(y), NEAR_LIMIT * self.units
        low, high = self.clips.T
        low = np.where(y.min(axis=0) < low - slack, -np.inf, low)
        high = np.where(y.max(axis=0) > high + slack, np.inf, high)
        return replace(self, clips=np.c_[low, high])

    def shaped(self, values: Floats) -> Any:
        """Return (..., k) values in the shape of the solver's answers."""
        return values if self.output_shape else values[..., 0]

    def limited(self, y: Floats) -> Floats:
        """Return answers without what a solver's tolerance put past the user's limits."""
        return y if self.limits is None else np.clip(y, *self.limits)
