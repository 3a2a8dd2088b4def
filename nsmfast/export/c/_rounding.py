"""How far float32 can be from the exact model, and whether that is too far.

With u = 2⁻²⁴, a result that passes through n roundings is off by at most about n·u of the sizes of
its terms. Let c = x − origin.

- Rounding x and the origin to float32 moves c by u·(|c| + 2·|origin|). Taking c, rounding a weight
  and summing n products adds (n + 2)·u·|c|. Rounding a sample adds u of its size. So a weighted gap
  is off by an affine function of |c|, the *position error*; its ℓ1 norm bounds any other norm.
- The baseline is such a sum too. With the label, the noise and three additions, it makes the
  *value error*. _trend.py adds that of a trend's terms.
- What is relative to the distance itself, the runtime covers with its blur.

The runtime lengthens a winner's distance by the position error, and moves the bound out by the
value error. The result is beyond that sample's exact cone, and so beyond the exact bound.
"""

from dataclasses import dataclass

import numpy as np

from nsmfast._base.arrays import Floats
from nsmfast._model import smallest_noise
from nsmfast.export._description import Description
from nsmfast.export.c._frame import Frame
from nsmfast.export.c._reals import UNDERFLOW, Real, U
from nsmfast.export.c._trend import TrendLayout

LARGEST_IN_FLOAT32 = 1e30  # leaves room for sums and products
RESOLUTION = 0.01  # the share of the data's range that rounding may hide
RESCALE = "centre and scale the columns before building the model"


@dataclass(frozen=True)
class Allowance:
    """Affine functions of |x − origin|, a row each: d factors, then a constant."""

    position: Floats  # for each metric
    value: Floats  # for each output


def blur(model: Description, real: Real) -> float:
    """Return the relative error of a distance, in either type."""
    width = model.points.shape[2]
    roundings = width + 8  # the sum, and the steps before and after it
    if width > 1 and model.p not in (1, 2, np.inf):
        roundings += 8  # pow's
    if model.exponent != 1:
        roundings += 200  # the exponent is rounded too, which costs the logarithm of the base
    return roundings * float(np.finfo(real.dtype).eps)


def float32_allowance(
    model: Description, frame: Frame, trend: TrendLayout, real: Real
) -> Allowance:
    """Derive the allowance, or refuse a model that float32 cannot resolve."""
    noise = model.rules.bound_noise
    _require_in_range(model.X, model.origin, frame.matrices, model.magnitudes, noise, *trend.sizes)
    if blur(model, real) > model.exponent:  # undoing the power would magnify it beyond all use
        raise _refusal(f"exponent={model.exponent:g} is too small", "use a larger one")
    if model.domain is not None:
        _require_domain_resolved(model.domain)
    position = _sum_error(frame.matrices, model.origin).sum(axis=1)
    position[:, -1] += U * np.abs(frame.points).max(axis=1).sum(axis=1)
    position[:, -1] += frame.points.shape[2] * UNDERFLOW**0.5  # of the squares
    value = _baseline_error(model, additions=4 if trend.groups else 3) + trend.value_errors()
    # The label and the noise are rounded, and so is each sum that they then pass through.
    value[:, -1] += U * (5 * model.magnitudes + 6 * noise) + 16 * UNDERFLOW
    _require_in_range(value)
    allowance, running = Allowance(position, value), trend.running_errors()
    for output in range(model.outputs):
        _require_resolved(model, frame, allowance, running[output], output)
    return allowance


def _baseline_error(model: Description, additions: int) -> Floats:
    """Return the affine part's share of the value error, with the additions that follow it."""
    baseline = model.baseline
    if baseline is None:
        return np.zeros((model.outputs, model.inputs + 1))
    _require_in_range(baseline.gains, baseline.at_origin)
    error = _sum_error(baseline.gains, model.origin, more_roundings=additions)
    error[:, -1] += (1 + additions) * U * np.abs(baseline.at_origin)
    return error


def _sum_error(factors: Floats, origin: Floats, more_roundings: int = 0) -> Floats:
    """Return the error of ``factors @ (x - origin)``, as a function of |x − origin|."""
    sizes = np.abs(factors)
    roundings = np.count_nonzero(sizes, axis=-1, keepdims=True) + 3 + more_roundings
    slopes = U * roundings * sizes + UNDERFLOW
    constant = sizes @ (2 * U * np.abs(origin) + 3 * UNDERFLOW) + 2 * len(origin) * UNDERFLOW
    return np.concatenate([slopes, constant[..., np.newaxis]], axis=-1)


def _require_in_range(*arrays: Floats) -> None:
    if max(np.abs(array).max() for array in arrays) > LARGEST_IN_FLOAT32:
        raise _refusal(f"they, or the factors that scale them, pass {LARGEST_IN_FLOAT32:g}")


def _require_domain_resolved(domain: Floats) -> None:
    """Refuse a domain that holds only a few floats. A law may have too few samples to show that."""
    for low, high in domain.tolist():
        moved = 2 * U * max(abs(low), abs(high))
        if 0 < high - low < moved / RESOLUTION:
            raise _refusal(f"rounding moves an input by {moved / (high - low):.2g} of its domain")


def _require_resolved(
    model: Description, frame: Frame, allowance: Allowance, running: float, output: int
) -> None:
    """Refuse an output whose prediction, among the samples, rounding would visibly change."""
    metric, residuals = model.metric_of(output), model.residuals[:, output]
    furthest = model.furthest
    moved = allowance.position[metric] @ furthest
    shifted = allowance.value[output] @ furthest + running
    extent, spread = np.ptp(frame.points[metric], axis=0).sum(), np.ptp(model.labels[:, output])
    unseen = RESOLUTION * spread
    if 0 < extent < moved / RESOLUTION:
        raise _refusal(f"rounding moves an input by {moved / extent:.2g} of their range")
    if spread > 0 and shifted > RESOLUTION * model.spreads[output]:
        raise _refusal(f"rounding moves a label by {shifted / spread:.2g} of their range")

    with np.errstate(over="ignore"):
        rise = frame.bound_slopes[output] * moved**model.exponent
    if 0 < unseen < rise:
        points, rows = np.unique(frame.points[metric], return_index=True, axis=0)
        needed = smallest_noise(points, residuals[rows], unseen / moved, p=model.p, progress=False)
        if needed > model.rules.noise[output] + unseen:
            raise _refusal("samples with different labels are only a few roundings apart")

    # Near a sample a bound holds the shrunk prediction back, and so passes its rounding on.
    largest = np.abs(residuals).max()
    held_back = (1 - model.rules.shrink[output]) * largest - model.rules.bound_noise[output]
    if min(rise, held_back) > RESOLUTION * (spread or largest):
        raise _refusal(
            "with a shrink and so steep a lipschitz, rounding an input changes the prediction",
            "use a tighter lipschitz or shrink=1",
        )


def _refusal(cause: str, mend: str = RESCALE) -> ValueError:
    return ValueError(
        f'float32 cannot resolve these data: {cause}; {mend}, or export with dtype="float64"'
    )
