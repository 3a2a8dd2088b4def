"""How far float32 can be from the exact model, and whether that is too far.

With u = 2⁻²⁴, a result that passes through n roundings is off by at most about n·u of the sizes of
its terms. Let c = x − origin.

- Rounding x and the origin to float32 moves c by u·(|c| + 2·|origin|). Taking c, rounding a weight
  and summing n products adds (n + 2)·u·|c|. Rounding a sample adds u of its size. So a weighted gap
  is off by an affine function of |c|, the *position error*; its ℓ1 norm bounds any other norm.
- The baseline is such a sum too. With the label, the noise and three additions, it makes the
  *value error*.
- What is relative to the distance itself, the runtime covers with its blur.

The runtime lengthens a winner's distance by the position error, and moves the bound out by the
value error. The result is beyond that sample's exact cone, and so beyond the exact bound.
"""

from dataclasses import dataclass

import numpy as np

from nsmfast._base.arrays import Floats
from nsmfast._model import NSM, parts_of, smallest_noise
from nsmfast.export.c._tables import Frame

U = 1.01 * 2.0**-24  # with room for terms of second order, and for float64's own rounding
UNDERFLOW = 2.0**-126  # all that a number can lose to it, even when flushed to zero
LARGEST = 1e30
RESOLUTION = 0.01  # the share of the data's range that rounding may hide


@dataclass(frozen=True)
class Allowance:
    """Affine functions of |x − origin|, a row each: d factors, then a constant."""

    position: Floats  # for each metric
    value: Floats  # for each output

    @classmethod
    def of(cls, model: NSM, frame: Frame) -> "Allowance":
        """Derive the allowance, or refuse a model that float32 cannot resolve."""
        samples, settings = parts_of(model).samples, parts_of(model).settings
        noise, magnitudes = settings.bound_noise, samples.magnitudes
        gains = np.array([b.gains for b in samples.geometry.output_baselines])
        offsets = np.abs([b.at_origin for b in samples.geometry.output_baselines])
        numbers = (model.X, model.origin, frame.matrices, gains, offsets, magnitudes, noise)
        if max(np.abs(each).max() for each in numbers) > LARGEST:
            raise _refusal(f"they, or the factors that scale them, pass {LARGEST:g}")
        position = _sum_error(frame.matrices, model.origin).sum(axis=1)
        width = frame.points.shape[2]
        position[:, -1] += U * np.abs(frame.points).max(axis=1).sum(axis=1)
        position[:, -1] += width * UNDERFLOW**0.5  # of the squares
        value = _sum_error(gains, model.origin, more_roundings=3)
        value[:, -1] += U * (5 * magnitudes + 6 * noise + 4 * offsets) + 16 * UNDERFLOW
        allowance = cls(position, value)
        allowance._require_resolved(model, frame)
        return allowance

    def _require_resolved(self, model: NSM, frame: Frame) -> None:
        samples, geometry = parts_of(model).samples, parts_of(model).geometry
        furthest = np.r_[np.abs(model.X - model.origin).max(axis=0), 1]
        for output, spread in enumerate(np.ptp(model.y.reshape(samples.size, -1), axis=0)):
            metric, unseen = geometry.metric_of(output), RESOLUTION * spread
            points, blur = frame.points[metric], self.position[metric] @ furthest
            if 0 < (extent := np.ptp(points, axis=0).sum()) < blur / RESOLUTION:
                raise _refusal(f"rounding moves an input by {blur / extent:.2g} of their range")
            if 0 < unseen < (error := self.value[output] @ furthest):
                raise _refusal(f"rounding moves a label by {error / spread:.2g} of their range")
            if 0 < unseen < frame.slopes[1, output] * blur**geometry.exponent:
                points, rows = np.unique(points, return_index=True, axis=0)
                labels = samples.residuals[rows, output]
                needed = smallest_noise(points, labels, unseen / blur, p=model.p, progress=False)
                if needed > parts_of(model).settings.noise[output] + unseen:
                    raise _refusal("samples with different labels are only a few roundings apart")


def _sum_error(factors: Floats, origin: Floats, more_roundings: int = 0) -> Floats:
    """Return the error of ``factors @ (x - origin)``, as a function of |x − origin|."""
    sizes = np.abs(factors)
    roundings = np.count_nonzero(sizes, axis=-1, keepdims=True) + 3 + more_roundings
    slopes = U * roundings * sizes + UNDERFLOW
    constant = sizes @ (2 * U * np.abs(origin) + 3 * UNDERFLOW) + 2 * len(origin) * UNDERFLOW
    return np.concatenate([slopes, constant[..., np.newaxis]], axis=-1)


def _refusal(cause: str) -> ValueError:
    return ValueError(
        f"float32 cannot resolve these data: {cause}; centre and scale the columns before "
        'building the model, or export with dtype="float64"'
    )
