"""From the winners of a search to a result."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nsmfast._base.arrays import Floats, Mask
from nsmfast._engine import _core

WINNER_FIELDS = ("key", "distance", "label", "row")


class Rule(NamedTuple):
    """One output's constants, in the order of the core's Rule."""

    lipschitz: float
    noise: float
    margin: float
    shrink: float
    low: float
    high: float

    @property
    def bound_lipschitz(self) -> float:
        """The constant that the bounds use."""
        return self.margin * self.lipschitz

    @property
    def bound_noise(self) -> float:
        """The noise that the bounds use."""
        return self.margin * self.noise


@dataclass(frozen=True)
class Winners:
    """All that the finish needs to know of some queries."""

    table: Floats  # (queries, metrics, goals, WINNER_FIELDS)
    baselines: Floats  # (queries, k)
    in_domain: Mask  # (queries,)

    def merged(self, others: "Winners", first_row: int) -> "Winners":
        """Return the winners among these samples and others, whose rows begin at `first_row`."""
        table = others.table.copy()
        table[..., WINNER_FIELDS.index("row")] += first_row
        _core.keep_first(table, self.table)
        return replace(self, table=table)


@dataclass(frozen=True)
class Finish:
    """What turns winners into answers. It pickles, so it can go where the samples are not."""

    rules: Sequence[Rule]
    magnitudes: Floats  # of each output: the largest absolute label plus the largest baseline
    domain: Floats | None
    metrics: int
    width: int
    p: float
    exponent: float

    def compiled(self) -> _core.Finisher:
        """Return the core's form."""
        magnitudes = self.magnitudes.tolist()
        table = np.array([(*rule, size) for rule, size in zip(self.rules, magnitudes, strict=True)])
        return _core.Finisher(table, self.domain, self.metrics, self.width, self.p, self.exponent)

    def fields(self, winners: Winners) -> list[NDArray[Any]]:
        """Return every field of the result, each (queries, k)."""
        fields = [np.empty(winners.baselines.shape, kind) for kind in _core.FIELD_TYPES]
        self.compiled().fill(winners.table, winners.baselines, winners.in_domain, fields)
        return fields
