"""What an export needs to know of a model, as plain arrays. It knows no target language."""

from dataclasses import dataclass

import numpy as np

from nsmfast._base.arrays import Floats
from nsmfast._base.names import Names
from nsmfast._model import Parts, Settings, Terms


@dataclass(frozen=True)
class Baselines:
    """``clip(gains @ (x - origin) + at_origin + groups(x), *limits.T)``, for each output."""

    gains: Floats  # (k, d)
    at_origin: Floats  # (k,)
    limits: Floats  # (k, 2)
    groups: list[tuple[Terms, ...]]  # of a trend's terms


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
    furthest: Floats  # (d + 1,): the samples' largest |x − origin|, and then a 1
    matrices: Floats  # (metrics, width, d)
    points: Floats  # (metrics, N, width): the samples as each metric sees them
    served: list[slice]  # the outputs that each metric serves
    weighted: bool  # if not, the points are X itself, and not taken about the origin
    mixed: bool  # whether the matrices are more than diagonal
    p: float
    exponent: float
    rules: Settings  # read for its constants and limits, which have an entry for each output
    baseline: Baselines | None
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
    def spreads(self) -> Floats:
        """The labels' range, (k,), or the noise's if that is wider, as a law's few samples have."""
        return np.maximum(np.ptp(self.labels, axis=0), 2 * self.rules.noise)

    def metric_of(self, output: int) -> int:
        """Return the metric that serves an output."""
        return output if len(self.matrices) > 1 else 0


def describe(parts: Parts) -> Description:
    """Return the description of a model."""
    samples, settings, geometry = parts.samples, parts.settings, parts.geometry
    metrics = range(geometry.metrics)
    return Description(
        X=samples.X,
        labels=samples.labels,
        residuals=samples.residuals,
        magnitudes=samples.magnitudes,
        origin=geometry.origin,
        furthest=np.append(samples.extents, 1),
        matrices=np.array([geometry.matrix(metric) for metric in metrics]),
        points=np.array([geometry.coordinates(samples.X, metric) for metric in metrics]),
        served=geometry.served,
        weighted=geometry.weights is not None,
        mixed=geometry.weights is not None and geometry.weights.ndim > 1,
        p=geometry.p,
        exponent=geometry.exponent,
        rules=settings,
        baseline=_baselines(parts),
        domain=settings.domain,
        checked=settings.check,
        input_names=samples.input_names,
        output_names=samples.output_names,
    )


def _baselines(parts: Parts) -> Baselines | None:
    if parts.geometry.baseline is None:
        return None
    baselines = [output.baseline for output in parts.outputs]
    return Baselines(
        gains=np.array([baseline.gains for baseline in baselines]),
        at_origin=np.array([baseline.at_origin for baseline in baselines]),
        limits=np.array([(baseline.low, baseline.high) for baseline in baselines]),
        groups=[baseline.groups for baseline in baselines],
    )
