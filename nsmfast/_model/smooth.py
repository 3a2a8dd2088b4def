"""A twice-differentiable stand-in for a model, for solvers."""

import math
import os
from collections.abc import Callable
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from nsmfast._base.arrays import LARGEST, Floats
from nsmfast._base.progress import OnProgress
from nsmfast._model.parts import Assembled, parts_of
from nsmfast._model.queries import answer_queries
from nsmfast._model.softening import NUMPY, SoftOutput, deviation_in_units
from nsmfast._model.storage import write_model

Model = TypeVar("Model", bound=Assembled)
CACHED_VALUES = 1 << 14  # pairs of a query and a sample in one step


class SmoothNSM(Generic[Model]):
    """A twice-differentiable model whose bounds enclose another's. Make one with `NSM.smoothed`.

    Every query visits every sample, in numpy and on one thread. A solver gets the model from
    `nsmfast.export.to_casadi`.

    Parameters
    ----------
    model : NSM
    tolerance : float or array_like, (k,), optional
        As for `NSM.smoothed`.
    """

    __slots__ = ("_model", "_outputs", "_parts", "_tolerances")

    def __init__(self, model: Model, tolerance: ArrayLike | None = None) -> None:
        parts = self._parts = parts_of(model)
        samples = parts.samples
        if np.isinf(parts.settings.lipschitz).any():
            raise ValueError("a model with lipschitz=inf has jumps, and cannot be smoothed")
        counts = np.array([deviation_in_units(output) for output in parts.outputs])
        if tolerance is None:
            labels = samples.y.reshape(samples.size, -1)
            spreads = np.maximum(_spread(samples.residuals), 1e-4 * _spread(labels))
            tolerance = 0.01 * counts * np.where(spreads > 0, spreads, 1)
        self._tolerances = samples.for_outputs("tolerance", tolerance, LARGEST)
        units = 0.999 * self._tolerances / counts  # the rest is for rounding
        self._outputs = [
            SoftOutput(output, unit, parts.settings.domain)
            for output, unit in zip(parts.outputs, units.tolist(), strict=True)
        ]
        self._model = model

    @property
    def model(self) -> Model:
        """The model that was smoothed."""
        return self._model

    @property
    def formulas(self) -> list[SoftOutput]:
        """Each output's formulas, for the exports."""
        return self._outputs

    @property
    def max_deviation(self) -> float:
        """A proven bound on how far the prediction, floor or ceiling is from the original's.

        It holds for every output, at every point, apart from the rounding of the values themselves.
        """
        return float(self._tolerances.max())

    @property
    def deviations(self) -> Any:
        """The same bound, for each output by itself."""
        return self._parts.samples.per_output(self._tolerances.copy())

    def predict(
        self, Q: ArrayLike, *, threads: int | None = None, progress: bool | None = None
    ) -> Any:
        """Return the prediction, shaped as by `NSM.predict`. Calling the model does the same."""
        return self._answer(Q, _band, 3, (), threads, progress)[0]

    __call__ = predict

    def bounds(
        self,
        Q: ArrayLike,
        *,
        measurement: bool = False,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> tuple[Any, Any]:
        """Return the floor and the ceiling, as `NSM.bounds` does."""
        _, floor, ceiling = self._answer(Q, _band, 3, (), threads, progress)
        return self._parts.for_measurements(floor, ceiling) if measurement else (floor, ceiling)

    def gradient(
        self, Q: ArrayLike, *, threads: int | None = None, progress: bool | None = None
    ) -> Floats:
        """Return the gradient of the prediction, (..., d) or (..., k, d)."""
        return self._answer(Q, _gradient, 1, self._parts.samples.X.shape[1:], threads, progress)[0]

    def _answer(
        self,
        Q: Any,
        compute: Callable[[SoftOutput, Floats], Any],
        fields: int,
        shape: tuple[int, ...],
        threads: int | None,
        progress: bool | None,
    ) -> list[Any]:
        samples = self._parts.samples
        step = math.ceil(CACHED_VALUES / samples.size)

        def fill(points: Floats, arrays: list[Any], _: int, on_progress: OnProgress | None) -> None:
            targets = [array.reshape(len(points), len(self._outputs), -1) for array in arrays]
            for start in range(0, len(points), step):
                rows = slice(start, start + step)
                for k, output in enumerate(self._outputs):
                    for target, values in zip(targets, compute(output, points[rows]), strict=True):
                        target[rows, k] = values
                if on_progress:
                    on_progress(start / len(points))

        columns = [((*samples.output_shape, *shape), np.float64)] * fields
        with np.errstate(over="ignore", under="ignore"):  # of exponents that are far below 0
            return answer_queries(samples, Q, fill, columns, 0, threads, progress)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model and its tolerance to one file, which `nsmfast.load` opens."""
        write_model(path, self._model, "smoothed", self._tolerances)

    def __reduce__(self) -> tuple[Any, ...]:
        return SmoothNSM, (self._model, self._tolerances)

    def __repr__(self) -> str:
        return f"<SmoothNSM: within {self.max_deviation:.3g} of {self._model}>"


def _spread(columns: Floats) -> Floats:
    """Return standard deviations, without squaring anything."""
    return np.hypot.reduce(np.abs(columns - columns.mean(axis=0))) / math.sqrt(len(columns))


def _band(output: SoftOutput, points: Any) -> tuple[Any, ...]:
    return output.band(NUMPY, list(points.T[..., np.newaxis]))


def _gradient(output: SoftOutput, points: Floats) -> list[Floats]:
    """Differentiate by a complex step, which subtracts nothing and so loses no digits."""
    step = 1e-10 * output.finest_detail()
    moves = 1j * step * np.eye(points.shape[1])
    return [np.hstack([_band(output, points + move)[0].imag for move in moves]) / step]
