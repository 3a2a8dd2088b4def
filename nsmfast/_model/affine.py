"""An affine baseline, given or fitted."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nsmfast._base.arguments import as_limits, for_each_output
from nsmfast._base.arrays import EPSILON, LARGEST, Floats, as_finite, shown
from nsmfast._model.baseline import Baseline, Evaluation
from nsmfast._model.terms import Terms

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

    @property
    def output_shape(self) -> tuple[int, ...]:
        """The shape of one value: (k,) if any argument has an entry for each output, else ()."""
        shapes = [self.gain.shape[:-1], *map(np.shape, (self.offset, *(self.limits or ())))]
        return max(shapes)

    def __call__(self, Q: ArrayLike, *, threads: int | None = None) -> Any:
        """Return its values, as `Trend.__call__` does."""
        return self._evaluation(Q, threads)

    @cached_property
    def _evaluation(self) -> Evaluation:
        origin, shape = np.zeros(self.gain.shape[-1]), self.output_shape
        return Evaluation(about_origin(self, [()] * math.prod(shape), origin), shape)

    def state(self) -> dict[str, Any]:
        """Return the keywords that build it again."""
        return {"gain": self.gain, "offset": self.offset, "limits": self.limits}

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


def about_origin(
    affine: Affine, terms: Sequence[tuple[Terms, ...]], origin: Floats
) -> tuple[Baseline, ...]:
    """Return each output's baseline, given each one's groups of terms."""
    inputs, outputs = len(origin), len(terms)
    if affine.gain.shape not in ((inputs,), (outputs, inputs)):
        raise ValueError(
            f"the baseline's gain must be ({inputs},) or ({outputs}, {inputs}), "
            f"not {affine.gain.shape}"
        )

    def each(name: str, value: Any) -> list[float]:
        return np.full(outputs, for_each_output(f"the baseline's {name}", value, outputs)).tolist()

    offsets = each("offset", affine.offset)
    lows, highs = (each("limits", end) for end in affine.limits or (-math.inf, math.inf))
    gains = np.broadcast_to(affine.gain, (outputs, inputs))
    return tuple(
        Baseline(origin, row, _exact_value(row, offset, origin), low, high, groups)
        for row, offset, low, high, groups in zip(gains, offsets, lows, highs, terms, strict=True)
    )


def _exact_value(gains: Floats, offset: float, point: Floats) -> float:
    """Round only once, as the offset may cancel the rest."""
    terms = (Fraction(g) * Fraction(x) for g, x in zip(gains, point, strict=True))
    value = sum(terms, Fraction(offset))
    if abs(value) > 2 * LARGEST:
        raise ValueError(f"the baseline's values pass ±{LARGEST:g}; rescale the data")
    return float(value)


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
