"""What an export needs to know of a model, as plain arrays. It knows no target language."""

from dataclasses import dataclass

import numpy as np

from nsmfast._base.arrays import Floats
from nsmfast._base.tables import Names
from nsmfast._model.nsm import NSM


@dataclass(frozen=True)
class Baseline:
    """``clip(gains @ (x - origin) + at_origin, *limits.T)``, with a row for each output."""

    gains: Floats  # (k, d)
    at_origin: Floats  # (k,)
    limits: Floats  # (k, 2)


@dataclass(frozen=True)
class Rules:
    """How cones become answers, with an entry for each output."""

    lipschitz: Floats
    noise: Floats
    margin: Floats
    shrink: Floats
    limits: Floats  # (k, 2), infinite where there is none

    @property
    def bound_lipschitz(self) -> Floats:
        """The constant that the bounds use."""
        with np.errstate(over="ignore"):
            return self.margin * self.lipschitz

    @property
    def bound_noise(self) -> Floats:
        """The noise that the bounds use."""
        return self.margin * self.noise


@dataclass(frozen=True)
class Description:
    """A model of N samples, d inputs and k outputs.

    There is one metric for all the outputs, or one for each.
    """

    X: Floats  # (N, d)
    labels: Floats  # (N, k)
    residuals: Floats  # (N, k): the labels less the baseline
    magnitudes: Floats  # (k,): max|label| + max|baseline|, which sets the size of rounding
    origin: Floats  # (d,)
    matrices: Floats  # (metrics, width, d)
    points: Floats  # (metrics, N, width): the samples as each metric sees them
    weighted: bool  # if not, the points are X itself, and not taken about the origin
    mixed: bool  # whether the matrices are more than diagonal
    p: float
    exponent: float
    rules: Rules
    baseline: Baseline | None
    domain: Floats | None  # (d, 2): outside it there are no bounds
    checked: bool  # whether the samples are known to obey the constants
    input_names: Names | None
    output_names: Names | None

    @property
    def inputs(self) -> int:
        """The number of inputs."""
        return self.X.shape[1]

    @property
    def outputs(self) -> int:
        """The number of outputs."""
        return self.labels.shape[1]

    @property
    def served(self) -> list[slice]:
        """The outputs that each metric serves."""
        count = self.outputs // len(self.matrices)
        return [slice(first, first + count) for first in range(0, self.outputs, count)]

    def metric_of(self, output: int) -> int:
        """Return the metric that serves an output."""
        return output if len(self.matrices) > 1 else 0


def describe(model: NSM) -> Description:
    """Return the description of a model."""
    samples, settings, geometry = model._samples, model._settings, model._samples.geometry
    metrics = range(len(geometry.columns))
    baseline = None
    if model.baseline is not None:
        baseline = Baseline(geometry.gains, geometry.at_origin, geometry.baseline_limits)
    return Description(
        X=model.X,
        labels=model.y.reshape(len(model.X), -1),
        residuals=samples.residuals,
        magnitudes=samples.magnitudes.sum(axis=0),
        origin=model.origin,
        matrices=np.array([geometry.matrix(metric) for metric in metrics]),
        points=np.array([geometry.coordinates(model.X, metric) for metric in metrics]),
        weighted=model.weights is not None,
        mixed=np.ndim(model.weights) > 1,
        p=model.p,
        exponent=model.exponent,
        rules=Rules(
            settings.lipschitz, settings.noise, settings.margin, settings.shrink, settings.limits
        ),
        baseline=baseline,
        domain=None,
        checked=model.check,
        input_names=model.input_names,
        output_names=model.output_names,
    )
