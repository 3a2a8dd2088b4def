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
from nsmfast._base.arrays import LARGEST, Floats, as_finite, shown
from nsmfast._model.baseline import Baseline, Evaluation
from nsmfast._model.terms import Terms


@dataclass(frozen=True, eq=False, init=False)
class Affine:
    """The baseline ``clip(gain @ x + offset, *limits)``, such as a saturated feedback law.

    A baseline is a first guess at the function. The samples then only have to describe what it
    leaves over, which usually needs a smaller Lipschitz constant, and so gives tighter bounds.

    Parameters
    ----------
    gain : array_like, (d,) or (k, d)
        One row for all outputs, or one for each.
    offset : float or array_like, (k,)
    limits : (low, high), optional
        Each a number, one for each output, or None.

    Examples
    --------
    >>> import nsmfast
    >>> guess = nsmfast.Affine(gain=[10], offset=1)
    >>> model = nsmfast.NSM([0, 1, 2], [1, 11.5, 21], lipschitz=1, baseline=guess)
    >>> print(*model.bounds(0.5))
    6.0 6.5
    """

    gain: Floats
    offset: Any
    limits: tuple[Any, Any] | None

    def __init__(self, gain: ArrayLike, offset: ArrayLike = 0, limits: Any = None) -> None:
        if any(map(_has_names, (gain, offset))):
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
        """Return its value at each point. The arguments are those of `Trend.__call__`.

        Examples
        --------
        >>> import nsmfast
        >>> feedback = nsmfast.Affine(gain=[-2, -1], limits=(-5, 5))
        >>> print(feedback([[1, 1], [4, 0]]))
        [-3. -5.]
        """
        return self._evaluation(Q, threads)

    @cached_property
    def _evaluation(self) -> Evaluation:
        origin, shape = np.zeros(self.gain.shape[-1]), self.output_shape
        return Evaluation(about_origin(self, [()] * math.prod(shape), origin), shape)

    def __reduce__(self) -> tuple[Any, ...]:
        return Affine, (self.gain, self.offset, self.limits)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Affine) and _numbers(self) == _numbers(other)

    def __hash__(self) -> int:
        return hash(_numbers(self))


def _numbers(affine: Affine) -> tuple[tuple[float, ...], ...]:
    fields = (affine.gain, affine.offset, *(affine.limits or ()))
    return tuple(tuple(np.ravel(field).tolist()) for field in fields)


def _has_names(value: Any) -> bool:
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
