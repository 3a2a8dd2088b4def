"""A twice-differentiable stand-in for a model, for solvers."""

import math
import os
from dataclasses import replace
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from nsmfast._base.arrays import LARGEST, Floats, root_mean_square
from nsmfast._engine import Softness
from nsmfast._model.output import Output
from nsmfast._model.parts import Assembled, Parts, parts_of
from nsmfast._model.queryable import Queryable
from nsmfast._model.storage import write_model

Model = TypeVar("Model", bound=Assembled)
FINEST, COARSEST = 1e-200, 1e100  # of a unit or a radius; keeps derivatives in range
USUAL_UNITS = 0.01, 0.1  # the least and the most, of the residuals' standard deviation
UNIT_OF_NOISE = 0.1  # kinks that noise made say nothing of the function, and only slow a solver
LEAST_SPREAD = 1e-4  # of the labels'; residuals that vary less are mostly rounding
USED_TOLERANCE = 0.999  # the rest is for rounding


class SmoothNSM(Queryable, Generic[Model]):
    """A model without kinks, whose bounds enclose another's. Make one with `NSM.smoothed`.

    It is twice differentiable, and answers the same queries as `NSM`. In `evaluate`, the indices,
    the nearest distance and the plateaus are those of the model before smoothing. To hand it to a
    solver, use `nsmfast.export.to_casadi`.

    Parameters
    ----------
    model : NSM
    tolerance : float or array_like, (k,), optional
        As for `NSM.smoothed`.

    Examples
    --------
    >>> import nsmfast
    >>> smooth = nsmfast.NSM([0, 1, 2], [0, 1, 0], lipschitz=2).smoothed(tolerance=0.1)
    >>> print(f"{smooth.predict(0.5):.2f}, within {smooth.max_deviation} of the model's own")
    0.50, within 0.1 of the model's own
    """

    __slots__ = ("_model", "_tolerances")

    def __init__(self, model: Model, tolerance: ArrayLike | None = None) -> None:
        parts = parts_of(model)
        samples = parts.samples
        counts = np.array([_deviation_in_units(output) for output in parts.outputs])
        if tolerance is None:
            tolerance = counts * _usual_units(parts)
        self._tolerances = samples.for_outputs("tolerance", tolerance, LARGEST)
        units = USED_TOLERANCE * self._tolerances / counts
        softness = list(map(_softness, parts.outputs, units.tolist()))
        super().__init__(replace(parts, engine=parts.engine.softened(softness)), None)
        self._model = model

    @property
    def model(self) -> Model:
        """The model that was smoothed."""
        return self._model

    @property
    def max_deviation(self) -> float:
        """A proven bound on how far the prediction, floor or ceiling is from the original's.

        It holds for every output, at every point, apart from the rounding of the values themselves.
        """
        return float(self._tolerances.max())

    @property
    def deviations(self) -> Any:
        """As `max_deviation`, but with an entry for each output."""
        return self._parts.samples.per_output(self._tolerances.copy())

    def _deviations(self) -> Floats:
        return self._tolerances

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model and its tolerance to one file, which `nsmfast.load` opens.

        Examples
        --------
        >>> import nsmfast
        >>> nsmfast.NSM([0, 1, 2], [0, 1, 0], lipschitz=2).smoothed(0.1).save("smooth.nsm")
        >>> nsmfast.load("smooth.nsm").max_deviation
        0.1
        """
        write_model(path, self._model, "smoothed", self._tolerances)

    def __reduce__(self) -> tuple[Any, ...]:
        return SmoothNSM, (self._model, self._tolerances)

    def __repr__(self) -> str:
        return f"<SmoothNSM: within {self.max_deviation:.3g} of {self._model}>"


def usual_softness(parts: Parts) -> list[Softness]:
    """Return how each output is smoothed by default."""
    return list(map(_softness, parts.outputs, _usual_units(parts).tolist()))


def _usual_units(parts: Parts) -> Floats:
    samples = parts.samples
    spreads = np.maximum(_spread(samples.residuals), LEAST_SPREAD * _spread(samples.labels))
    least, most = np.outer(USUAL_UNITS, np.where(spreads > 0, spreads, 1))
    return np.clip(UNIT_OF_NOISE * parts.settings.noise, least, most)


def _spread(columns: Floats) -> Floats:
    """Return standard deviations, without squaring anything."""
    return root_mean_square(columns - columns.mean(axis=0))


def _deviation_in_units(output: Output) -> float:
    """Return how far the soft distance, minimum and clips can move a result, all together."""
    clips = [output.is_limited, output.baseline.is_clipped].count(True)
    errors = 2 * clips + (1 if output.rule.shrink != 1 else 0)
    return 1 + math.log(output.samples.size) + math.log(2) * errors


def _softness(output: Output, unit: float) -> Softness:
    """Round the distance over the length in which the steepest cone rises by one unit."""
    if math.isinf(output.rule.lipschitz):
        raise ValueError("a model with lipschitz=inf has jumps, and cannot be smoothed")
    with np.errstate(divide="ignore", over="ignore"):
        distance = unit / np.float64(output.rule.bound_lipschitz)
        radius = float(min(distance ** (1 / output.samples.geometry.exponent), COARSEST))
    if not min(radius, unit) >= FINEST:
        raise ValueError(
            f"a tolerance this small beside lipschitz={output.rule.lipschitz:g} cannot be "
            "resolved; pass a larger tolerance, or use a finite, tighter lipschitz"
        )
    return Softness(unit, radius)
