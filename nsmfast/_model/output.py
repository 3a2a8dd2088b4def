"""One output of a model."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nsmfast._base.arrays import Floats
from nsmfast._engine import Rule
from nsmfast._model.baseline import Baseline
from nsmfast._model.cones import Rounding
from nsmfast._model.samples import Samples


@dataclass(frozen=True)
class Output:
    """A view of one output: its metric, residuals, constants, baseline and rounding allowance."""

    samples: Samples
    number: int
    rule: Rule

    @property
    def metric(self) -> int:
        """Which of the model's metrics it is measured in."""
        return self.samples.geometry.metric_of(self.number)

    @property
    def matrix(self) -> Floats:
        """Its weights, (r, d)."""
        return self.samples.geometry.matrix(self.metric)

    @property
    def unit_distances(self) -> Floats:
        """The distance that a step of 1 along each input makes, (d,)."""
        return self.samples.geometry.lengths(self.matrix.T)

    @property
    def points(self) -> Floats:
        """The samples in its coordinates, (N, r)."""
        return self.samples.geometry.coordinates(self.samples.X, self.metric)

    @property
    def residuals(self) -> Floats:
        """The labels less the baseline, (N,)."""
        return self.samples.residuals[:, self.number]

    @property
    def baseline(self) -> Baseline:
        """Its baseline."""
        return self.samples.geometry.output_baselines[self.number]

    @property
    def rounding(self) -> Rounding:
        """What a proof about it must allow for."""
        return Rounding(float(self.samples.magnitudes[self.number]))

    @property
    def is_limited(self) -> bool:
        """Whether it has a limit."""
        return bool(np.isfinite([self.rule.low, self.rule.high]).any())

    def of(self, values: Any) -> Any:
        """Return its column of an answer to a list of queries."""
        return values.reshape(len(values), -1)[:, self.number]
