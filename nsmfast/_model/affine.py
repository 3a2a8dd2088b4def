"""An affine baseline, given or fitted."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nsmfast._base.arguments import as_limits
from nsmfast._base.arrays import EPSILON, Floats, as_finite, shown

FLICKER = 16 * EPSILON  # relative; a constant that was computed in different ways varies this much
SMALLEST_SPREAD = 1e-290  # its reciprocal must not overflow
RESOLUTIONS = 1e-11, 1e-3  # what least squares can resolve, and what is too large to call rounding


@dataclass(frozen=True, eq=False, init=False)
class Affine:
    """The baseline ``clip(gain @ x + offset, *limits)``, such as a saturated feedback law.

    A model with a baseline applies its Lipschitz constant to what the baseline leaves over.

    Parameters
    ----------
    gain : array_like, (d,) or (k, d)
        One row for all outputs, or one for each.
    offset : float or array_like, (k,)
    limits : (low, high), optional
        Each a number, one for each output, or None.
    """

    gain: Floats
    offset: Any
    limits: tuple[Any, Any] | None

    def __init__(self, gain: ArrayLike, offset: ArrayLike = 0, limits: Any = None) -> None:
        if any(map(_is_labelled, (gain, offset))):
            raise TypeError(
                "a baseline has no column names; order the gain and the offset as the model's "
                "columns, and pass them with .to_numpy()"
            )
        gains, offsets = np.atleast_1d(as_finite("gain", gain)), as_finite("offset", offset)
        if gains.ndim > 2 or offsets.ndim > 1:
            raise ValueError(
                "gain must be (d,) or (k, d), and offset a number or (k,), "
                f"but their shapes are {gains.shape} and {offsets.shape}"
            )
        self.__dict__.update(gain=gains, offset=shown(offsets), limits=as_limits(limits))

    def state(self) -> dict[str, Any]:
        """Return the keywords that build it again."""
        return dict(vars(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return Affine, (self.gain, self.offset, self.limits)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Affine) and _numbers(self) == _numbers(other)

    def __hash__(self) -> int:
        return hash(_numbers(self))


def _numbers(affine: Affine) -> tuple[tuple[float, ...], ...]:
    fields = (affine.gain, affine.offset, *(affine.limits or ()))
    return tuple(tuple(np.ravel(field).tolist()) for field in fields)


def _is_labelled(value: Any) -> bool:
    return any(list(axis) != list(range(len(axis))) for axis in getattr(value, "axes", ()))


def standardised(X: Floats) -> tuple[Floats, Floats, float]:
    """Return the columns with mean 0 and variance 1, the factors that did it, and their resolution.

    A column that varies only by rounding gets the factor 0. The resolution is the share of the
    spread below which a direction holds nothing but rounding.
    """
    centred = X - X[0]
    centred -= centred.mean(axis=0)
    reach, size = np.abs(centred).max(axis=0), np.abs(X).max(axis=0)
    varies = reach > np.maximum(FLICKER * size, SMALLEST_SPREAD)
    spread = reach[varies] * (centred[:, varies] / reach[varies]).std(axis=0)
    factors = np.zeros(X.shape[1])
    factors[varies] = 1 / spread
    resolution = np.clip(2 * EPSILON * (size * factors).max(), *RESOLUTIONS)
    return centred * factors, factors, float(resolution)


def least_squares(X: Floats, y: Floats) -> Affine:
    """Fit a baseline, in a way that the columns' units and offsets do not affect."""
    columns, factors, resolution = standardised(X)
    gain = np.linalg.lstsq(columns, y - y.mean(axis=0), rcond=resolution)[0].T * factors
    return Affine(gain, (y - (X - X[0]) @ gain.T).mean(axis=0) - gain @ X[0])
