"""The arguments of a model that its index does not depend on."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from nsmfast._base.arguments import as_choice, as_limits, as_numbers, by_output, for_each_output
from nsmfast._base.arrays import LARGEST, Floats
from nsmfast._base.tables import Names
from nsmfast._engine import _core

RANGES = {
    "lipschitz": (0, math.inf),
    "noise": (0, LARGEST),
    "margin": (1, 1e25),
    "shrink": (0, 1),
}


@dataclass(frozen=True)
class Settings:
    """Each as the user gave it, and the numbers again as a table."""

    given: dict[str, Any]
    table: Floats  # (k, 6): lipschitz, noise, margin, shrink, low and high

    @classmethod
    def checked(cls, outputs: int, names: Names | None, **given: Any) -> Self:
        """Take lipschitz, noise, margin, shrink, limits, method and check."""
        table, given = np.empty((outputs, 6)), by_output(given, names)
        for at, (name, (low, high)) in enumerate(RANGES.items()):
            given[name] = as_numbers(name, given[name], low, high)
            table[:, at] = for_each_output(name, given[name], outputs)
        given["limits"] = as_limits(given["limits"])
        for at, limit in enumerate(given["limits"] or (-math.inf, math.inf)):
            table[:, len(RANGES) + at] = for_each_output("limits", limit, outputs)
        as_choice("method", given["method"], _core.METHODS)
        if not isinstance(given["check"], int | np.bool_):
            raise TypeError(f"check must be True or False, not {given['check']!r}")
        given["check"] = bool(given["check"])
        return cls(given, table)

    def changed(self, names: Names | None, **changes: Any) -> Self:
        """Return settings that differ as given."""
        return self.checked(len(self.table), names, **(self.given | changes))

    @property
    def lipschitz(self) -> Floats:
        """One for each output."""
        return self.table[:, 0]

    @property
    def noise(self) -> Floats:
        """One for each output."""
        return self.table[:, 1]

    @property
    def margin(self) -> Floats:
        """One for each output."""
        return self.table[:, 2]

    @property
    def shrink(self) -> Floats:
        """One for each output."""
        return self.table[:, 3]

    @property
    def limits(self) -> Floats:
        """Low and high for each output, infinite where there is none."""
        return self.table[:, 4:]

    @property
    def bound_lipschitz(self) -> Floats:
        """The constant that the bounds use, for each output."""
        with np.errstate(over="ignore"):
            return self.margin * self.lipschitz

    @property
    def bound_noise(self) -> Floats:
        """The noise that the bounds use, for each output."""
        return self.margin * self.noise

    def rules(self, magnitudes: Floats) -> Floats:
        """Return the rows that the core reads as its Rule, for samples of the given magnitudes."""
        return np.column_stack([self.table, magnitudes[0] + magnitudes[1]])
