"""A model's samples, packed for the kernels."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from nsmfast._base.arguments import as_numbers, for_each_output
from nsmfast._base.arrays import Floats, check_range
from nsmfast._base.progress import Progress, part_of
from nsmfast._base.tables import Names, as_samples, input_names, match_columns, output_names
from nsmfast._engine import _core
from nsmfast._engine.machine import threads_for
from nsmfast._model.geometry import Geometry

# An added run is merged into the one before until that is this much larger. So a query meets few
# trees, and a sample is repacked few times.
GROWTH, SHORTEST_RUN = 24, 64
PACKING_TIME = 300  # nanoseconds for each sample


@dataclass(frozen=True)
class Run:
    """Consecutive samples, with a tree for each metric."""

    X: Floats
    y: Floats
    first_row: int
    trees: tuple[_core.Packed, ...]
    magnitudes: Floats  # (2, k): the largest absolute label and baseline

    @classmethod
    def pack(
        cls, geometry: Geometry, X: Floats, y: Floats, first_row: int, progress: bool | None
    ) -> Self:
        """Build the trees."""
        check_range("X", X, largest=geometry.largest)
        labels = y.reshape(len(y), -1)
        magnitudes = np.zeros((2, geometry.outputs))
        magnitudes[0] = np.abs(labels).max(axis=0)
        if geometry.baseline is not None:
            baselines = geometry.baselines(X)
            labels, magnitudes[1] = labels - baselines, np.abs(baselines).max(axis=0)
        with Progress("indexing", progress) as report:
            trees = tuple(
                _core.Packed(
                    geometry.coordinates(X, metric),
                    np.ascontiguousarray(labels[:, columns]),
                    first_row,
                    geometry.p,
                    geometry.exponent,
                    threads_for(None, len(X) * PACKING_TIME),
                    part_of(report, metric, 1, len(geometry.columns)),
                )
                for metric, columns in enumerate(geometry.columns)
            )
        return cls(X, y, first_row, trees, magnitudes)


class Samples:
    """A few runs of samples. They do not depend on the constants, so models share them."""

    def __init__(
        self, geometry: Geometry, runs: tuple[Run, ...], inputs: Names | None, outputs: Names | None
    ) -> None:
        self.geometry, self.runs = geometry, runs
        self.input_names, self.output_names = inputs, outputs
        self.size = runs[-1].first_row + len(runs[-1].X)
        self.output_shape = runs[0].y.shape[1:]
        self.magnitudes = np.maximum.reduce([run.magnitudes for run in runs])
        by_metric = zip(*(run.trees for run in runs), strict=True)
        self.indexes = tuple(_core.Index(trees) for trees in by_metric)

    @classmethod
    def from_arguments(
        cls,
        X: Any,
        y: Any,
        p: Any,
        exponent: Any,
        weights: Any,
        baseline: Any,
        origin: Any = None,
        progress: bool | None = None,
    ) -> Self:
        """Check, copy and pack what a user passed."""
        names = input_names(X), output_names(y)
        X, y = as_samples(X, y)
        weights = match_columns("weights", weights, names[0])
        origin = match_columns("origin", origin, names[0])
        geometry = Geometry(X, y, p, exponent, weights, baseline, origin)
        return cls(geometry, (Run.pack(geometry, X, y, 0, progress),), *names)

    @cached_property
    def X(self) -> Floats:
        """All inputs."""
        return _joined([run.X for run in self.runs])

    @cached_property
    def y(self) -> Floats:
        """All labels."""
        return _joined([run.y for run in self.runs])

    @cached_property
    def residuals(self) -> Floats:
        """The labels less the baseline, (N, k)."""
        labels = self.y.reshape(self.size, -1)
        return labels - self.geometry.baselines(self.X) if self.geometry.baseline else labels

    def per_output(self, values: Any) -> Any:
        """Shape values, one for each output, as the user's y is."""
        return np.asarray(values) if self.output_shape else np.asarray(values)[0].tolist()

    def for_outputs(self, name: str, value: Any, high: float) -> Floats:
        """Return an argument as a number from 0 to high for each output."""
        numbers = as_numbers(name, match_columns(name, value, self.output_names), 0, high)
        return np.full(self.geometry.outputs, for_each_output(name, numbers, self.geometry.outputs))

    def extended(self, run: Run, progress: bool | None) -> "Samples":
        """Return these samples and a run that follows them."""
        kept, merged, size = list(self.runs), [run], len(run.X)
        while kept and len(kept[-1].X) < max(GROWTH * size, SHORTEST_RUN):
            merged.insert(0, kept.pop())
            size += len(merged[0].X)
        if len(merged) > 1:
            X, y = _joined([part.X for part in merged]), _joined([part.y for part in merged])
            run = Run.pack(self.geometry, X, y, merged[0].first_row, progress)
        return Samples(self.geometry, (*kept, run), self.input_names, self.output_names)


def _joined(arrays: list[Floats]) -> Floats:
    whole = np.concatenate(arrays) if len(arrays) > 1 else arrays[0]
    whole.flags.writeable = False
    return whole
