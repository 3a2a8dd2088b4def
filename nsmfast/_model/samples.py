"""A model's samples, with their index."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from nsmfast._base.arguments import as_numbers, for_each_output
from nsmfast._base.arrays import LARGEST, Floats, check_range, frozen
from nsmfast._base.names import Names
from nsmfast._base.points import as_more_samples, as_queries, read_samples
from nsmfast._base.progress import Progress
from nsmfast._base.tables import match_columns
from nsmfast._engine import Index, Trees, largest_sizes, read_row
from nsmfast._model.geometry import Geometry

# An added segment is merged into the one before until that is this much larger. So a query meets
# few trees, and a sample is repacked few times.
GROWTH, SHORTEST_SEGMENT = 24, 64


@dataclass(frozen=True)
class Segment:
    """Consecutive samples, with their trees."""

    X: Floats
    y: Floats
    baselines: Floats | None  # (N, k); kept, as a trend is slow to compute again
    first_row: int
    trees: Trees
    sizes: Floats  # (2, k): the largest absolute label, and the largest absolute baseline

    @classmethod
    def pack(
        cls,
        geometry: Geometry,
        X: Floats,
        y: Floats,
        first_row: int,
        progress: bool | None,
        baselines: Floats | None = None,
    ) -> Self:
        """Build the trees, and compute the baselines unless they are known."""
        if geometry.largest < LARGEST:  # the reader has checked for that much
            check_range("X", X, largest=geometry.largest)
        labels = y.reshape(len(y), -1)
        if baselines is None and geometry.has_baseline:
            baselines = geometry.baselines(X)
        sizes = largest_sizes(labels, baselines)
        if baselines is not None:
            labels = labels - baselines
        with Progress("indexing", progress) as on_progress:
            trees = Trees(geometry, X, labels, first_row, on_progress)
        return cls(X, y, baselines, first_row, trees, sizes)

    @property
    def nbytes(self) -> int:
        """The memory of the data and the trees."""
        held = (self.X, self.y, self.baselines, self.trees)
        return sum(each.nbytes for each in held if each is not None)


@dataclass(frozen=True)
class Samples:
    """A few segments of samples. They do not depend on the constants, so models share them."""

    geometry: Geometry
    segments: tuple[Segment, ...]
    input_names: Names | None
    output_names: Names | None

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
        any_shape: bool = False,
    ) -> Self:
        """Check, copy and pack what a user passed."""
        X, y, of_inputs, of_outputs = read_samples(X, y, any_shape)
        weights = match_columns("weights", weights, of_inputs)
        origin = match_columns("origin", origin, of_inputs)
        geometry = Geometry(X, y, p, exponent, weights, baseline, origin)
        return cls(geometry, (Segment.pack(geometry, X, y, 0, progress),), of_inputs, of_outputs)

    @property
    def size(self) -> int:
        """How many there are."""
        return self.segments[-1].first_row + len(self.segments[-1].X)

    @property
    def output_shape(self) -> tuple[int, ...]:
        """The shape of one label: () or (k,)."""
        return self.segments[0].y.shape[1:]

    @property
    def nbytes(self) -> int:
        """The memory of the data and the trees."""
        return sum(each.nbytes for each in self.segments)

    @cached_property
    def index(self) -> Index:
        """What the engine searches."""
        return Index(self.geometry, [segment.trees for segment in self.segments])

    @cached_property
    def sizes(self) -> Floats:
        """The largest absolute label, and the largest absolute baseline, (2, k)."""
        return reduce(np.maximum, [segment.sizes for segment in self.segments])

    @cached_property
    def magnitudes(self) -> Floats:
        """Their sum, to which the rounding of a residual is relative, (k,)."""
        return self.sizes[0] + self.sizes[1]

    @cached_property
    def extents(self) -> Floats:
        """How far from the origin they reach along each input, (d,)."""
        return np.abs(self.X - self.geometry.origin).max(axis=0)

    @cached_property
    def X(self) -> Floats:
        """All inputs."""
        return _joined([segment.X for segment in self.segments])

    @cached_property
    def y(self) -> Floats:
        """All labels."""
        return _joined([segment.y for segment in self.segments])

    @property
    def labels(self) -> Floats:
        """The same as (N, k), even for one output."""
        return self.y.reshape(self.size, -1)

    @cached_property
    def residuals(self) -> Floats:
        """The labels less the baseline, (N, k)."""
        baselines = _baselines_of(self.segments)
        return self.labels if baselines is None else self.labels - baselines

    def input_name(self, column: int) -> Hashable:
        """Return what a message calls an input."""
        return self.input_names[column] if self.input_names else int(column)

    def per_output(self, values: Any) -> Any:
        """Shape values, one for each output, as the user's y is."""
        return np.asarray(values) if self.output_shape else np.asarray(values)[0].tolist()

    def for_outputs(self, name: str, value: Any, high: float = math.inf) -> Floats:
        """Return an argument as a number from 0 to high for each output."""
        numbers = as_numbers(name, match_columns(name, value, self.output_names), 0, high)
        return np.full(self.geometry.outputs, for_each_output(name, numbers, self.geometry.outputs))

    def renamed(self, input_names: Names | None, output_names: Names | None) -> Self:
        """Return the same samples under other names."""
        return replace(self, input_names=input_names, output_names=output_names)

    def selected(self, rows: Any) -> Self:
        """Return some of the samples, in the same geometry."""
        X, y = frozen(self.X[rows]), frozen(self.y[rows])
        baselines = _baselines_of(self.segments)
        known = None if baselines is None else baselines[rows]
        return replace(self, segments=(Segment.pack(self.geometry, X, y, 0, False, known),))

    def read_queries(self, Q: Any, name: str = "Q") -> tuple[NDArray[Any], tuple[int, ...]]:
        """Return checked queries as (M, d), not yet converted, and the shape of the batch."""
        return as_queries(Q, self.geometry.inputs, self.input_names, self.geometry.largest, name)

    def read_more(self, X: Any, y: Any) -> tuple[Floats, Floats]:
        """Return checked copies of further samples, shaped as these."""
        inputs, shape = self.geometry.inputs, self.output_shape
        point = read_row(X, self.input_names, inputs, LARGEST)
        label = read_row(y, self.output_names, self.geometry.outputs, LARGEST)
        if point is None or label is None:
            return as_more_samples(X, y, inputs, shape, self.input_names, self.output_names)
        return point, label if shape else label[0]

    def extended(self, added: Segment, progress: bool | None) -> Self:
        """Return these samples and a segment that follows them."""
        kept, merged, size = list(self.segments), [added], len(added.X)
        while kept and len(kept[-1].X) < max(GROWTH * size, SHORTEST_SEGMENT):
            merged.insert(0, kept.pop())
            size += len(merged[0].X)
        if len(merged) > 1:
            X, y = _joined([each.X for each in merged]), _joined([each.y for each in merged])
            first_row, known = merged[0].first_row, _baselines_of(merged)
            added = Segment.pack(self.geometry, X, y, first_row, progress, known)
        return type(self)(self.geometry, (*kept, added), self.input_names, self.output_names)


def _baselines_of(segments: Sequence[Segment]) -> Floats | None:
    known = [each.baselines for each in segments if each.baselines is not None]
    return _joined(known) if known else None


def _joined(arrays: list[Floats]) -> Floats:
    whole = np.concatenate(arrays) if len(arrays) > 1 else arrays[0]
    whole.setflags(write=False)
    return whole
