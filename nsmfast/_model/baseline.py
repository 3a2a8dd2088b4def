"""One output's baseline, about the model's origin. Its values come from the core."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from nsmfast._base.arrays import Floats
from nsmfast._base.points import as_queries
from nsmfast._engine import BaselineTerms, Space
from nsmfast._model.terms import Terms


@dataclass(frozen=True)
class Baseline:
    """``clip(at_origin + gains @ (x - origin) + groups(x), low, high)``; zeros if there is none."""

    origin: Floats
    gains: Floats
    at_origin: float
    low: float
    high: float
    groups: tuple[Terms, ...] = ()

    @property
    def packed(self) -> BaselineTerms:
        """What the engine needs."""
        groups = [group.packed for group in self.groups]
        return BaselineTerms(self.gains, self.at_origin, self.low, self.high, groups)

    @property
    def is_clipped(self) -> bool:
        """Whether it has a limit."""
        return math.isfinite(self.low) or math.isfinite(self.high)

    def expression(self, x: Sequence[Any]) -> Any:
        """Return its affine part, given each input as a number or a symbol."""
        return centred_dot(self.gains, x, self.origin) + self.at_origin


def centred_dot(factors: Floats, x: Sequence[Any], origin: Floats) -> Any:
    """Return ``factors @ (x - origin)``, for inputs that may be symbols."""
    terms = zip(factors.tolist(), x, origin.tolist(), strict=True)
    return sum(factor * (value - centre) for factor, value, centre in terms)


class Evaluation:
    """Answers queries for baselines that belong to no model. `shape` is that of one answer."""

    def __init__(self, baselines: Sequence[Baseline], shape: tuple[int, ...]) -> None:
        packed = [each.packed for each in baselines]
        self._space = Space(baselines[0].origin, None, 2, 1, len(baselines), packed)
        self._shape = shape

    def __call__(self, Q: Any, threads: int | None) -> Any:
        """Return the values, shaped as a model's predictions."""
        points, shape = as_queries(Q, self._space.inputs, None, self._space.largest)
        return self._space.baselines(points, threads).reshape(shape + self._shape)[()]
