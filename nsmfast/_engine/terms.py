"""The nonlinear terms of a trend, as the core reads them. It trusts their shapes and indices."""

from typing import NamedTuple

import numpy as np

from nsmfast._base.arrays import Floats
from nsmfast._engine import _core
from nsmfast._engine.machine import threads_for

pack_monomials, pack_bumps, pack_hinges = _core.Monomials, _core.Bumps, _core.Hinges


class PackedTerms(NamedTuple):
    """A group of terms, and the most by which it magnifies an input."""

    compiled: _core.Terms
    stretch: float

    def features(self, points: Floats) -> Floats:
        """Return each term before its coefficient, (N, m)."""
        return self._table(points, of_features=True)

    def values(self, points: Floats) -> Floats:
        """Return the group's sum, (N,)."""
        return self._table(points, of_features=False)[:, 0]

    def _table(self, points: Floats, of_features: bool) -> Floats:
        threads = threads_for(None, len(points) * self.compiled.time)
        points = np.ascontiguousarray(points, np.float64)
        return _core.TermTable().of(self.compiled, points, of_features, threads)
