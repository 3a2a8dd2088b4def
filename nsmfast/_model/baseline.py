"""One output's baseline, about the model's origin. Its values come from the core."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from nsmfast._base.arguments import as_choice, for_each_output
from nsmfast._base.arrays import LARGEST, Floats
from nsmfast._engine import BaselineTerms
from nsmfast._model.affine import Affine, least_squares


@dataclass(frozen=True)
class Baseline:
    """``clip(at_origin + gains @ (x - origin), low, high)``. A model with none has zeros here."""

    origin: Floats
    gains: Floats
    at_origin: float
    low: float
    high: float

    @property
    def terms(self) -> BaselineTerms:
        """What the engine needs."""
        return BaselineTerms(self.gains, self.at_origin, self.low, self.high)

    @property
    def is_clipped(self) -> bool:
        """Whether it has a limit."""
        return math.isfinite(self.low) or math.isfinite(self.high)

    def swing(self, radii: Floats) -> Floats:
        """Return how far it can be from its value at the centre of boxes with these half-sides."""
        return radii @ np.abs(self.gains)

    def expression(self, x: Sequence[Any]) -> Any:
        """Return its value before the clip, given each input as a number or a symbol."""
        return centred_dot(self.gains, x, self.origin) + self.at_origin


def centred_dot(factors: Floats, x: Sequence[Any], origin: Floats) -> Any:
    """Return ``factors @ (x - origin)``, for inputs that may be symbols."""
    terms = zip(factors.tolist(), x, origin.tolist(), strict=True)
    return sum(factor * (value - centre) for factor, value, centre in terms)


def as_baseline(baseline: Any, X: Floats, y: Floats) -> Affine | None:
    """Check a user's argument, and fit the baseline if it asks for that."""
    if baseline is None or isinstance(baseline, Affine):
        return baseline
    if not isinstance(baseline, str):
        raise TypeError(f'baseline must be None, "affine" or an nsmfast.Affine, not {baseline!r}')
    as_choice("baseline", baseline, ("affine",))
    return least_squares(X, y)


def about_origin(affine: Affine | None, origin: Floats, outputs: int) -> tuple[Baseline, ...]:
    """Return each output's baseline."""
    inputs = len(origin)
    if affine is None:
        return (Baseline(origin, np.zeros(inputs), 0.0, -math.inf, math.inf),) * outputs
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
        Baseline(origin, row, _exact_value(row, offset, origin), low, high)
        for row, offset, low, high in zip(gains, offsets, lows, highs, strict=True)
    )


def _exact_value(gains: Floats, offset: float, point: Floats) -> float:
    """Round only once, as the offset may cancel the rest."""
    terms = (Fraction(g) * Fraction(x) for g, x in zip(gains, point, strict=True))
    value = sum(terms, Fraction(offset))
    if abs(value) > 2 * LARGEST:
        raise ValueError(f"the baseline's values pass ±{LARGEST:g}; rescale the data")
    return float(value)
